package gangspec

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/gang"
)

// nativeVersions has the versions of Kubernetes's own PodGroup, the best first. The last is that of 1.36.
var nativeVersions = []string{"v1beta1", "v1alpha3", "v1alpha2"}

// nativeGroupOf finds no group on a pod of which only the metadata is known.
func nativeGroupOf(object metav1.Object) GroupName {
	pod, isPod := object.(*v1.Pod)
	if !isPod || pod.Spec.SchedulingGroup == nil || ptr.Deref(pod.Spec.SchedulingGroup.PodGroupName, "") == "" {
		return GroupName{}
	}
	return GroupName{Native, *pod.Spec.SchedulingGroup.PodGroupName}
}

func (g *PodGroup) field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(g.Object, append([]string{"spec"}, path...)...)
	return value
}

// IsBasic reports whether the group is one of Kubernetes's own that is no gang. The group may be nil.
func (g *PodGroup) IsBasic() bool {
	return g != nil && g.API == Native && g.field("schedulingPolicy", "gang") == nil
}

// AsksNothing reports whether the group leaves its pods as they would be without it. The group may be nil.
func (g *PodGroup) AsksNothing() bool {
	if !g.IsBasic() {
		return false
	}
	topology, _ := g.field("schedulingConstraints", "topology").([]any)
	return len(topology) == 0 && !g.IsDisruptedWhole() && !SettingsOf(g).InGang()
}

// IsDisruptedWhole reports whether one of Kubernetes's own groups must be preempted as a whole. The mode is a string in
// 1.36, and an object later.
func (g *PodGroup) IsDisruptedWhole() bool {
	return g.field("disruptionMode") == "PodGroup" || g.field("disruptionMode", "all") != nil
}

// MinCount returns how many pods of one of Kubernetes's own groups must be bound for it to count as scheduled.
func (g *PodGroup) MinCount() int {
	var spec nativeSpec
	_ = g.decodeSpec(&spec) // its pods say what is wrong
	return max(spec.SchedulingPolicy.Gang.MinCount, 1)
}

// ScheduledCondition returns the type of the condition that says whether one of Kubernetes's own groups has started.
func (g *PodGroup) ScheduledCondition() string {
	if g.GroupVersionKind().Version == "v1alpha2" {
		return "PodGroupScheduled"
	}
	return "PodGroupInitiallyScheduled"
}

type nativeSpec struct {
	SchedulingPolicy struct {
		Gang struct {
			MinCount int `json:"minCount"`
		} `json:"gang"`
	} `json:"schedulingPolicy"`
	SchedulingConstraints struct {
		Topology []struct {
			Key string `json:"key"`
		} `json:"topology"`
	} `json:"schedulingConstraints"`
}

func (d *Declaration) readMinCount(g *PodGroup) error {
	d.Minimum, d.AtEveryStart = g.MinCount(), true
	if d.Minimum > MaxMembers {
		return fmt.Errorf("%s %w", g.name(), errTooMany)
	}
	return nil
}

// readNativeTerms reads what counts whoever declares the minimum.
func (d *Declaration) readNativeTerms(g *PodGroup) error {
	var spec nativeSpec
	if err := g.decodeSpec(&spec); err != nil {
		return fmt.Errorf("%s has a minCount or a topology of the wrong type", g.name())
	}
	for i, constraint := range spec.SchedulingConstraints.Topology {
		if i == 0 {
			d.AllWithin.Required = constraint.Key
		} else {
			d.ignore("The topology key %.100q of %s has no effect, since only the first counts.",
				constraint.Key, g.name())
		}
	}
	// A minimum from an annotation keeps its own meaning, since the API fills in the mode.
	if g.IsDisruptedWhole() {
		d.Disruption = gang.AllTogether
	} else if d.AtEveryStart {
		d.Disruption = gang.Singly
	}
	return nil
}

// nativeIgnored leaves out the fields that the pods repeat, and the values that the API fills in.
func (g *PodGroup) nativeIgnored(pods []*v1.Pod) []string {
	spec, _ := g.Object["spec"].(map[string]any)
	priority, _ := spec["priority"].(int64)
	class, _ := spec["priorityClassName"].(string)
	isRepeated := !slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
		hasPriority := spec["priority"] != nil && int64(ptr.Deref(pod.Spec.Priority, 0)) == priority
		return pod.Spec.PriorityClassName != class && !hasPriority
	})
	somePreempts := slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
		return ptr.Deref(pod.Spec.PreemptionPolicy, "") != v1.PreemptNever
	})
	return slices.DeleteFunc(slices.Sorted(maps.Keys(spec)), func(field string) bool {
		switch field {
		case "schedulingPolicy", "schedulingConstraints", "disruptionMode", "workloadRef", "podGroupTemplateRef":
			return true
		case "priority":
			return priority == 0 || class != "" || !slices.ContainsFunc(pods, func(pod *v1.Pod) bool {
				return int64(ptr.Deref(pod.Spec.Priority, 0)) != priority
			})
		case "priorityClassName":
			return class == "" || isRepeated
		case "preemptionPolicy":
			return spec[field] != string(v1.PreemptNever) || !somePreempts
		}
		return false
	})
}
