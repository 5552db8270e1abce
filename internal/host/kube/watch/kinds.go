package watch

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// The kinds that are watched and are not only owners.
var (
	PodKind       = translate.PodKind
	NodeKind      = translate.NodeKind
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	BudgetKind    = schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}
	ClassKind     = schema.GroupKind{Group: schedulingv1.GroupName, Kind: "PriorityClass"}
	JobKind       = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}
)

// ownerResources are the workloads whose labels can name their pods' queue and job.
var ownerResources = map[schema.GroupKind]schema.GroupVersionResource{
	JobKind: batchv1.SchemeGroupVersion.WithResource("jobs"),

	{Group: batchv1.GroupName, Kind: "CronJob"}:    batchv1.SchemeGroupVersion.WithResource("cronjobs"),
	{Group: appsv1.GroupName, Kind: "ReplicaSet"}:  appsv1.SchemeGroupVersion.WithResource("replicasets"),
	{Group: appsv1.GroupName, Kind: "Deployment"}:  appsv1.SchemeGroupVersion.WithResource("deployments"),
	{Group: appsv1.GroupName, Kind: "StatefulSet"}: appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	{Group: appsv1.GroupName, Kind: "DaemonSet"}:   appsv1.SchemeGroupVersion.WithResource("daemonsets"),
}

// Resources has the resource of each kind that is watched.
var Resources = func() map[schema.GroupKind]schema.GroupVersionResource {
	resources := map[schema.GroupKind]schema.GroupVersionResource{
		PodKind:       v1.SchemeGroupVersion.WithResource("pods"),
		NodeKind:      v1.SchemeGroupVersion.WithResource("nodes"),
		NamespaceKind: v1.SchemeGroupVersion.WithResource("namespaces"),
		BudgetKind:    policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"),
		ClassKind:     schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"),
	}
	maps.Copy(resources, ownerResources)
	for _, api := range gangspec.APIs {
		resources[PodGroupKind(api)] = api.Resource()
	}
	return resources
}()

// PodGroupKind returns the kind of an API's pod groups.
func PodGroupKind(api gangspec.API) schema.GroupKind {
	return schema.GroupKind{Group: string(api), Kind: translate.PodGroupKind}
}

// Blank returns an object of the type that the watch keeps for a kind other than a pod group's.
func Blank(kind schema.GroupKind) metav1.Object {
	switch kind {
	case PodKind:
		return &v1.Pod{}
	case NodeKind:
		return &v1.Node{}
	case BudgetKind:
		return &policyv1.PodDisruptionBudget{}
	case JobKind:
		return &batchv1.Job{}
	}
	return &metav1.PartialObjectMetadata{}
}
