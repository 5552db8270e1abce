package gangspec

import (
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/resource"
)

// The kinds of owner of which allot reads some of the spec.
var (
	SparkApplicationKind = schema.GroupKind{Group: "sparkoperator.k8s.io", Kind: "SparkApplication"}
	JobSetKind           = schema.GroupKind{Group: "jobset.x-k8s.io", Kind: "JobSet"}
	LeaderWorkerSetKind  = schema.GroupKind{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}
	MPIJobKind           = schema.GroupKind{Group: "kubeflow.org", Kind: "MPIJob"}
)

// ReadsSpecOf reports whether allot reads some of the spec of a kind of owner.
func ReadsSpecOf(kind schema.GroupKind) bool {
	return slices.Contains([]schema.GroupKind{SparkApplicationKind, JobSetKind, LeaderWorkerSetKind, MPIJobKind}, kind)
}

// TrimOwner drops all of such an owner but its metadata and what is read of its spec.
func TrimOwner(owner *unstructured.Unstructured) {
	var kept any = readSpec[stagesSpec](owner)
	if owner.GroupVersionKind().GroupKind() == SparkApplicationKind {
		kept = readSparkSpec(owner)
	}
	var spec any
	text, _ := json.Marshal(kept) // plain data
	_ = json.Unmarshal(text, &spec)
	owner.Object["spec"] = spec
	delete(owner.Object, "status")
}

// readSpec leaves out the fields that it cannot read.
func readSpec[Spec any](owner *unstructured.Unstructured) (spec Spec) {
	text, _ := json.Marshal(owner.Object["spec"]) // it has come from JSON
	_ = json.Unmarshal(text, &spec)
	return spec
}

// stagesSpec has the fields by which the owners make some pods only once others run.
type stagesSpec struct {
	// StartupPolicy is a word in a LeaderWorkerSet, and an object in a JobSet.
	StartupPolicy  any `json:"startupPolicy"`
	ReplicatedJobs []struct {
		DependsOn []struct{} `json:"dependsOn"`
	} `json:"replicatedJobs"`
	LauncherCreationPolicy string `json:"launcherCreationPolicy"`
}

// HasStages reports whether an owner, which may be nil, makes some of its pods only once others run or have ended.
func HasStages(owner metav1.Object) bool {
	object, hasSpec := owner.(*unstructured.Unstructured)
	if !hasSpec {
		return false
	}
	spec := readSpec[stagesSpec](object)
	for _, job := range spec.ReplicatedJobs {
		if len(job.DependsOn) > 0 {
			return true
		}
	}
	order, _ := spec.StartupPolicy.(map[string]any)
	return order["startupPolicyOrder"] == "InOrder" || spec.StartupPolicy == "LeaderReady" ||
		spec.LauncherCreationPolicy == "WaitForWorkersReady"
}

const (
	// JobSetSizeKey is a label with the number of Jobs that a pod's JobSet has in the end.
	JobSetSizeKey = "jobset.sigs.k8s.io/global-replicas"
	// With exclusiveTopologyKey, a Job's other pods are refused until its first is bound, unless it has the other key.
	exclusiveTopologyKey = "alpha.jobset.sigs.k8s.io/exclusive-topology"
	nodeSelectorModeKey  = "alpha.jobset.sigs.k8s.io/node-selector"

	leaderSetKey      = "leaderworkerset.sigs.k8s.io/name"
	leaderGroupKeyKey = "leaderworkerset.sigs.k8s.io/group-key"
	// With leaderTopologyKey, a group's workers are made once its leader is bound.
	leaderTopologyKey = "leaderworkerset.sigs.k8s.io/exclusive-topology"
)

// HasExclusiveTopology reports whether a pod, or its owner, has the first pod of a Job or group choose the domain.
func HasExclusiveTopology(object metav1.Object) bool {
	return firstValue(object, exclusiveTopologyKey, leaderTopologyKey) != "" &&
		firstValue(object, nodeSelectorModeKey) == ""
}

// IsLeader reports whether a pod leads a group of a LeaderWorkerSet.
func IsLeader(pod metav1.Object) bool { return firstValue(pod, leaderWorkerKey) == "0" }

// LeaderGroupOf returns the name of a pod's LeaderWorkerSet and that of its group, which is empty for any other pod.
func LeaderGroupOf(pod metav1.Object) (set, group string) {
	labels := pod.GetLabels()
	if set = labels[leaderSetKey]; set != "" && labels[leaderGroupKey] != "" {
		return set, set + "-" + labels[leaderGroupKey]
	}
	return set, labels[leaderGroupKeyKey]
}

// WithTotalLike returns the declaration with a total. If it has none, all of its members are taken to be like a pod.
func (d *Declaration) WithTotalLike(pod *v1.Pod) *Declaration {
	if len(d.Total) > 0 {
		return d
	}
	with := *d
	with.Total = v1.ResourceList{}
	for name, amount := range requestsOf(pod) {
		with.Total[name] = quantityOf(name, min(amount*int64(d.Minimum), resource.MaxAmount))
	}
	return &with
}
