package serve

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// The file is polled, since a mounted ConfigMap changes by a swap of symbolic links that file watches miss.
const pollInterval = 500 * time.Millisecond

// PolicyFile is a valid policy, and the file in which to look for the next.
type PolicyFile struct {
	path    string
	content []byte
	initial *policy.Policy
}

// OpenPolicy reads a policy file and logs its warnings. Without a path, each namespace gets a queue.
func OpenPolicy(path string, log *slog.Logger) (*PolicyFile, error) {
	f := &PolicyFile{path: path, initial: policy.PerNamespace()}
	if path == "" {
		return f, nil
	}
	var err error
	if f.content, err = f.read(); err == nil {
		f.initial, err = f.parse(f.content, log)
	}
	return f, err
}

func (f *PolicyFile) read() ([]byte, error) {
	var report diag.Report
	content, _ := report.ReadFile(f.path, yamlfile.MaxBytes)
	return content, report.Err()
}

func (f *PolicyFile) parse(content []byte, log *slog.Logger) (*policy.Policy, error) {
	var report diag.Report
	p := policyfile.Parse(f.path, content, &report)
	for _, warning := range report.Warnings() {
		log.Warn(warning.Message, "at", warning.At.String())
	}
	return p, report.Err()
}

// follow hands the scheduler each new valid policy. A bad one is logged, and the old one stays.
func (f *PolicyFile) follow(ctx context.Context, scheduler *kube.Scheduler, log *slog.Logger) {
	if f.path == "" {
		return
	}
	judged, previous := f.content, f.content
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		content, err := f.read()
		// The first half of a file that is being written may be a valid policy too, so two readings must agree.
		steady := bytes.Equal(content, previous)
		if previous = content; !steady || bytes.Equal(content, judged) {
			continue
		}
		judged = content
		var p *policy.Policy
		if err == nil {
			p, err = f.parse(content, log)
		}
		if err != nil {
			log.Error("the policy file has changed and is invalid, so the old policy stays", "error", err)
		} else if scheduler.SetPolicy(ctx, p) == nil {
			log.Info("the policy has been replaced", "file", f.path)
		}
	}
}
