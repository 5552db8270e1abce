package kube

import (
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// needsOf returns what a declared gang needs beyond the pods that have succeeded, since those are never made again.
//
// They are the ones that share an owner with its live pods, which keeps an earlier run under the same job name out of it.
func (s *Scheduler) needsOf(g *gangRecord, r roll) *gangspec.Needs {
	needs, counted := g.declaration.Needs(), map[types.UID]bool{}
	for _, records := range [][]*podRecord{r.placed, r.unplaced} {
		for _, record := range records {
			reference := ownerOf(record.pod)
			if reference == nil || counted[reference.UID] {
				continue
			}
			counted[reference.UID] = true
			// A Job's count outlasts its pods, and those are all of one role.
			if job := s.watch.jobOf(record.pod); job != nil {
				for range min(int(job.Status.Succeeded), g.declaration.Minimum) {
					needs.Fill(record.facts.marks.Role)
				}
				continue
			}
			for _, pod := range indexed[metav1.Object](s.watch.succeeded, ownerIndex, string(reference.UID)) {
				if id, _ := s.watch.identify(pod); id.jobKey == record.facts.jobKey && id.marks.InGang() {
					needs.Fill(id.marks.Role)
				}
			}
		}
	}
	return needs
}

// jobOf returns the Job that owns a pod, or nil.
func (w *watch) jobOf(pod metav1.Object) (job *batchv1.Job) {
	if reference := ownerOf(pod); reference != nil {
		owner, _ := w.owner(pod.GetNamespace(), reference)
		job, _ = owner.(*batchv1.Job)
	}
	return job
}

// soleJobOf returns the Job that a gang consists of, if it does, and how many pods that has at a time.
func (w *watch) soleJobOf(g *gangRecord) (name string, mostPods int, known bool) {
	for _, record := range g.pods {
		if job := w.jobOf(record.pod); job != nil && record.facts.jobKey == jobKey(job.Namespace, "Job", job.Name) {
			parallelism := ptr.Deref(job.Spec.Parallelism, 1)
			return job.Name, int(min(parallelism, ptr.Deref(job.Spec.Completions, parallelism))), true
		}
		break
	}
	return "", 0, false
}

func (w *watch) jobChanged(key string, before, after metav1.Object) {
	w.ownerChanged(key, before, after)
	was, _ := before.(*batchv1.Job)
	is, _ := after.(*batchv1.Job)
	if was == nil || was.UID != is.UID || was.Status.Failed != is.Status.Failed || was.Generation != is.Generation {
		w.mailbox.putJob(key)
	}
	if was != nil && (was.Status.Succeeded != is.Status.Succeeded || was.Generation != is.Generation) {
		w.mailbox.putSuccess()
	}
}

func (w *watch) successChanged(_ string, before, after metav1.Object) {
	if before == nil && after != nil {
		w.mailbox.putSuccess()
	}
}
