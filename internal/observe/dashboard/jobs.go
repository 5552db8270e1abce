package dashboard

import (
	"errors"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

type endedRows = rows[*view.EndedPod]

func (v *visit) pageOfEnded(pods []*view.EndedPod) (endedRows, error) {
	return pageIn(v, "ended", rowsPerPage, pods)
}

type jobsPage struct {
	Filter view.Filter
	Jobs   rows[*view.Job]
	// Ended is for a search among all states, or for the state that has nothing else.
	Ended     endedRows
	OnlyEnded bool
}

func (v *visit) jobs() (_ any, err error) {
	state := v.Param("state")
	p := &jobsPage{OnlyEnded: state == view.Ended}
	if p.OnlyEnded {
		state = ""
	}
	p.Filter, err = v.Cluster.NewFilter(v.Param("search"), v.Param("queue"), state)
	if err != nil {
		return nil, err
	}
	if p.OnlyEnded || state == "" && p.Filter.Search != "" {
		ended, err := v.source.Ended(v.Context())
		if err == nil {
			p.Ended, err = v.pageOfEnded(p.Filter.Ended(ended))
		}
		if err != nil || p.OnlyEnded {
			return p, err
		}
	}
	waits := func(j *view.Job) bool { return j.WaitingPods > 0 }
	p.Jobs, err = pageOf(v, waitingFirst(p.Filter.Jobs(v.Cluster.Jobs), waits))
	return p, err
}

// StartOf returns nil for a job of which nothing waits.
func (v *visit) StartOf(j *view.Job) *view.Estimate {
	if j.WaitingPods == 0 {
		return nil
	}
	if v.forecast == nil {
		v.forecast = v.source.Forecast(v.Context())
	}
	return v.forecast.OfJob(j)
}

type jobPage struct {
	*view.JobExplanation
	Plans []*view.Plan
	Pods  rows[*view.Pod]
	Ended endedRows
	// Outcomes counts the ended pods.
	Outcomes map[string]int
}

func (v *visit) job() (any, error) {
	ended, err := v.source.Ended(v.Context())
	if err != nil {
		return nil, err
	}
	x, err := v.explainJob(ended)
	if err != nil {
		return nil, err
	}
	v.Title = x.Job.String()
	p := &jobPage{JobExplanation: x, Plans: view.Pointers(x.Evictions), Outcomes: map[string]int{}}
	ended = view.EndedOfJob(ended, x.Job.JobName)
	for _, pod := range ended {
		p.Outcomes[pod.Outcome]++
	}
	p.Ended, err = v.pageOfEnded(ended)
	if err != nil {
		return nil, err
	}
	p.Pods, err = pageOf(v, waitingFirst(x.Job.Pods, func(p *view.Pod) bool { return p.State == view.Waiting }))
	return p, err
}

// explainJob also finds a job of which only ended pods are left.
func (v *visit) explainJob(ended []*view.EndedPod) (*view.JobExplanation, error) {
	name := view.JobName{Namespace: v.Param("namespace"), Kind: v.Param("kind"), Name: v.Param("name")}
	x, err := view.ExplainJob(v.Context(), v.source, name)
	if !errors.Is(err, view.ErrUnknown) {
		return x, err
	}
	isNamesake := func(j *view.Job) bool { return j.String() == name.String() }
	isAmbiguous := name.Kind == "" && slices.ContainsFunc(v.Cluster.Jobs, isNamesake)
	ended = view.EndedOfJob(ended, name)
	if isAmbiguous || len(ended) == 0 {
		return nil, err
	}
	last := ended[0]
	x = &view.JobExplanation{Job: view.Job{JobName: last.Job, User: last.User}}
	if last.Queue != "" {
		x.Job.Queues = []string{last.Queue}
	}
	return x, nil
}

type podPage struct {
	*view.Explanation
	// Live is nil for a pod that has gone, and Last is nil for a pod that has not.
	Live *view.Pod
	Last *view.EndedPod
	// Ended has the other pods that have had its name.
	Ended endedRows
	Plans []*view.Plan
}

func (v *visit) pod() (any, error) {
	x, err := v.source.Explain(v.Context(), v.Param("namespace"), v.Param("name"))
	if err != nil {
		return nil, err
	}
	ended, err := v.source.Ended(v.Context())
	if err != nil {
		return nil, err
	}
	v.Title = x.Pod
	p := &podPage{Explanation: x}
	ended = view.EndedOfPod(ended, x.Pod)
	switch {
	case x.State != view.Evicted && x.State != view.Ended:
		p.Live, _ = view.Find(v.Cluster.Pods, "pod", x.Pod) // it may be newer than the view, or another scheduler's
	case len(ended) > 0:
		p.Last, ended = ended[0], ended[1:]
	}
	// A victim is among the ended pods while it still terminates.
	isLive := func(e *view.EndedPod) bool { return p.Live != nil && e.Created.Equal(p.Live.Created) }
	if x.Eviction != nil {
		p.Plans = []*view.Plan{x.Eviction}
	}
	p.Ended, err = v.pageOfEnded(slices.DeleteFunc(ended, isLive))
	return p, err
}
