package write

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// One pod whose status cannot be written must not hold up the cluster.
const (
	maxWithdrawalTries = 4
	withdrawalTimeout  = 2 * time.Second
)

// withdrawals keeps an autoscaler from ever seeing more scale-up requests than the limits admit. No request is written
// while another request is being withdrawn, and bindings wait until a pod that has lost its quota has lost its request.
type withdrawals struct {
	underWay, putOff map[string]bool // by key
	// resume has a request written that was put off.
	resume func(key string)
	// done is closed when the withdrawals that bindings wait for have ended. It is nil if there are none.
	done chan struct{}
}

// begin also holds the bindings from now on, unless the pod is nominated, and so keeps its quota.
func (w *withdrawals) begin(key string, replacement translate.Status) {
	w.underWay[key] = true
	if replacement.Node == "" && w.done == nil {
		w.done = make(chan struct{})
	}
}

func (w *withdrawals) end(key string) {
	delete(w.underWay, key)
	if len(w.underWay) > 0 {
		return
	}
	if w.done != nil {
		close(w.done)
		w.done = nil
	}
	if len(w.putOff) > 0 {
		for _, key := range slices.Sorted(maps.Keys(w.putOff)) {
			w.resume(key)
		}
		clear(w.putOff)
	}
}
