package api

import (
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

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

func (h handlers) summary(ctx context.Context, _ *struct{}) (Summary, error) {
	c, err := h.source.Cluster(ctx)
	if err != nil {
		return Summary{}, err
	}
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

func filtered[T any, P interface {
	*T
	view.Keyed
}](source view.Source, pick func(*view.Cluster, view.Filter) []P) func(context.Context, *filtering) (view.Page[T], error) {
	return func(ctx context.Context, in *filtering) (page view.Page[T], err error) {
		c, err := source.Cluster(ctx)
		if err != nil {
			return page, err
		}
		filter, err := c.NewFilter(in.Search, in.Queue, in.State)
		if err != nil {
			return page, err
		}
		return pageOf(pick(c, filter), in.Paging)
	}
}

func (h handlers) nodes(ctx context.Context, in *Searching) (page view.Page[view.Node], err error) {
	c, err := h.source.Cluster(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(view.SearchNodes(c.Nodes, in.Search), in.Paging)
}

func (h handlers) plans(ctx context.Context, in *Searching) (page view.Page[view.Plan], err error) {
	plans, err := h.source.Plans(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(view.SearchPlans(view.Pointers(plans), in.Search), in.Paging)
}

func (h handlers) demand(ctx context.Context, in *Paging) (page view.Page[view.Demand], err error) {
	c, err := h.source.Cluster(ctx)
	if err != nil {
		return page, err
	}
	return pageOf(c.Demand, *in)
}
