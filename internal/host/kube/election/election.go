// Package election lets one of several replicas of allot write to the cluster: the holder of a Lease.
package election

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// DefaultDuration is how long a standby waits for a silent leader.
	DefaultDuration = 15 * time.Second
	// A Lease has its times in whole seconds, so the third of it in which a leader is silent must exceed a second.
	minDuration = 5 * time.Second
	maxDuration = time.Hour
	// retryPeriod is short, since a standby takes up to 2.2 periods to notice that the Lease is free.
	retryPeriod = 500 * time.Millisecond
	// addressSeparator comes before the address in a holder's identity, so that both change in one write.
	addressSeparator = "@"
)

// Lease says what to compete for.
type Lease struct {
	// Name is NAMESPACE/NAME.
	Name     string
	Duration time.Duration
	// Address is where the other replicas can reach this replica while it leads. It may be empty.
	Address string
}

// Candidate competes for one term. A process that has lost the Lease must exit, since its decisions may be stale.
type Candidate struct {
	lock    *lock
	term    *term
	elector *leaderelection.LeaderElector
	log     *slog.Logger

	withdraw context.CancelFunc
	running  sync.WaitGroup
}

// New checks that the Lease can be read and written. It competes only once [Candidate.Win] is called.
func New(ctx context.Context, cluster *rest.Config, lease Lease, log *slog.Logger) (*Candidate, error) {
	namespace, name, _ := strings.Cut(lease.Name, "/")
	if namespace == "" || name == "" {
		return nil, fmt.Errorf("a Lease is named as NAMESPACE/NAME, not %q", lease.Name)
	}
	if lease.Duration < minDuration || lease.Duration > maxDuration || lease.Duration%time.Second != 0 {
		return nil, fmt.Errorf("a Lease lasts whole seconds, from %s to %s, not %s",
			minDuration, maxDuration, lease.Duration)
	}
	renewWithin := lease.Duration * 2 / 3
	config := rest.CopyConfig(cluster)
	config.Timeout = renewWithin / 2 // one call that hangs must leave time for another
	client, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	if err := rehearse(ctx, client.Leases(namespace), meta); err != nil {
		return nil, fmt.Errorf("cannot use the Lease %s: %w", lease.Name, err)
	}
	host, _ := os.Hostname() // only for people to read
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()[:8]}
	if lease.Address != "" {
		identity.Identity += addressSeparator + lease.Address
	}
	c := &Candidate{term: newTerm(renewWithin), log: log.With("lease", lease.Name), withdraw: func() {}}
	c.lock = &lock{
		Interface: &resourcelock.LeaseLock{LeaseMeta: meta, Client: client, LockConfig: identity},
		term:      c.term, log: c.log, warnings: rate.Sometimes{Interval: lease.Duration},
	}
	c.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: c.lock, LeaseDuration: lease.Duration, RenewDeadline: renewWithin, RetryPeriod: retryPeriod,
		// The lock sees the term begin and end before the elector does.
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) {},
			OnStoppedLeading: func() { c.term.end(errNotRenewed) },
		},
	})
	return c, err
}

// rehearse updates the Lease as a dry run. That finds a missing right or namespace, for which the elector would retry
// for ever.
func rehearse(ctx context.Context, leases coordinationclient.LeaseInterface, meta metav1.ObjectMeta) error {
	lease, err := leases.Get(ctx, meta.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease = &coordinationv1.Lease{ObjectMeta: meta} // an update creates it, and needs both rights for that
	} else if err != nil {
		return err
	}
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	// Another replica may have renewed or created the Lease meanwhile.
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	if isOutrun(err) || cause.Field == "metadata.resourceVersion" {
		return nil
	}
	return err
}

// Win waits until this replica leads, or ctx ends. The Lease is then renewed until [Candidate.Resign], whatever becomes
// of ctx.
func (c *Candidate) Win(ctx context.Context) error {
	c.log.Info("standing by", "identity", c.lock.Identity())
	var campaign context.Context
	// The lock logs in place of the elector, to which a lost race and a stop are errors.
	campaign, c.withdraw = context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	c.running.Go(func() { c.elector.Run(campaign) })
	select {
	case <-c.term.begun:
		c.log.Info("leading")
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RivalAddress returns the address of the replica that was last seen to lead. It is empty unless another replica leads.
func (c *Candidate) RivalAddress() string {
	holder := c.elector.GetLeader()
	if holder == c.lock.Identity() {
		return ""
	}
	_, address, _ := strings.Cut(holder, addressSeparator)
	return address
}

// Term ends when the Lease is lost or given up, and its cause says which.
func (c *Candidate) Term() context.Context { return c.term.ctx }

// Resign ends the campaign or the term. A standby takes over at once if release is set, and else when the Lease runs
// out.
func (c *Candidate) Resign(ctx context.Context, release bool) {
	c.term.end(errResigned)
	c.withdraw()
	c.running.Wait()
	if !c.lock.mayHold || !errors.Is(context.Cause(c.term.ctx), errResigned) {
		return
	}
	if !release {
		c.log.Warn("the Lease is left to run out, since a write may still land")
	} else if err := c.lock.release(context.WithoutCancel(ctx)); err != nil {
		c.log.Warn("cannot release the Lease, so it is left to run out", "error", err)
	}
}
