package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/host/kube/claims"
)

func (s *Scheduler) newBroker(ctx context.Context) (*claims.Broker, error) {
	mayWatch := func(resources []schema.GroupVersionResource, otherwise string) bool {
		return !slices.ContainsFunc(resources, func(resource schema.GroupVersionResource) bool {
			err := tryListing(ctx, s.metadata, resource)
			if apierrors.IsNotFound(err) {
				return true
			} else if !apierrors.IsForbidden(err) && !denied(ctx, s.client, "watch", resource) {
				return false
			}
			s.log.Warn("allot may not list and watch a resource, so "+otherwise, "resource", resource.Resource)
			return true
		})
	}
	config := claims.Config{Client: s.client, Pods: s.watch.pods, Nodes: s.watch.nodes, Log: s.log, Ring: func() { s.mailbox.ring(func() {}) }}
	config.Volumes = mayWatch(claims.Volumes, "it accepts no pod with a persistent volume")
	config.Devices = mayWatch(claims.Devices, "it accepts no pod with a resource claim")
	config.DeviceTaints = config.Devices && mayWatch(claims.DeviceTaints, "it ignores the rules that taint devices")
	return claims.New(ctx, config)
}

// catchUpOnAttachments returns the pods that must be read again.
func (s *Scheduler) catchUpOnAttachments() []string {
	pods, changed := s.broker.CatchUp()
	if changed {
		s.engine.ClaimsChanged()
		s.review.stale = true
	}
	return pods
}

// unreadyClaim is an obstacle that may pass, and that no node can help with.
type unreadyClaim struct{ error }

func (s *Scheduler) needOf(record *podRecord) (*claims.Set, error) {
	need, err := s.broker.Waiting(record.key, record.pod)
	if err != nil && !errors.Is(err, claims.ErrUnwatched) {
		err = unreadyClaim{err}
	}
	return need, err
}

func notAccepted(err error) notice {
	if errors.As(err, &unreadyClaim{}) {
		return notice{reason: keys.ReasonClaimsNotReady, message: "allot cannot start this pod yet: " + err.Error()}
	}
	return notice{reason: keys.ReasonNotAccepted, message: "allot cannot accept this pod: " + err.Error()}
}

// hasUndecidedClaims reports whether a pod may lack a node only because the broker has yet to answer, for the pod or
// for another member of its gang. Such a pod must not trigger a scale-up.
func (s *Scheduler) hasUndecidedClaims(record *podRecord) bool {
	if !s.broker.HasUndecided() {
		return false
	}
	isUndecided := func(key string) bool {
		member := s.pods[key]
		return member != nil && member.need != nil && member.need.IsUndecided()
	}
	return isUndecided(record.key) || record.gang != nil && slices.ContainsFunc(record.gang.unit, isUndecided)
}

func checkingClaims(record *podRecord) notice {
	const why = "it is still checking which nodes can provide the volumes and devices"
	return notice{reason: keys.ReasonQueued, message: "allot cannot start " + record.subject() + " yet: " + why}
}

// preparation is the binding of volumes and the allocation of devices for some starts: a single pod's, or those of a gang's
// founders. No pod is bound before all are prepared, since that may take minutes and may fail.
type preparation struct{ attempts []*attempt }

// dispatch has each start bound, after any preparation that it needs.
func (s *Scheduler) dispatch(ctx context.Context, attempts []*attempt) {
	for len(attempts) > 0 {
		first, count := attempts[0].record, 1
		for first.founder && count < len(attempts) && attempts[count].record.gang == first.gang && attempts[count].record.founder {
			count++
		}
		if unit := attempts[:count]; slices.ContainsFunc(unit, func(a *attempt) bool { return a.record.need != nil }) {
			s.prepare(ctx, &preparation{attempts: unit})
		} else {
			for _, a := range unit {
				s.lanes.park(a)
			}
		}
		attempts = attempts[count:]
	}
}

// prepare calls the owner back, which fails only if the scheduler is stopping.
func (s *Scheduler) prepare(ctx context.Context, p *preparation) {
	steps, untilFailure := errgroup.WithContext(ctx)
	var reservations []claims.Assumed
	for _, a := range p.attempts {
		if a.record.preparation = p; a.record.need != nil {
			reservations = append(reservations, a.record.need.HandOver(untilFailure))
			a.undo = reservations[len(reservations)-1].Undo
		}
	}
	go func() {
		lingers := time.AfterFunc(slowBinding, func() { _ = s.call(ctx, func() { s.showPreparing(p) }) })
		for _, reservation := range reservations {
			steps.Go(reservation.Prepare)
		}
		err := steps.Wait()
		if lingers.Stop(); err != nil {
			for _, reservation := range reservations {
				reservation.Undo()
			}
		}
		_ = s.call(ctx, func() { s.endPreparation(p, err) })
	}()
}

// left returns the attempts whose pods have not gone, or been preempted, meanwhile.
func (s *Scheduler) left(p *preparation) []*attempt {
	return slices.DeleteFunc(slices.Clone(p.attempts), func(a *attempt) bool {
		return s.pods[a.Task] != a.record || a.record.preparation != p || a.record.state != binding
	})
}

// showPreparing also withdraws any mark, and shows an autoscaler that the room is taken.
func (s *Scheduler) showPreparing(p *preparation) {
	for _, a := range s.left(p) {
		s.reporter.show(a.Task, a.pod, notice{keys.ReasonPreparing, "allot binds this pod to " + a.Node + " once the volumes and devices that it waits for are ready", a.Node})
	}
}

func (s *Scheduler) endPreparation(p *preparation, err error) {
	left := s.left(p)
	if err == nil && len(left) < len(p.attempts) {
		err = errors.New("one of its pods has gone")
	}
	for _, a := range left {
		switch a.record.preparation = nil; {
		case err == nil:
			if a.record.founder {
				a.undo = nil // a refused binding is tried again
			}
			s.reporter.forget(a.Task)
			s.lanes.park(a)
		case a.record.founder:
			g := a.record.gang
			s.log.Warn("a gang could not be prepared", "pod", a.Task, "error", err)
			g.completion = completion{restsUntil: time.Now().Add(g.patience()), released: awaitingGang("its gang rests before another start, since it could not be prepared: " + err.Error())}
			s.takeBack(a.record)
			s.touchGangOf(a.record)
		default:
			s.refuse(a, "its volumes or devices could not be prepared", err)
		}
	}
}

// unpin is for a pod that no node takes.
func (s *Scheduler) unpin(ctx context.Context, record *podRecord) {
	if record.need == nil {
		return
	}
	if giveUp := record.need.Deallocation(ctx); giveUp != nil {
		s.evictions.Go(giveUp)
	}
}
