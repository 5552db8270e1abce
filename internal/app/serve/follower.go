package serve

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/election"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

const (
	// Sources are polled, since a mounted ConfigMap changes by a swap of symbolic links that file watches miss.
	pollInterval = 500 * time.Millisecond
	// eventInterval is shorter than the hour for which an API server keeps an event.
	eventInterval = 30 * time.Minute
	// maxProblemBytes is as much of a problem as an event or a page shows. The log has all of it.
	maxProblemBytes = 800
)

// The reasons of the events about the policy.
const (
	eventPolicyInvalid = "PolicyInvalid"
	eventPolicyValid   = "PolicyValid"
)

// follower keeps a scheduler on the newest valid policy, and says so while the source has a bad one.
type follower struct {
	source    source
	store     *saved.Store
	events    *eventWriter
	candidate *election.Candidate // nil without a Lease
	scheduler *kube.Scheduler
	log       *slog.Logger

	// These are for other goroutines to read.
	status  atomic.Pointer[view.PolicyStatus]
	unready atomic.Bool

	// last is the latest reading. While that has a problem, inForce is the last good policy, or nil if there is none.
	last    reading
	inForce *policy.Policy
	// hasPolicy is closed once the scheduler has been given a policy.
	hasPolicy chan struct{}
	// reported is the problem that the last event was about, or "" if that event said that the policy is mended.
	reported   string
	reportedAt time.Time
}

// newFollower falls back on the saved policy if the source's is bad. With neither, only a replica goes on, since others
// depend on its webhook. Any other copy of allot has a person at its terminal.
func newFollower(
	ctx context.Context, o Options, store *saved.Store, candidate *election.Candidate,
) (*follower, error) {
	f := &follower{
		source: o.Policy.source, store: store, candidate: candidate, log: o.Log,
		last: o.Policy.first, inForce: o.Policy.first.policy, hasPolicy: make(chan struct{}),
	}
	if f.last.problem != nil {
		inherited, err := store.Load(ctx)
		if err != nil {
			return nil, err
		}
		if inherited.Policy == nil && !o.IsReplica() {
			return nil, f.last.problem
		}
		f.inForce = inherited.Policy
	}
	if f.inForce != nil {
		close(f.hasPolicy)
	}
	var err error
	f.events, err = newEventWriter(o.Cluster, o.Log)
	return f, err
}

// configure gives a scheduler its first policy. Without a policy the scheduler stands by, since any guess could
// start or evict what the real one forbids.
func (f *follower) configure(config *kube.Config) {
	config.Policy = f.inForce
	config.State = f.store
	config.PolicySource = f
	f.publish()
	if f.inForce != nil {
		return
	}
	// The engine of a standby needs some policy, and decides nothing by it.
	config.Policy = policy.PerNamespace()
	f.unready.Store(f.candidate != nil)
	awaitLease := config.AwaitTurn
	config.AwaitTurn = func(ctx context.Context) error {
		err := f.awaitPolicy(ctx)
		if err != nil || awaitLease == nil {
			return err
		}
		return awaitLease(ctx)
	}
}

// awaitPolicy keeps this replica unready while another leads. The leader then has a good policy that it has not saved,
// and a rolling update must not replace it with replicas that have none.
func (f *follower) awaitPolicy(ctx context.Context) error {
	f.log.Info("standing by until there is a valid policy")
	defer f.unready.Store(false)
	for {
		if f.candidate != nil {
			f.unready.Store(f.candidate.AnotherMayLead(ctx))
		}
		select {
		case <-f.hasPolicy:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Status implements [kube.PolicySource].
func (f *follower) Status() view.PolicyStatus { return *f.status.Load() }

// KeepsUnready implements [kube.PolicySource].
func (f *follower) KeepsUnready() bool { return f.unready.Load() }

func (f *follower) publish() {
	if f.last.problem == nil {
		f.status.Store(&view.PolicyStatus{PolicyState: view.PolicyCurrent})
		return
	}
	status := view.PolicyStatus{PolicyState: view.PolicyLastGood, PolicyError: f.last.problem.Error()}
	if len(status.PolicyError) > maxProblemBytes {
		status.PolicyError = strings.ToValidUTF8(status.PolicyError[:maxProblemBytes], "") + "…"
	}
	if f.inForce == nil {
		status.PolicyState = view.PolicyNone
	}
	f.status.Store(&status)
}

// consequence says what allot does while the policy is bad.
func (f *follower) consequence() string {
	if f.inForce == nil {
		return "nothing is scheduled until it is mended"
	}
	return "the old policy stays"
}

// follow hands the scheduler each new valid policy, until ctx ends.
func (f *follower) follow(ctx context.Context) {
	if f.last.problem != nil {
		f.log.Error("the policy is invalid, so "+f.consequence(), "error", f.last.problem)
	}
	previous := f.last.contents
	wasUnreadable := false
	for f.source != nil && client.Sleep(ctx, pollInterval) {
		now, err := f.source.look(ctx)
		// The first half of a file that is being written may be a valid policy too, so two readings must agree.
		if err == nil && now.equal(previous) && !now.equal(f.last.contents) {
			err = f.read(ctx)
		}
		if err != nil && !wasUnreadable && ctx.Err() == nil {
			f.log.Error("cannot read the policy, so "+f.consequence(), "error", err)
		}
		previous = now
		wasUnreadable = err != nil
		if f.inForce == nil {
			f.takeSaved(ctx)
		}
		f.publish()
		f.report(ctx)
	}
}

func (f *follower) read(ctx context.Context) error {
	next, err := readAndWarn(ctx, f.source, f.log)
	if err != nil || ctx.Err() != nil {
		return err
	}
	f.last = next
	if next.problem != nil {
		f.log.Error("the policy has changed and is invalid, so "+f.consequence(), "error", next.problem)
	} else if err := f.enforce(ctx, next.policy); err == nil {
		f.log.Info("the policy has been replaced")
	}
	return nil
}

// takeSaved looks for a policy that a leader has saved since this replica started.
func (f *follower) takeSaved(ctx context.Context) {
	inherited, err := f.store.Load(ctx)
	if err != nil || inherited.Policy == nil {
		return
	}
	if err := f.enforce(ctx, inherited.Policy); err == nil {
		f.log.Info("going on with the last good policy, which the leader has saved")
	}
}

// enforce gives the scheduler a policy. It fails only if ctx ends first.
func (f *follower) enforce(ctx context.Context, p *policy.Policy) error {
	if err := f.scheduler.SetPolicy(ctx, p); err != nil {
		return err
	}
	if f.inForce == nil {
		close(f.hasPolicy)
	}
	f.inForce = p
	return nil
}

// report writes an event when the policy goes bad, now and then while it is, and when it is mended. That is left to the
// leader, unless there can be none for lack of a policy.
func (f *follower) report(ctx context.Context) {
	problem := f.Status().PolicyError
	isDue := problem != f.reported || problem != "" && time.Since(f.reportedAt) > eventInterval
	if !isDue || f.inForce != nil && !f.scheduler.About().Scheduling {
		return
	}
	subject := f.source.subject(f.last.problem)
	if subject == nil {
		namespace, name := f.store.Name()
		subject = configMapReference(namespace, name)
	}
	kind, reason, message := v1.EventTypeNormal, eventPolicyValid, "The policy is valid again, and in force"
	if problem != "" {
		kind, reason = v1.EventTypeWarning, eventPolicyInvalid
		message = "The policy is invalid, so " + f.consequence() + ": " + problem
	}
	isSettled := f.events.write(ctx, subject, kind, reason, message)
	if isSettled {
		f.reported, f.reportedAt = problem, time.Now()
	}
}
