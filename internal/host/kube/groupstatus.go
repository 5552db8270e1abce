package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// groupReport is what allot has last said of a pod group.
type groupReport struct {
	uid     types.UID
	status  gangspec.Status
	ignored string
}

// reportOnGroups keeps the status of pod groups in the background.
func (s *Scheduler) reportOnGroups(ctx context.Context, background *sync.WaitGroup) {
	reports := map[groupKey]*groupReport{} // the one worker's
	serveLine(ctx, background, s.watch.groups.changed, 1, func(key groupKey) error {
		group, _ := s.watch.podGroup(key.namespace, key.GroupName)
		if group == nil {
			delete(reports, key)
			return nil
		}
		if reports[key] == nil || reports[key].uid != group.GetUID() {
			reports[key] = &groupReport{uid: group.GetUID()}
		}
		err := withTimeout(ctx, func(ctx context.Context) error { return s.reportOnGroup(ctx, key, group, reports[key]) })
		if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			s.log.Warn("cannot write a pod group's status", "group", key.namespace+"/"+key.Name, "api", key.API, "error", err)
		}
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
}

func (s *Scheduler) reportOnGroup(ctx context.Context, key groupKey, group *gangspec.PodGroup, report *groupReport) error {
	census, ours := s.censusOf(key)
	shown := shownStatus(group)
	// A group without pods may be another scheduler's. It is only helped out of Pending, so that its pods are made.
	awaitsPods := key.API == gangspec.Volcano && (shown.Phase == "" || shown.Phase == "Pending")
	if !ours && (census.Live > 0 || report.status.Phase == "" && !awaitsPods) {
		report.status = gangspec.Status{}
		return nil
	}
	if !ours && report.status.Phase == "" {
		if isTheirs, err := s.isLeftToVolcano(ctx, group); isTheirs || err != nil {
			return err
		}
	}
	if ignored := strings.Join(group.Ignored(), ", "); ours && ignored != report.ignored {
		if report.ignored = ignored; ignored != "" {
			event := newEvent(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.namespace, Name: key.Name, UID: group.GetUID()}},
				v1.EventTypeWarning, keys.EventNoEffect, "Under allot, these fields of the spec have no effect: "+ignored)
			event.InvolvedObject.APIVersion, event.InvolvedObject.Kind = group.GetAPIVersion(), group.GetKind()
			post(s.events.routine, event)
		}
	}
	// It says each thing once, and so never quarrels with the API's own controller.
	status := group.StatusWith(census)
	if status == report.status && !awaitsPods {
		return nil
	} else if status != shown {
		if err := s.writeGroupStatus(ctx, group, status); err != nil {
			return err
		}
	}
	report.status = status
	return nil
}

// isLeftToVolcano reports whether a group without pods is for Volcano to admit. To help it out of Pending would take it
// past Volcano's own queues.
func (s *Scheduler) isLeftToVolcano(ctx context.Context, group *gangspec.PodGroup) (bool, error) {
	routedTo := s.watch.namespace(group.GetNamespace()).GetLabels()[keys.RoutingLabel]
	if slices.Contains(s.config.SchedulerNames, "volcano") || slices.Contains(s.config.SchedulerNames, routedTo) {
		return false, nil
	}
	// Volcano itself cannot run without its Queue API, which allot has no use for.
	var served metav1.APIResourceList
	err := s.client.Discovery().RESTClient().Get().AbsPath("/apis", group.GetAPIVersion()).Do(ctx).Into(&served)
	return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "queues" }), err
}

// censusOf also reports whether any live pod of a group is allot's.
func (s *Scheduler) censusOf(key groupKey) (c gangspec.PodCounts, ours bool) {
	c.Succeeded = len(indexed[metav1.Object](s.watch.succeeded, groupIndex, key.index()))
	for _, pod := range indexed[*v1.Pod](s.watch.pods, groupIndex, key.index()) {
		if c.Live, ours = c.Live+1, ours || s.owns(pod); pod.Spec.NodeName != "" {
			c.Bound++
		}
		if pod.Status.Phase == v1.PodRunning {
			c.Running++
		}
	}
	return c, ours
}

func shownStatus(group *gangspec.PodGroup) gangspec.Status {
	phase, _, _ := unstructured.NestedString(group.Object, "status", "phase")
	running, _, _ := unstructured.NestedInt64(group.Object, "status", "running")
	succeeded, _, _ := unstructured.NestedInt64(group.Object, "status", "succeeded")
	return gangspec.Status{Phase: phase, Running: int(running), Succeeded: int(succeeded)}
}

func (s *Scheduler) writeGroupStatus(ctx context.Context, group *gangspec.PodGroup, status gangspec.Status) error {
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	groups := s.watch.groups.client.Resource(group.API.Resource()).Namespace(group.GetNamespace())
	// Some releases define the kind without the subresource.
	if _, err = groups.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status"); apierrors.IsNotFound(err) {
		_, err = groups.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
