// Package plant puts bugs into a build, so that a test can see other tests catch them. No source file changes.
package plant

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An Edit replaces some text that a file has exactly once. The path is relative to the test's package.
type Edit struct{ File, From, To string }

// Test builds the calling test's package with some edits, runs "go test" on it, and returns the output.
func Test(t *testing.T, edits []Edit, tests string, args ...string) []byte {
	usual := []string{"test", "-vet=off", "-overlay", overlay(t, edits), "-failfast", "-run", tests, ".", "-args"}
	// The tests are meant to fail, so the output says more than the status.
	output, _ := exec.CommandContext(t.Context(), "go", append(usual, args...)...).CombinedOutput()
	return output
}

func overlay(t *testing.T, edits []Edit) (path string) {
	directory, replaced := t.TempDir(), map[string]string{}
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(directory, name)
	}
	for _, e := range edits {
		source, err := os.ReadFile(e.File)
		if err != nil || strings.Count(string(source), e.From) != 1 {
			t.Fatalf("%s does not have %q exactly once: %v", e.File, e.From, err)
		}
		replaced[e.File] = write(filepath.Base(e.File), []byte(strings.Replace(string(source), e.From, e.To, 1)))
	}
	config, err := json.Marshal(map[string]any{"Replace": replaced})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", config)
}
