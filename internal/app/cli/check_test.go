package cli

import (
	"strings"
	"testing"
)

func TestCheckShowsPools(t *testing.T) {
	policy := file(t, `version: 1
pools: {a100: {selector: {gpu: A100, spot: "no"}, access: lent}}
queues:
  a: {inPools: {a100: {guarantee: 25%, maximum: {cpu: 6}}}, defaultPool: a100, defaultLifetime: 1h, maxLifetime: 48h}
  b: {allowedPools: []}`)
	for cluster, wants := range map[string][]string{
		"": {
			"@a100 - 25% cpu=6 - b 1", "a100 gpu=A100,spot=no lent no",
			"root.a a pod that names no pool runs in a100",
			"no lifetime is ended after 1h0m", "ended after 2d0h at most", "root.b its pods may name no pool",
		},
		"cpu=100,cpu@a100=10,memory@a100=8Gi": {
			"a 1 - cpu=50 - jobs", "@a100 - cpu=2.5 memory=2Gi cpu=",
			"cpu=6 - b 1 - cpu=50 - jobs by priority, fifo QUEUE",
		},
		"cpu@t4=1": {`--cluster: the policy has no pool "t4"`},
	} {
		args := []string{"check", policy}
		if cluster != "" {
			args = append(args, "--cluster", cluster)
		}
		stdout, stderr, _ := run(t, args...)
		for _, want := range wants {
			if !strings.Contains(spaced(stdout+stderr), want) {
				t.Errorf("%q: want %q in\n%s%s", cluster, want, stdout, stderr)
			}
		}
	}
}
