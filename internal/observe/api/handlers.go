package api

import (
	"bytes"
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/resource"
)

type handler[In, Out any] func(context.Context, *In) (Out, error)

type handlers struct {
	source  view.Source
	history *view.History
}

// Summary is the cluster in a few numbers.
type Summary struct {
	At       time.Time      `json:"at"`
	Capacity resource.Units `json:"capacity"`
	Used     resource.Units `json:"used" doc:"By the pods of all schedulers"`
	Nodes    int            `json:"nodes"`
	Queues   int            `json:"queues"`
	Jobs     int            `json:"jobs"`
	Pods     int            `json:"pods"`
	Waiting  map[string]int `json:"waiting" doc:"Pods, by their reasons"`
}

func (h handlers) about(context.Context, *struct{}) (view.About, error) { return h.source.About(), nil }

// ofCluster makes a handler of a function that needs only the cluster.
func ofCluster[In, Out any](source view.Source, answer func(*view.Cluster, *In) (Out, error)) handler[In, Out] {
	return func(ctx context.Context, in *In) (out Out, err error) {
		c, err := source.Cluster(ctx)
		if err != nil {
			return out, err
		}
		return answer(c, in)
	}
}

func summary(c *view.Cluster, _ *struct{}) (Summary, error) {
	return Summary{c.At, c.Capacity, c.Used, len(c.Nodes), len(c.Queues), len(c.Jobs), len(c.Pods), c.Reasons}, nil
}

func (h handlers) queues(ctx context.Context, in *Searching) (page view.Page[view.Queue], err error) {
	tree, err := h.source.Tree(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(view.Pointers(view.SearchQueues(tree.Queues, in.Search)), in.Paging)
}

func (h handlers) samples(ctx context.Context, in *historyChoice) ([]view.Sample, error) {
	tree, err := h.source.Tree(ctx)
	if err != nil {
		return nil, err
	}
	subtree, err := tree.Subtree(in.Queue)
	if err != nil {
		return nil, err
	}
	return h.history.Samples(subtree[0].Path, in.Resource), tree.CheckResource(in.Resource)
}

func jobs(c *view.Cluster, in *filtering) (page view.Page[view.Job], err error) {
	filter, err := c.NewFilter(in.Search, in.Queue, in.State)
	if err != nil {
		return page, err
	}
	return pageOf(filter.Jobs(c.Jobs), in.Paging)
}

func (h handlers) job(ctx context.Context, in *jobNaming) (*view.JobWithPods, error) {
	if err := view.ScopeOf(ctx).Check(in.Namespace); err != nil {
		return nil, err
	}
	c, err := h.source.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	job, err := c.FindJob(view.JobName{Namespace: in.Namespace, Kind: in.Kind, Name: in.Name})
	if err != nil {
		return nil, err
	}
	return &view.JobWithPods{Job: *job, Pods: job.Pods}, nil
}

func (h handlers) starts(ctx context.Context, in *InQueue) (page view.Page[view.Start], err error) {
	c, err := h.source.Cluster(ctx)
	if err != nil {
		return page, err
	}
	filter, err := c.NewFilter(in.Search, in.Queue, view.Waiting)
	if err != nil {
		return page, err
	}
	var starts []*view.Start
	if waiting := filter.Jobs(c.Jobs); len(waiting) > 0 {
		forecast := h.source.Forecast(ctx)
		for _, job := range waiting {
			starts = append(starts, &view.Start{Job: job.JobName, Estimate: *forecast.OfJob(job)})
		}
	}
	return pageOf(starts, in.Paging)
}

func (h handlers) usage(ctx context.Context, in *usageChoice) (*view.UsageReport, error) {
	recorded, err := h.source.Usage(ctx)
	if err != nil {
		return nil, err
	}
	report, err := recorded.Answer(view.UsageRequest(*in))
	if err == nil {
		report.Warnings = append(report.Warnings, h.source.About().Warnings()...)
	}
	return report, err
}

func pods(c *view.Cluster, in *filtering) (page view.Page[view.Pod], err error) {
	filter, err := c.NewFilter(in.Search, in.Queue, in.State)
	if err != nil {
		return page, err
	}
	return pageOf(filter.Pods(c.Pods), in.Paging)
}

func (h handlers) ended(ctx context.Context, in *InQueue) (page view.Page[view.EndedPod], err error) {
	tree, err := h.source.Tree(ctx)
	if err != nil {
		return page, err
	}
	filter, err := tree.NewFilter(in.Search, in.Queue, "")
	if err != nil {
		return page, err
	}
	ended, err := h.source.Ended(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(filter.Ended(ended), in.Paging)
}

func nodes(c *view.Cluster, in *Searching) (view.Page[view.Node], error) {
	return pageOf(view.SearchNodes(c.Nodes, in.Search), in.Paging)
}

func (h handlers) plans(ctx context.Context, in *Searching) (page view.Page[view.Plan], err error) {
	plans, err := h.source.Plans(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(view.SearchPlans(view.Pointers(plans), in.Search), in.Paging)
}

func demand(c *view.Cluster, in *Paging) (view.Page[view.Demand], error) {
	return pageOf(c.Demand, *in)
}

func (h handlers) explainPod(ctx context.Context, in *Naming) (*view.Explanation, error) {
	return h.source.Explain(ctx, in.Namespace, in.Name)
}

func (h handlers) explainJob(ctx context.Context, in *jobNaming) (*view.JobExplanation, error) {
	return view.ExplainJob(ctx, h.source, view.JobName{Namespace: in.Namespace, Kind: in.Kind, Name: in.Name})
}

func (h handlers) policy(context.Context, *struct{}) (*document, error) {
	if h.source.About().PolicyState == view.PolicyNone {
		return nil, huma.Error503ServiceUnavailable("no policy is in force, since there has been no valid one")
	}
	var text bytes.Buffer
	err := native.Write(&text, h.source.Policy())
	return &document{"application/yaml", text.Bytes()}, err
}

func policySchema(context.Context, *struct{}) (*document, error) {
	return &document{"application/schema+json", native.Schema}, nil
}
