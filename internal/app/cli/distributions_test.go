package cli

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
)

func TestEveryCommandReadsTheDistributionsForms(t *testing.T) {
	// Each file has the guarantee or the maximum of root.batch in a cluster of 100Gi.
	for name, batch := range map[string]string{
		"ambari.properties": "75Gi", "emr.json": "75Gi", "cloudera.json": "8Gi",
	} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("../../policy/policyfile/testdata", name))
			if err != nil {
				t.Fatal(err)
			}
			path, settings := file(t, string(text)), file(t, "yarn.scheduler.maximum-allocation-mb = 3072\r\n")
			scenario := filepath.Join(filepath.Dir(path), "scenario.yaml")
			const work = "nodes: [{resources: {memory: 4Gi}}]\njobs: [{name: j, queue: batch, tasks: [{}]}]\n"
			err = os.WriteFile(scenario, []byte(work+"queues: "+filepath.Base(path)), 0o600)
			if err != nil {
				t.Fatal(err)
			}
			cluster := file(t, strings.ReplaceAll(savedCluster, "queue: b", "queue: batch"))
			for _, c := range []struct {
				args []string
				want string
			}{
				{[]string{"check", "--strict", path, "--cluster", "cpu=100,memory=100Gi"}, batch},
				{[]string{"convert", "--strict", path, "--settings", settings}, "largestTask: {memory: 3Gi}"},
				{[]string{"simulate", scenario}, "batch 1 0 0"},
				{[]string{"preview", path, "--from", cluster}, "root.batch"},
			} {
				if stdout, stderr, _ := run(t, c.args...); !strings.Contains(spaced(stdout), c.want) {
					t.Errorf("%s lacks %q:\n%s%s", c.args[0], c.want, stdout, stderr)
				}
			}
			source := policyfile.Source{Path: path, Settings: settings}
			if _, err := serve.OpenFile(t.Context(), source, slog.New(slog.DiscardHandler)); err != nil {
				t.Errorf("serve: %v", err)
			}
		})
	}
}
