package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The outcomes of a pod, beside [Evicted] and [Ended].
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Deleted   = "deleted"
)

// EndedPod is a pod of the scheduler's that has ended, or has been evicted.
type EndedPod struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Job       JobName   `json:"job"`
	Queue     string    `json:"queue,omitempty"`
	User      string    `json:"user,omitempty"`
	Node      string    `json:"node,omitempty"`
	Outcome   string    `json:"outcome" enum:"evicted,succeeded,failed,deleted,ended" doc:"ended if it is unknown"`
	Created   time.Time `json:"created,omitzero"`
	At        time.Time `json:"at,omitzero" doc:"When it ended or was evicted. Missing if this leader has not seen it"`
	// Message is written for the pod's own namespace, so it names no other.
	Message    string `json:"message,omitempty" doc:"Why it was evicted, as its event says"`
	Preemption string `json:"preemption,omitempty" doc:"The same for all victims of one preemption"`
}

// Pod returns the pod's NAMESPACE/NAME.
func (p *EndedPod) Pod() string { return p.Namespace + "/" + p.Name }

// Key sorts the newest first.
func (p *EndedPod) Key() string {
	return fmt.Sprintf("%016x%s", ^uint64(cmp.Or(p.At, p.Created).UnixNano()), p.Pod())
}

// NewestFirst sorts ended pods in place.
func NewestFirst(pods []*EndedPod) []*EndedPod { return sortByKey(pods) }

// Name tells a plan from those of other leaders too, which its ID does not.
func (p *Plan) Name() string { return fmt.Sprint(p.At.Unix(), "-", p.ID) }

// Ended returns the ended pods that the filter picks, whatever its state.
func (f Filter) Ended(pods []*EndedPod) []*EndedPod {
	matches := matcher(f.Search)
	return pick(pods, func(p *EndedPod) bool {
		return (f.Queue == "" || IsWithin(p.Queue, f.Queue)) &&
			(f.Search == "" || matches(p.Pod(), p.Job.String(), p.Queue, p.User, p.Outcome))
	})
}

// EndedOfPod returns the ended pods that had one NAMESPACE/NAME.
func EndedOfPod(pods []*EndedPod, key string) []*EndedPod {
	return pick(pods, func(p *EndedPod) bool { return p.Pod() == key })
}

// EndedOfJob returns a job's ended pods. A name without a kind stands for any kind.
func EndedOfJob(pods []*EndedPod, job JobName) []*EndedPod {
	return pick(pods, func(p *EndedPod) bool {
		isNamesake := p.Job.Namespace == job.Namespace && p.Job.Name == job.Name
		return isNamesake && (job.Kind == "" || isKind(p.Job.Kind, job.Kind))
	})
}

// EndedOfPlan returns the victims of the plan with a [Plan.Name].
func EndedOfPlan(pods []*EndedPod, name string) []*EndedPod {
	return pick(pods, func(p *EndedPod) bool { return name != "" && p.Preemption == name })
}

// EvictedOutside returns the evicted pods that none of some plans accounts for.
func EvictedOutside(pods []*EndedPod, plans []Plan) []*EndedPod {
	known := map[string]bool{}
	for _, plan := range plans {
		known[plan.Name()] = true
	}
	return slices.DeleteFunc(slices.Clone(pods), func(p *EndedPod) bool {
		return p.Outcome != Evicted || known[p.Preemption]
	})
}
