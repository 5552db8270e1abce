package kube

import (
	"context"
	"maps"
	"slices"
	"time"
)

// An autoscaler must never see more marks than the limits admit. So no mark is written while another is being withdrawn,
// and bindings wait until a pod that has lost its quota has lost its mark too.
const (
	// One pod whose status cannot be written must not hold up the cluster.
	mostWithdrawalTries = 4
	withdrawalPatience  = 2 * time.Second
)

// withdrawals is guarded by the reporter's lock.
type withdrawals struct {
	withdrawing, putOffMarks map[string]struct{} // by key
	// displacing is closed when the withdrawals that bindings wait for are done. It is nil if there are none.
	displacing chan struct{}
}

func newWithdrawals() withdrawals {
	return withdrawals{withdrawing: map[string]struct{}{}, putOffMarks: map[string]struct{}{}}
}

// beginWithdrawal also holds the bindings from now on, unless the pod is nominated, and so keeps its quota.
func (r *reporter) beginWithdrawal(key string, replacement notice) {
	r.withdrawing[key] = struct{}{}
	if replacement.node == "" && r.displacing == nil {
		r.displacing = make(chan struct{})
	}
}

func (r *reporter) endWithdrawal(key string) {
	if delete(r.withdrawing, key); len(r.withdrawing) > 0 {
		return
	}
	if r.displacing != nil {
		close(r.displacing)
		r.displacing = nil
	}
	if len(r.putOffMarks) > 0 {
		for _, key := range slices.Sorted(maps.Keys(r.putOffMarks)) {
			r.demand.Add(key)
		}
		clear(r.putOffMarks)
	}
}

// putOff reports whether a new mark has to wait, and if so has it written later.
func (r *reporter) putOff(key string) bool {
	if len(r.withdrawing) > 0 {
		r.putOffMarks[key] = struct{}{}
	}
	return len(r.withdrawing) > 0
}

func (r *reporter) withdrawalFailed(key string, retries int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if retries+1 >= mostWithdrawalTries {
		r.endWithdrawal(key)
	}
}

func (r *reporter) awaitWithdrawals(ctx context.Context) {
	r.mu.Lock()
	done := r.displacing
	r.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-time.After(withdrawalPatience):
	case <-ctx.Done():
	}
}
