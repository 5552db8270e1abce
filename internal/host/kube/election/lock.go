package election

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// lock tells a term what becomes of the Lease. The elector alone would lead on for its whole deadline after it had seen
// another holder, or after the process had been frozen.
type lock struct {
	resourcelock.Interface
	term     *term
	log      *slog.Logger
	warnings rate.Sometimes
	// mayHold is set by a write that has failed too, since it may have landed.
	mayHold bool
}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && l.term.hasBegun() && record.HolderIdentity != l.Identity() {
		l.term.end(fmt.Errorf("its holder is now %q", record.HolderIdentity))
	} else if err != nil && !apierrors.IsNotFound(err) {
		l.warn(err)
	}
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.hold(func() error { return l.Interface.Create(ctx, record) })
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.hold(func() error { return l.Interface.Update(ctx, record) })
}

// hold counts from before the write, since no standby can have seen it sooner.
func (l *lock) hold(write func() error) error {
	if err := context.Cause(l.term.ctx); err != nil {
		return err
	}
	sent := time.Now()
	err := write()
	if isOutrun(err) {
		return err
	}
	l.mayHold = true
	if err == nil {
		l.term.renew(sent)
	} else {
		l.warn(err)
	}
	return err
}

// isOutrun reports whether another replica has renewed or created the Lease first.
func isOutrun(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// warn leaves out the call that is cut short when the term ends.
func (l *lock) warn(err error) {
	if l.term.ctx.Err() == nil {
		l.warnings.Do(func() { l.log.Warn("cannot read or write the Lease", "error", err) })
	}
}

// release frees the Lease, if it is still this replica's. A renewal that was cut short may land meanwhile.
func (l *lock) release(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.Interface.Get(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		record.HolderIdentity, record.RenewTime = "", metav1.Now()
		err = l.Interface.Update(ctx, *record)
		if err == nil {
			l.log.Info("the Lease is released")
		}
		return err
	})
}
