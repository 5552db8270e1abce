package serve

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Sources are polled, since a mounted ConfigMap changes by a swap of symbolic links that file watches miss.
const pollInterval = 500 * time.Millisecond

// contents is all that a policy is read from, by file or key.
type contents map[string][]byte

func (c contents) equal(d contents) bool { return maps.EqualFunc(c, d, bytes.Equal) }

// source is where a policy comes from.
type source interface {
	// look returns the contents as they are now, without parsing them.
	look(ctx context.Context) (contents, error)
	// read returns the policy, and the contents that it came from.
	read(ctx context.Context, report *diag.Report) (*policy.Policy, contents)
}

// Policy is a valid policy, and the place in which to look for the next.
type Policy struct {
	source   source
	initial  *policy.Policy
	contents contents
}

func open(ctx context.Context, s source, log *slog.Logger) (*Policy, error) {
	p, from, err := readAndWarn(ctx, s, log)
	return &Policy{s, p, from}, err
}

func readAndWarn(ctx context.Context, s source, log *slog.Logger) (*policy.Policy, contents, error) {
	var report diag.Report
	p, from := s.read(ctx, &report)
	for _, warning := range report.Warnings() {
		log.Warn(warning.Message, "at", warning.At.String())
	}
	return p, from, report.Err()
}

// follow hands the scheduler each new valid policy. A bad one is logged, and the old one stays.
func (p *Policy) follow(ctx context.Context, scheduler *kube.Scheduler, log *slog.Logger) {
	judged, previous, blind := p.contents, p.contents, false
	for p.source != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		now, err := p.source.look(ctx)
		if err != nil && !blind && ctx.Err() == nil {
			log.Error("cannot read the policy, so the old one stays", "error", err)
		}
		// The first half of a file that is being written may be a valid policy too, so two readings must agree.
		steady := now.equal(previous)
		if previous, blind = now, err != nil; blind || !steady || now.equal(judged) {
			continue
		}
		var next *policy.Policy
		if next, judged, err = readAndWarn(ctx, p.source, log); ctx.Err() != nil {
			return
		} else if err != nil {
			log.Error("the policy has changed and is invalid, so the old policy stays", "error", err)
		} else if scheduler.SetPolicy(ctx, next) == nil {
			log.Info("the policy has been replaced")
		}
	}
}
