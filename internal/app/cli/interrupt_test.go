//go:build unix

package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func pipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASignalEndsACommandThatIsBusyWithItsFile(t *testing.T) {
	for _, command := range []string{"check", "convert", "simulate", "preview"} {
		path, root := pipe(t), NewCommand()
		var stderr strings.Builder
		root.SetArgs([]string{command, path})
		root.SetErr(&stderr)
		ctx, interrupt := context.WithCancel(t.Context())
		status := make(chan int)
		go func() { status <- Execute(ctx, root) }()
		// This returns once the command has opened the pipe, whose content never comes.
		writer, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		interrupt()
		if got := <-status; got != StatusFailed || stderr.String() != "allot: interrupted\n" {
			t.Errorf("%s: got status %d and %s", command, got, &stderr)
		}
		_ = writer.Close()
	}
}

func TestEndlessFilesAreRefused(t *testing.T) {
	include := `<configuration>` + strings.Repeat(`<include href="/dev/zero"/>`, 900) + `</configuration>`
	for want, args := range map[string][]string{
		"/dev/zero: the file is larger than 32 MiB":           {"check", "/dev/zero"},
		"include /dev/zero: the file is larger than 32 MiB":   {"check", file(t, include)},
		"pipe: this is a pipe, and nothing has opened it for": {"simulate", pipe(t)},
	} {
		if _, stderr, status := run(t, args...); status != StatusFailed || !strings.Contains(stderr, want) {
			t.Errorf("%v: got status %d and %s", args, status, stderr)
		}
	}
}
