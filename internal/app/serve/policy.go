package serve

import (
	"bytes"
	"context"
	"log/slog"
	"maps"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// contents is all that a policy is read from, by file or key.
type contents map[string][]byte

func (c contents) equal(d contents) bool { return maps.EqualFunc(c, d, bytes.Equal) }

// source is where a policy comes from.
type source interface {
	// look returns the contents as they are now, without parsing them.
	look(ctx context.Context) (contents, error)
	// read returns the policy, and the contents that it came from. Its error is for a source that has given no answer,
	// which says nothing of the policy. All else that is wrong goes into the report.
	read(ctx context.Context, report *diag.Report) (*policy.Policy, contents, error)
	// subject returns the object on which to report an error in the last reading, or nil if there is none.
	subject(problem error) *v1.ObjectReference
}

// reading is what a source had at one time: a policy, or else a problem.
type reading struct {
	policy   *policy.Policy
	problem  error
	contents contents
}

// Policy is the first reading of a policy, and the place in which to look for the next.
type Policy struct {
	source source // nil for the default policy
	first  reading
}

func open(ctx context.Context, s source, log *slog.Logger) (*Policy, error) {
	first, err := readAndWarn(ctx, s, log)
	if err != nil {
		return nil, err
	}
	return &Policy{s, first}, nil
}

func readAndWarn(ctx context.Context, s source, log *slog.Logger) (reading, error) {
	var report diag.Report
	p, from, err := s.read(ctx, &report)
	for _, warning := range report.Warnings() {
		log.Warn(warning.Message, "at", warning.At.String())
	}
	return reading{policy: p, problem: report.Err(), contents: from}, err
}
