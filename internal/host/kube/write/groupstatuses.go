package write

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// groupStatuses keeps the status of pod groups.
type groupStatuses struct {
	config    *Config
	events    *events
	reports   map[watch.GroupKey]*groupReport // only the one worker uses them
	preempted preemptedGroups
}

// groupReport is what allot has last said of a pod group.
type groupReport struct {
	uid     types.UID
	status  gangspec.Status
	ignored string
}

func (w *groupStatuses) start(ctx context.Context, background *sync.WaitGroup) {
	queue := client.NewQueue[watch.GroupKey]()
	w.config.Watch.FollowGroups(queue.Add)
	w.config.Watch.FollowPods(func(_ string, pod *v1.Pod) {
		key := watch.GroupKeyOf(pod)
		isVictim := w.preempted.note(key, pod)
		if isVictim {
			queue.Add(key)
		}
	})
	queue.Serve(ctx, background, 1, func(key watch.GroupKey) error {
		group, _ := w.config.Watch.PodGroup(key.Namespace, key.GroupName)
		if group == nil {
			delete(w.reports, key)
			w.preempted.Delete(key)
			return nil
		}
		if w.reports[key] == nil || w.reports[key].uid != group.GetUID() {
			w.reports[key] = &groupReport{uid: group.GetUID()}
		}
		err := client.WithTimeout(ctx, func(ctx context.Context) error { return w.report(ctx, key, group) })
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && ctx.Err() == nil {
			log := w.config.Log.With("group", translate.Key(group), "api", key.API)
			log.Warn("cannot write a pod group's status", "error", err)
		}
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
}

func (w *groupStatuses) report(ctx context.Context, key watch.GroupKey, group *gangspec.PodGroup) error {
	if key.API == gangspec.Native {
		return w.reportConditions(ctx, key, group)
	}
	report := w.reports[key]
	counts, isOurs := w.count(key)
	shown := shownStatus(group)
	// A group without pods may be another scheduler's. It is only helped out of Pending, so that its pods are made.
	awaitsPods := key.API == gangspec.Volcano && (shown.Phase == "" || shown.Phase == "Pending")
	if !isOurs && (counts.Live > 0 || report.status.Phase == "" && !awaitsPods) {
		report.status = gangspec.Status{}
		return nil
	}
	if !isOurs && report.status.Phase == "" {
		isTheirs, err := w.isLeftToVolcano(ctx, group)
		if isTheirs || err != nil {
			return err
		}
	}
	if isOurs {
		w.warnOfIgnored(group, nil, report)
	}
	// allot says each thing once, and so never quarrels with the API's own controller.
	status := group.StatusWith(counts)
	if status != shown && (status != report.status || awaitsPods) {
		if err := w.write(ctx, group, status); err != nil {
			return err
		}
	}
	report.status = status
	return nil
}

func (w *groupStatuses) warnOfIgnored(group *gangspec.PodGroup, live []*v1.Pod, report *groupReport) {
	ignored := strings.Join(group.Ignored(live), ", ")
	if ignored != report.ignored && ignored != "" {
		about := v1.ObjectReference{
			APIVersion: group.GetAPIVersion(), Kind: group.GetKind(),
			Namespace: group.GetNamespace(), Name: group.GetName(), UID: group.GetUID(),
		}
		message := "Under allot, these fields of the spec have no effect: " + ignored
		w.events.Event(NewEvent(about, v1.EventTypeWarning, keys.EventNoEffect, message))
	}
	report.ignored = ignored
}

// isLeftToVolcano reports whether a group without pods is for Volcano to admit. To help it out of Pending would take it
// past Volcano's own queues.
func (w *groupStatuses) isLeftToVolcano(ctx context.Context, group *gangspec.PodGroup) (bool, error) {
	routedTo := w.config.Watch.Namespace(group.GetNamespace()).GetLabels()[keys.RoutingLabel]
	if slices.Contains(w.config.Schedulers, "volcano") || slices.Contains(w.config.Schedulers, routedTo) {
		return false, nil
	}
	// Volcano itself cannot run without its Queue API, which allot has no use for.
	var served metav1.APIResourceList
	request := w.config.Clients.Typed.Discovery().RESTClient().Get().AbsPath("/apis", group.GetAPIVersion())
	err := request.Do(ctx).Into(&served)
	return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "queues" }), err
}

// count also reports whether any live pod of a group is allot's.
func (w *groupStatuses) count(key watch.GroupKey) (counts gangspec.PodCounts, isOurs bool) {
	live, succeeded := w.config.Watch.GroupPods(key)
	counts = gangspec.PodCounts{Live: len(live), Succeeded: succeeded}
	for _, pod := range live {
		if pod.Spec.NodeName != "" {
			counts.Bound++
		}
		if pod.Status.Phase == v1.PodRunning {
			counts.Running++
		}
	}
	return counts, slices.ContainsFunc(live, w.config.Schedulers.Owns)
}

func shownStatus(group *gangspec.PodGroup) gangspec.Status {
	phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
	running, _, _ := unstructured.NestedInt64(group.Object, "status", "running")
	succeeded, _, _ := unstructured.NestedInt64(group.Object, "status", "succeeded")
	return gangspec.Status{Phase: phase, Running: int(running), Succeeded: int(succeeded)}
}

func (w *groupStatuses) write(ctx context.Context, group *gangspec.PodGroup, status gangspec.Status) error {
	patch, _ := json.Marshal(object{"status": status}) // plain data
	groups := w.config.Clients.Dynamic.Resource(group.API.Resource()).Namespace(group.GetNamespace())
	_, err := groups.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	// Some releases define the kind without the subresource.
	if apierrors.IsNotFound(err) {
		_, err = groups.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
