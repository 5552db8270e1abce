package gangspec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// What operators write on their pods.
const (
	jobSetRoleKey  = "jobset.sigs.k8s.io/replicatedjob-name"
	jobSetIndexKey = "jobset.sigs.k8s.io/job-index"
	// A LeaderWorkerSet has several groups, each of one leader and some workers.
	leaderGroupKey  = "leaderworkerset.sigs.k8s.io/group-index"
	leaderWorkerKey = "leaderworkerset.sigs.k8s.io/worker-index"
	leaderSizeKey   = "leaderworkerset.sigs.k8s.io/size"
)

// podSetKeys tell the pods of one template from the rest of their workload, the best first.
var podSetKeys = []string{
	kueuePrefix + "podset", "training.kubeflow.org/replica-type", jobSetRoleKey, "ray.io/group", "spark-role",
	kueuePrefix + "role-hash",
}

// indexKeys have a pod's index in its pod set, the best first.
var indexKeys = []string{
	leaderWorkerKey, "training.kubeflow.org/replica-index", "volcano.sh/task-index",
	batchv1.JobCompletionIndexAnnotation, appsv1.PodIndexLabel, kueuePrefix + "pod-group-pod-index",
}

func isRankKey(key string) bool {
	return key == jobSetIndexKey || key == leaderSizeKey || key == leaderGroupKey ||
		slices.Contains(indexKeys, key) || slices.Contains(podSetKeys, key)
}

// firstValue returns the value of the first of some keys that an object has as an annotation or a label.
func firstValue(object metav1.Object, names ...string) string {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	for _, key := range names {
		if value := strings.TrimSpace(cmp.Or(annotations[key], labels[key])); value != "" {
			return value
		}
	}
	return ""
}

func indexIn(object metav1.Object, names ...string) (index int, isValid bool) {
	parsed, err := strconv.ParseInt(firstValue(object, names...), 10, 32)
	return int(parsed), err == nil && parsed >= 0
}

// replicaOf is empty unless a pod's workload has several copies that have nothing to do with each other.
func replicaOf(pod metav1.Object) string { return firstValue(pod, leaderGroupKey) }

// podSet names the pods that are alike in their workload, and are numbered together.
func (m Member) podSet(d *Declaration) string {
	role := m.Settings.Role
	// A placeholder knows no more than its role.
	if slices.ContainsFunc(d.Roles, func(r Role) bool { return r.Name == role && r.Shape != nil }) {
		return role
	}
	set := firstValue(m.Pod, podSetKeys...)
	owner := metav1.GetControllerOfNoCopy(m.Pod)
	isNumberedByOwner := owner != nil && (owner.Kind == "Job" || owner.Kind == "StatefulSet")
	if set == "" && isNumberedByOwner && replicaOf(m.Pod) == "" {
		set = owner.Name
	}
	return role + "/" + set
}

// rank returns the pod's index or, if it has none, what its binding has recorded.
func (m Member) rank(parts []gang.Scope) (rank int, isKnown bool) {
	terms := m.Settings.Layout
	named := []string{firstValue(m.Pod, kueueIndexLabelKey), terms.kai.indexLabel}
	rank, isKnown = indexIn(m.Pod, slices.Concat(named, indexKeys)...)
	job, isInJobSet := indexIn(m.Pod, jobSetIndexKey)
	switch {
	case isKnown && isInJobSet && firstValue(m.Pod, named...) == "":
		return job*m.JobSize + rank, m.JobSize > 0
	case isKnown:
		return max(rank-m.firstIndex(parts), 0), true
	case m.Pod.Spec.NodeName != "":
		return indexIn(m.Pod, keys.GangRankAnnotation)
	}
	return 0, false
}

// firstIndex returns the index with which the parts begin. A leader whose workers come out even is one too many for its
// part, as in a LeaderWorkerSet's own subgroups.
func (m Member) firstIndex(parts []gang.Scope) int {
	if offset, isSet := indexIn(m.Pod, kueuePrefix+"pod-index-offset"); isSet {
		return offset
	}
	if size, isSet := indexIn(m.Pod, leaderSizeKey); isSet && len(parts) > 0 && size%parts[0].Size == 1 {
		return 1
	}
	return 0
}
