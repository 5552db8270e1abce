package gangs

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

func (h host) Layout(member *gang.Member) gang.Layout {
	record, state := h.Pods.Get(member.ID), h.stateOf(member.Job)
	described := gangspec.Member{Pod: record.Described(), Settings: record.Facts.Settings, IsDriver: member.Driver}
	if member.IsPlaceholder() {
		described.Settings = described.Settings.PlaceholderSettings(member.Role)
		described.IsPiece = member.Role == ""
	} else if job := translate.JobOf(h.Watch, record.Pod()); job != nil {
		described.JobSize = int(ptr.Deref(job.Spec.Completions, 0))
	}
	layout, ignored := state.spec.LayoutOf(described)
	if record.State != gang.Bound && !member.IsPlaceholder() {
		h.warn(state, record, ignored)
	}
	return layout
}

// warn gives each text one event in a gang.
func (h host) warn(state *gangState, record *pods.Record, ignored []string) {
	for _, text := range ignored {
		if !state.warned[text] {
			state.warned[text] = true
			h.Writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventNoEffect, text))
		}
	}
}

// workloadOf says what a pod that declares no minimum is a part of.
func (h host) workloadOf(record *pods.Record) (workload gangspec.Workload) {
	pod, jobKey := record.Pod(), record.Facts.JobKey
	owner, kueueGroup := translate.OwnerOf(pod), gangspec.KueueGroupOf(pod)
	switch job := h.ownJobOf(record); {
	case kueueGroup != "" && jobKey == translate.JobKey(pod.Namespace, translate.PodGroupKind, kueueGroup):
		workload.Size = gangspec.KueueTotalOf(pod)
		// The pods that ask for no topology are not in the gang.
		for _, other := range h.Watch.KueueGroupPods(pod.Namespace, kueueGroup) {
			if !gangspec.SettingsOf(other).Layout.IsKueues() && other.DeletionTimestamp == nil {
				workload.Size--
			}
		}
	case job != nil:
		workload.Size = podsAtOnce(job)
	case jobKey == translate.JobKey(pod.Namespace, translate.PodKind.Kind, pod.Name):
		workload.Size = 1
	case owner != nil:
		workload.HasLoneReplicas = owner.Kind == "ReplicaSet" || owner.Kind == "DaemonSet"
	}
	return workload
}

// ownJobOf returns the Job that owns a pod if that is the pod's whole job, and else nil.
func (h host) ownJobOf(record *pods.Record) *batchv1.Job {
	job := translate.JobOf(h.Watch, record.Pod())
	if job == nil || record.Facts.JobKey != translate.JobKey(job.Namespace, watch.JobKind.Kind, job.Name) {
		return nil
	}
	return job
}

func podsAtOnce(job *batchv1.Job) int {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	return int(min(parallelism, ptr.Deref(job.Spec.Completions, parallelism)))
}

// Subject returns what the status of a pod that waits speaks of. The limits are put to a gang as a whole.
func (g *Gangs) Subject(record *pods.Record) string {
	member := g.Manager.Member(record.Key)
	if member == nil {
		return "this pod"
	}
	var levels []string
	for _, scope := range member.Scopes() {
		switch {
		case scope.Required == "":
		case scope.Size > 0:
			levels = append(levels, fmt.Sprintf("in a part of %d within one %s", scope.Size, scope.Required))
		default:
			levels = append(levels, "within one "+scope.Required)
		}
	}
	where := strings.Join(levels, " and ")
	switch size := member.UnitSize(); {
	case size < 2 && where == "":
		return "this pod"
	case size < 2:
		return "this pod, which must be with the rest of its group " + where + ","
	case where == "":
		return fmt.Sprintf("this pod, in a gang of %d,", size)
	default:
		return fmt.Sprintf("this pod, in a gang of %d %s,", size, where)
	}
}
