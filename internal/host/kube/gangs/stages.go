package gangs

import (
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Stage knows the operators that make some pods only once others have started: JobSet, and so Kubeflow Trainer, with
// dependsOn, an order or an exclusive topology; LeaderWorkerSet; and the MPI operator.
func (h host) Stage(members []*gang.Member) (rest gang.Total, isStage bool) {
	present := total{pods: h.Pods}.podsOf(members)
	first, spec := present[0], h.stateOf(members[0].Job).spec
	ownerOf := func(kind schema.GroupKind) metav1.Object { return translate.OwnerOfKind(h.Watch, first, kind) }
	jobSet, leaderSet := ownerOf(gangspec.JobSetKind), ownerOf(gangspec.LeaderWorkerSetKind)
	isLoneLeader := gangspec.IsLeader(first) && len(present) == 1
	switch {
	case gangspec.HasExclusiveTopology(first) && (isLoneLeader || leaderSet == nil),
		isLoneLeader && gangspec.HasStages(leaderSet):
		return total{spec.WithTotalLike(first), h.Pods}, true
	case gangspec.HasStages(jobSet):
		return nil, h.isStageOfJobs(jobSet, present)
	}
	// An MPIJob that waits for its workers has every member but the launcher.
	return nil, gangspec.HasStages(ownerOf(gangspec.MPIJobKind)) && len(present) == spec.Minimum-1
}

// isStageOfJobs reports whether the Jobs that a JobSet runs now have all their pods, and it has other Jobs besides.
func (h host) isStageOfJobs(jobSet metav1.Object, present []*v1.Pod) bool {
	podsOf := map[types.UID]int{}
	for _, other := range present {
		if its := translate.OwnerOf(other); its != nil {
			podsOf[its.UID]++
		}
	}
	active := 0
	for _, sibling := range h.Watch.OwnedJobs(jobSet.GetUID()) {
		switch wanted := podsWanted(sibling); {
		case wanted == 0:
		case podsOf[sibling.UID] < wanted:
			return false
		default:
			active++
		}
	}
	all, err := strconv.Atoi(present[0].Labels[gangspec.JobSetSizeKey])
	return err != nil || active < all
}

// podsWanted returns how many pods a Job is to have now.
func podsWanted(job *batchv1.Job) int {
	switch completions := job.Spec.Completions; {
	case ptr.Deref(job.Spec.Suspend, false), completions == nil && job.Status.Succeeded > 0:
		return 0
	case completions != nil:
		return min(podsAtOnce(job), max(int(*completions-job.Status.Succeeded), 0))
	}
	return podsAtOnce(job)
}
