package kube

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
)

// deviceSync has nodes and pods counted anew when slices, classes or the policy's names for them change.
type deviceSync struct {
	*env
	cluster *clusterSync
	podSync *podSync

	// undivided is the resources that are to be counted in parts. That waits while a pod with devices is being bound,
	// since such a pod cannot be counted anew. A part counts as a whole device meanwhile.
	undivided []string
	awaited   *pods.Record
}

func (d *deviceSync) sync(now time.Time) {
	outdated := d.broker.TakeOutdated()
	if outdated.Capacity {
		d.undivided = slices.DeleteFunc(d.broker.Divisible(), d.names.Divided().Has)
	}
	if len(d.undivided) > 0 && !d.isBindingDevices() {
		for _, name := range d.undivided {
			d.names.Divide(name)
		}
		d.undivided = nil
		d.loop.SetPolicy(d.policy()) // its amounts are counted in parts too
		outdated = claims.Outdated{Nodes: slices.Sorted(maps.Keys(d.cluster.nodes)), Capacity: true, Pods: true}
	}
	for _, name := range outdated.Nodes {
		if d.cluster.nodes[name] != nil {
			d.cluster.describeNode(name)
		}
	}
	if outdated.Capacity {
		if err := d.engine.SetSharedCapacity(d.broker.SharedCapacity()); err != nil {
			d.log.Error("cannot count the devices that several nodes reach", "error", err)
		}
		d.loop.InvalidateDemand()
	}
	if outdated.Pods {
		d.recountAll(now)
	}
}

func (d *deviceSync) isBindingDevices() bool {
	isAwaited := func(record *pods.Record) bool {
		return record.State == gang.Binding && claims.MayHaveDevices(record.Pod())
	}
	if d.awaited != nil && d.pods.Has(d.awaited) && isAwaited(d.awaited) {
		return true
	}
	d.awaited = nil
	for record := range d.pods.All() {
		if isAwaited(record) {
			d.awaited = record
			break
		}
	}
	return d.awaited != nil
}

func (d *deviceSync) recountAll(now time.Time) {
	d.podSync.counting++
	clear(d.podSync.requests)
	var keys []string
	var buffer v1.Pod
	for record := range d.pods.All() {
		if claims.MayHaveDevices(record.DescribedIn(&buffer)) {
			record.EditFacts().Generation = 0 // so that its request is read again
			keys = append(keys, record.Key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		d.recount(key, now)
	}
}

// recount reads a pod or a placeholder again, unless it has gone.
func (d *deviceSync) recount(key string, now time.Time) {
	switch record := d.pods.Get(key); {
	case record == nil:
	case record.Placeholder != nil:
		d.gangs.RecountPlaceholder(record, now)
	default:
		d.podSync.sync(key, now)
	}
}
