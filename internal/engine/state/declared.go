package state

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Declared is the part of a [model.Task] that is mostly the same throughout a job. Alike tasks share it, so it is never
// changed.
type Declared struct {
	JobName                           string
	Origin                            policy.Origin
	Fallbacks                         []model.Option
	Topology                          model.Topology
	ReplacementNode                   string
	Submitted                         time.Time
	Timeout, RunTime, Lifetime, Grace time.Duration

	preferred *model.Option // nil without fallbacks
}

// describes reports whether a task can share the record, which may be nil.
func (d *Declared) describes(t *model.Task) bool {
	// The claims of fallbacks are each task's own.
	if d == nil || len(d.Fallbacks)+len(t.Fallbacks) > 0 {
		return false
	}
	return d.JobName == t.Job && d.Origin.Equal(t.Origin) && slices.Equal(d.Topology, t.Topology) &&
		d.ReplacementNode == t.ReplacementNode && d.Submitted.Equal(t.Submitted) &&
		d.Timeout == t.Timeout && d.RunTime == t.RunTime && d.Lifetime == t.Lifetime && d.Grace == t.Grace
}

// declaredBy returns the record of the last task that came, or of the last that joined the same job, if either will do.
func (ts *Tasks) declaredBy(t *model.Task) *Declared {
	if ts.lastDeclared.describes(t) {
		return ts.lastDeclared
	}
	for _, j := range ts.jobs.ByName[t.Job] {
		if j.lastDeclared.describes(t) {
			return j.lastDeclared
		}
	}
	ts.lastDeclared = &Declared{
		JobName: t.Job, Origin: t.Origin, Fallbacks: t.Fallbacks, Topology: t.Topology,
		ReplacementNode: t.ReplacementNode, Submitted: t.Submitted,
		Timeout: t.Timeout, RunTime: t.RunTime, Lifetime: t.Lifetime, Grace: t.Grace,
	}
	if len(t.Fallbacks) > 0 {
		ts.lastDeclared.preferred = &model.Option{Spec: t.Spec, Claims: t.Claims}
	}
	return ts.lastDeclared
}
