package serve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// OpenFile reads a policy file and logs its warnings. Without a path, each namespace gets a queue.
func OpenFile(ctx context.Context, from policyfile.Source, log *slog.Logger) (*Policy, error) {
	p, err := OpenReplicasFile(ctx, from, log)
	if err != nil {
		return nil, err
	}
	return p, p.first.problem
}

// OpenReplicasFile is [OpenFile] that leaves a bad or missing policy for [New] to deal with.
func OpenReplicasFile(ctx context.Context, from policyfile.Source, log *slog.Logger) (*Policy, error) {
	if from.Path != "" {
		return open(ctx, &files{Source: from}, log)
	}
	if from.Settings != "" || len(from.ResourceNames) > 0 {
		return nil, errors.New("--settings and --resource-name need a YARN policy")
	}
	return &Policy{first: reading{policy: policy.PerNamespace()}}, nil
}

// files is a policy file with its settings and all that they include.
type files struct {
	policyfile.Source
	opened contents // by the last reading; nil for a file that could not be read
}

func load(path string) ([]byte, error) { return new(diag.Report).Load(path, hadoop.MaxBytes) }

func (f *files) look(context.Context) (contents, error) {
	now := contents{}
	for path := range f.opened {
		now[path], _ = load(path) // read reports why, where that matters
	}
	return now, nil
}

func (f *files) read(_ context.Context, report *diag.Report) (*policy.Policy, contents, error) {
	f.opened = contents{}
	report.Files = func(path string) (_ io.ReadCloser, err error) {
		f.opened[path], err = load(path)
		return io.NopCloser(bytes.NewReader(f.opened[path])), err
	}
	p := policyfile.Read(f.Source, report)
	return p, f.opened, nil
}

func (*files) subject(error) *v1.ObjectReference { return nil }
