package serve

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/admission"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// withPolicyCheck adds the route that checks a change to the policy's ConfigMaps, if the policy comes from any.
func (p *Policy) withPolicyCheck(others http.Handler) http.Handler {
	source, isConfigMaps := p.source.(*configMaps)
	if !isConfigMaps {
		return others
	}
	check := &policyCheck{source: source, turn: semaphore.NewWeighted(1)}
	routes := http.NewServeMux()
	routes.Handle("POST /policy", admission.PolicyHandler(check.check))
	routes.Handle("/", others)
	return routes
}

// policyCheck reads the policy as it would be with one ConfigMap changed.
type policyCheck struct {
	source *configMaps
	// One policy is read at a time, which bounds the memory that callers can have a replica use.
	turn *semaphore.Weighted
}

func (c *policyCheck) check(ctx context.Context, changed *v1.ConfigMap) (found admission.Findings, err error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return found, err
	}
	defer c.turn.Release(1)
	own := layer{name: changed.Namespace + "/" + changed.Name, ConfigMap: changed}
	var alone diag.Report
	layers{own}.read(c.source.from, &alone)
	position := slices.Index(c.source.names, own.name)
	// A ConfigMap that this replica does not follow is the chart's own, which an upgrade is about to have it follow.
	if position < 0 || len(c.source.names) == 1 {
		return admission.Findings{Errors: texts(errorsOf(&alone)), Warnings: texts(alone.Warnings())}, nil
	}
	all, err := c.source.fetch(ctx)
	if err != nil {
		return found, err
	}
	all[position] = own
	if l := all.obstacle(); l != nil {
		return found, l.refusal
	}
	var together diag.Report
	all.read(c.source.from, &together)
	return findings(&together, &alone), nil
}

// findings quotes only the problems that the changed ConfigMap has by itself. Any pod can call a webhook, and a message
// that comes of the other ConfigMaps may quote them.
func findings(together, alone *diag.Report) (found admission.Findings) {
	own := map[diag.Problem]bool{}
	for _, p := range slices.Concat(errorsOf(alone), alone.Warnings()) {
		own[p] = true
	}
	for _, p := range errorsOf(together) {
		if !own[p] {
			p.Message = "this is wrong once the ConfigMaps are read together: run allot check on all of them to see why"
		}
		found.Errors = append(found.Errors, p.Error())
	}
	found.Errors = slices.Compact(found.Errors)
	found.Warnings = texts(slices.DeleteFunc(together.Warnings(), func(p diag.Problem) bool { return !own[p] }))
	return found
}

func errorsOf(report *diag.Report) (problems []diag.Problem) {
	joined, _ := report.Err().(interface{ Unwrap() []error })
	if joined == nil {
		return nil
	}
	for _, err := range joined.Unwrap() {
		if p, isProblem := errors.AsType[diag.Problem](err); isProblem {
			problems = append(problems, p)
		}
	}
	return problems
}

func texts(problems []diag.Problem) (all []string) {
	for _, p := range problems {
		all = append(all, p.Error())
	}
	return all
}
