package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// testdata/released has the policies and scenarios of the first release's examples, which stand for what users have
// stored. They are never edited.
func TestReleasedExamplesStillOpen(t *testing.T) {
	top, _ := filepath.Glob("testdata/released/*.*ml")
	nested, _ := filepath.Glob("testdata/released/bug-reports/*/*.*ml")
	policies, scenarios := 0, 0
	for _, path := range append(top, nested...) {
		args, want := []string{"check", path}, "root"
		settings := filepath.Join(filepath.Dir(path), "yarn-site.xml")
		switch filepath.Base(path) {
		case "yarn-site.xml":
			continue
		case "scenario.yaml", "three-teams.yaml":
			args, want = []string{"simulate", "--audit", path}, "Every expectation is met"
			scenarios++
		default:
			if _, err := os.Stat(settings); err == nil {
				args = append(args, "--settings", settings)
			}
			policies++
		}
		if stdout, stderr, status := run(t, args...); status != StatusOK || !strings.Contains(stdout, want) {
			t.Errorf("%v: got status %d and\n%s%s", args, status, stdout, stderr)
		}
	}
	if policies != 10 || scenarios != 7 {
		t.Errorf("found %d policies and %d scenarios", policies, scenarios)
	}
}
