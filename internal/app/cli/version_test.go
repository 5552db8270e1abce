package cli

import "testing"

func TestTheVersionCommandPrintsWhatTheFlagDoes(t *testing.T) {
	want, _, _ := run(t, "--version")
	if got, stderr, status := run(t, "version"); status != StatusOK || got != want {
		t.Errorf("got status %d and %q, want %q\n%s", status, got, want, stderr)
	}
}
