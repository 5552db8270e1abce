package kube

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// watchableClaims says which of the resources of volumes and devices the cluster serves, and allot may watch.
func watchableClaims(ctx context.Context, clients client.Clients, log *slog.Logger) claims.Config {
	mayWatch := func(resources []schema.GroupVersionResource, otherwise string) bool {
		for _, watched := range resources {
			err := clients.TryListing(ctx, watched)
			if apierrors.IsNotFound(err) {
				return false
			}
			if apierrors.IsForbidden(err) || clients.IsDenied(ctx, "watch", watched) {
				log.Warn("allot may not list and watch a resource, so "+otherwise, "resource", watched.Resource)
				return false
			}
		}
		return true
	}
	config := claims.Config{Client: clients.Typed}
	config.Volumes = mayWatch(claims.Volumes, "it accepts no pod with a persistent volume")
	config.Devices = mayWatch(claims.Devices, "it accepts no pod with a resource claim")
	config.DeviceTaints = config.Devices && mayWatch(claims.DeviceTaints, "it ignores the rules that taint devices")
	config.ExtendedResources = config.Devices && mayMakeClaims(ctx, clients, log)
	return config
}

func mayMakeClaims(ctx context.Context, clients client.Clients, log *slog.Logger) bool {
	claims := resourcev1.SchemeGroupVersion.WithResource("resourceclaims")
	if clients.IsDenied(ctx, "create", claims) || clients.IsDenied(ctx, "delete", claims) {
		log.Warn("allot may not create and delete resource claims, so only device plugins serve extended resources",
			"resource", claims.Resource)
		return false
	}
	return true
}

// prepare binds the volumes and allocates the devices of a single pod, or of a gang's minimum. No pod of the unit is
// bound before all are prepared, since that may take minutes and may fail.
func (b *binder) prepare(ctx context.Context, unit []*attempt) {
	steps, untilFailure := errgroup.WithContext(ctx)
	var assumed []claims.Assumed
	for _, a := range unit {
		a.start.IsPreparing = true
		if a.record.Claims != nil {
			assumed = append(assumed, a.record.Claims.HandOver(untilFailure))
			a.undo = assumed[len(assumed)-1].Undo
		}
	}
	b.preparations.Go(func() {
		slow := time.AfterFunc(write.SlowBinding, func() { b.post(func() { b.showPreparing(unit) }) })
		for _, one := range assumed {
			steps.Go(one.Prepare)
		}
		err := steps.Wait()
		slow.Stop()
		if err != nil {
			for _, one := range assumed {
				one.Undo()
			}
		}
		b.post(func() { b.endPreparation(unit, err) })
	})
}

// stillPreparing returns the attempts whose pods have not gone, or been preempted, meanwhile.
func (b *binder) stillPreparing(unit []*attempt) []*attempt {
	return slices.DeleteFunc(slices.Clone(unit), func(a *attempt) bool {
		return !b.isCurrent(a) || !a.start.IsPreparing
	})
}

// showPreparing also withdraws any scale-up request, and shows an autoscaler that the node's resources are taken.
func (b *binder) showPreparing(unit []*attempt) {
	for _, a := range b.stillPreparing(unit) {
		node := a.start.Node
		message := "allot binds this pod to " + node + " once the volumes and devices that it waits for are ready"
		b.pods.SetStatus(a.record, translate.Status{Reason: keys.ReasonPreparing, Message: message, Node: node})
	}
}

func (b *binder) endPreparation(unit []*attempt, err error) {
	left := b.stillPreparing(unit)
	if err == nil && len(left) < len(unit) {
		err = errors.New("one of its pods has gone")
	}
	for _, a := range left {
		a.start.IsPreparing = false
		isMinMember := b.memberOf(a).IsMinMember()
		switch {
		case err == nil:
			if isMinMember {
				a.undo = nil // a refused binding is tried again
			}
			b.pods.ForgetStatus(a.record)
			b.queue.add(a)
		case isMinMember:
			b.log.Warn("a gang's volumes or devices could not be prepared", "pod", a.record.Key, "error", err)
			cause := "its volumes or devices could not be prepared: " + err.Error()
			b.gangs.Manager.Abort(a.record.Key, cause, b.now())
			a.record.SetState(gang.HeldBack, "")
			b.watch.RequeuePod(a.record.Key) // changes to the pod were put off during its preparation
		default:
			b.refuse(a, "its volumes or devices could not be prepared", err)
		}
	}
}
