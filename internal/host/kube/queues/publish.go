package queues

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

const (
	publishInterval = 3 * time.Second
	// writesPerSecond keeps the objects from competing with bindings. In a large and busy tree they lag.
	writesPerSecond = 20
	writesPerPass   = 100
)

// Survey is what the objects are made from.
type Survey struct {
	Tree *view.Tree
	// Namespaces has the namespaces that get a copy of each leaf, by its path.
	Namespaces map[string][]string
	// NiceJobs has the jobs that have pods, among those that [Controls] names.
	NiceJobs map[string]bool
}

// publisher keeps the objects up to date.
type publisher struct {
	*Objects
	limiter *rate.Limiter
	// written has when each object was last written, for as long as it has more to be written.
	written     map[string]time.Time
	missedSince map[string]time.Time
	lastFailure string
}

// write is one change to an object.
type write struct {
	resource schema.GroupVersionResource
	name     cache.ObjectName
	turn     int // the lowest goes first
	// Without a patch, the object is deleted if it still has this version.
	patchType types.PatchType
	patch     any
	version   string
}

// Publish keeps the objects up to date until ctx ends.
func (all *Objects) Publish(ctx context.Context, survey func(context.Context) (*Survey, error)) {
	p := &publisher{Objects: all, limiter: rate.NewLimiter(writesPerSecond, writesPerPass)}
	for ctx.Err() == nil {
		if s, err := survey(ctx); err == nil {
			p.pass(ctx, s)
		}
		select {
		case <-ctx.Done():
		case <-all.nudge:
		case <-time.After(publishInterval):
		}
	}
}

func (p *publisher) pass(ctx context.Context, s *Survey) {
	plan := planner{naming: p.naming, now: s.Tree.At, before: p.missedSince, missedSince: map[string]time.Time{}}
	plan.addAll(s, p.own(&p.queues), p.own(&p.copies))
	p.missedSince = plan.missedSince
	written := map[string]time.Time{}
	for _, w := range plan.writes {
		written[w.name.String()] = p.written[w.name.String()]
	}
	p.written = written
	slices.SortStableFunc(plan.writes, func(a, b write) int {
		return cmp.Or(cmp.Compare(a.turn, b.turn), written[a.name.String()].Compare(written[b.name.String()]))
	})
	for _, w := range plan.writes[:min(len(plan.writes), writesPerPass)] {
		if err := p.limiter.Wait(ctx); err != nil {
			return
		}
		written[w.name.String()] = time.Now()
		p.report(ctx, client.WithTimeout(ctx, func(ctx context.Context) error { return p.send(ctx, w) }))
	}
}

func (p *publisher) send(ctx context.Context, w write) error {
	objects := p.clients.Metadata.Resource(w.resource).Namespace(w.name.Namespace)
	if w.patch == nil {
		unchanged := metav1.Preconditions{ResourceVersion: &w.version}
		return objects.Delete(ctx, w.name.Name, metav1.DeleteOptions{Preconditions: &unchanged})
	}
	body, _ := json.Marshal(w.patch) // plain data
	options := metav1.PatchOptions{FieldManager: keys.Component}
	if w.patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	_, err := objects.Patch(ctx, w.name.Name, w.patchType, body, options)
	return err
}

// report logs a failure unless it is like the last. The next pass tries again.
func (p *publisher) report(ctx context.Context, err error) {
	isExpected := client.IsGone(err) || apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause)
	if err == nil || isExpected || ctx.Err() != nil {
		return
	}
	// The dot tells an error without a reason from no earlier failure.
	if reason := string(apierrors.ReasonForError(err)) + "."; reason != p.lastFailure {
		p.lastFailure = reason
		p.log.Warn("cannot write a Queue or NamespaceQueue object", "error", err)
	}
}
