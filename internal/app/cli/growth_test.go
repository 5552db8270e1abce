package cli

import (
	"strings"
	"testing"
)

func TestCheckAndConvertKeepWhatAClusterGrowsTo(t *testing.T) {
	converted, _, _ := run(t, "convert", file(t, `version: 1
growsTo: {cpu: 100}
pools: {gpu: {selector: {kind: gpu}, growsTo: {nvidia.com/gpu: 160}}}
queues: {a: {maximum: 50%}}`))
	stdout, stderr, _ := run(t, "check", file(t, converted), "--cluster", "cpu=10")
	// Nothing says how much memory there is, so no maximum of it is shown.
	for _, want := range []string{"cpu=50 nvidia.com/gpu=80", "cluster of at least cpu=100 nvidia.com/gpu@gpu=160"} {
		if !strings.Contains(spaced(stdout), want) {
			t.Errorf("the output lacks %q:\n%s%s", want, stdout, stderr)
		}
	}
}
