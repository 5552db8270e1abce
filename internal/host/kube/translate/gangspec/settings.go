// Package gangspec reads what pods and pod groups declare of a gang: allot's own annotations, YuniKorn's task groups,
// Kueue's and KAI's topology, and the PodGroups of Kubernetes, scheduler-plugins and Volcano. It talks to no cluster.
//
//	settings.go                                  what a pod and its owners say, as written
//	annotations.go, taskgroups.go, podgroup.go   what that means in each dialect
//	native.go, volcano.go, kueue.go, kai.go
//	spark.go, operators.go                       what is particular to some operators
//	declaration.go                               the result: a minimum, by role
//	layout.go, ranks.go                          which pods each pod is to be near
//	remainder.go, placeholder.go                 the placeholders for the pods that are still to come
package gangspec

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// allot's own keys. Each may be an annotation or a label, on a pod, on its workload or on its pod group.
const (
	MinimumKey          = keys.AllotPrefix + "gang-minimum"
	RoleKey             = keys.AllotPrefix + "gang-role"
	WithinKey           = keys.AllotPrefix + "gang-within"
	PreferWithinKey     = keys.AllotPrefix + "gang-prefer-within"
	PartSizeKey         = keys.AllotPrefix + "gang-part-size"
	PartWithinKey       = keys.AllotPrefix + "gang-part-within"
	PartPreferWithinKey = keys.AllotPrefix + "gang-part-prefer-within"
	TimeoutKey          = keys.AllotPrefix + "gang-timeout"
	StyleKey            = keys.AllotPrefix + "gang-timeout-style"
	RunTimeKey          = keys.AllotPrefix + "run-time"
	LifetimeKey         = keys.AllotPrefix + "lifetime"
)

// The keys of other schedulers.
const (
	TaskGroupsKey     = keys.YuniKornPrefix + "task-groups"
	TaskGroupNameKey  = keys.YuniKornPrefix + "task-group-name"
	ParametersKey     = keys.YuniKornPrefix + "schedulingPolicyParameters"
	PluginsGroupKey   = "scheduling.x-k8s.io/pod-group"
	VolcanoGroupKey   = "scheduling.k8s.io/group-name"
	VolcanoRoleKey    = "volcano.sh/task-spec"
	volcanoOwnNameKey = volcanoPrefix + "group-name"
	// Volcano's controller makes a PodGroup from these two.
	volcanoQueueKey   = volcanoPrefix + "queue-name"
	volcanoMinimumKey = volcanoPrefix + "group-min-member"

	volcanoPrefix = "scheduling.volcano.sh/"
)

// IsForeignKey reports whether an annotation of another scheduler's, or of an operator's, may bear on a pod's gang.
func IsForeignKey(key string) bool {
	return key == VolcanoGroupKey || key == VolcanoRoleKey || strings.HasPrefix(key, volcanoPrefix) ||
		key == exclusiveTopologyKey || key == leaderTopologyKey || key == nodeSelectorModeKey ||
		strings.HasPrefix(key, kueuePrefix) || strings.HasPrefix(key, kaiPrefix) || isRankKey(key)
}

// Settings is what a pod and its owners say of its gang and its times, as written. It can be compared.
type Settings struct {
	Terms
	Layout LayoutTerms
	// Role is in lower case.
	Role              string
	RunTime, Lifetime string
}

// Terms is the part of the settings that speaks for the whole gang.
type Terms struct {
	Group                                         GroupName
	minimum, within, preferWithin, timeout, style string
	volcanoMinimum                                string
	taskGroups, parameters                        string
}

// Declares reports whether the terms make a gang, or try to.
func (t Terms) Declares() bool {
	t.parameters = "" // these are often set for all of a cluster's pods
	return t != Terms{}
}

// HasLayout reports whether a pod asks to be near others.
func (s Settings) HasLayout() bool { return s.Layout != LayoutTerms{} }

// NamesGang reports whether a pod declares a gang, or has a role in a gang that another pod of its job may declare.
func (s Settings) NamesGang() bool { return s.Declares() || s.Role != "" }

// InGang reports whether a pod reaches the engine through a gang.
func (s Settings) InGang() bool { return s.NamesGang() || s.HasLayout() }

// SettingsOf reads a pod and then its owners, the nearest first. The first to have a key has the say on it.
func SettingsOf(objects ...metav1.Object) (s Settings) {
	for _, object := range objects {
		read := func(into *string, names ...string) { *into = cmp.Or(*into, firstValue(object, names...)) }
		read(&s.minimum, MinimumKey)
		read(&s.volcanoMinimum, volcanoMinimumKey)
		read(&s.within, WithinKey)
		read(&s.preferWithin, PreferWithinKey)
		read(&s.timeout, TimeoutKey)
		read(&s.style, StyleKey)
		read(&s.taskGroups, TaskGroupsKey)
		read(&s.parameters, ParametersKey)
		read(&s.Role, RoleKey, TaskGroupNameKey, VolcanoRoleKey)
		read(&s.RunTime, RunTimeKey)
		read(&s.Lifetime, LifetimeKey)
		parts, kueue, kai := &s.Layout.parts, &s.Layout.kueue, &s.Layout.kai
		read(&parts.size, PartSizeKey)
		read(&parts.within, PartWithinKey)
		read(&parts.preferWithin, PartPreferWithinKey)
		read(&kueue.required, KueueRequiredKey)
		read(&kueue.preferred, KueuePreferredKey)
		read(&kueue.groupName, kueueGroupNameKey)
		read(&kueue.sliceLevel, kueueSliceLevelKey)
		read(&kueue.sliceSize, kueueSliceSizeKey)
		read(&kueue.layers, kueueLayersKey)
		read(&kai.required, KAIRequiredKey)
		read(&kai.preferred, kaiPreferredKey)
		read(&kai.segmentSize, kaiSegmentSizeKey)
		read(&kai.segmentRequired, kaiSegmentRequiredKey)
		read(&kai.segmentPreferred, kaiSegmentPreferredKey)
		read(&kai.indexLabel, kaiIndexLabelKey)
	}
	s.Group = GroupOf(objects[0])
	s.Role = roleName(s.Role)
	return s
}

// SetGroup puts a pod into a pod group, or with the zero name into none.
func (s *Settings) SetGroup(group GroupName, pod metav1.Object) {
	s.Group = group
	if group.Name == "" {
		return
	}
	s.volcanoMinimum = "" // Volcano has made the group from it
	if s.Role == "" && pod.GetLabels()[sparkRoleKey] == executorRole {
		s.Role = executorRole
	}
}

// VolcanoQueueOf returns the queue that an object names in Volcano's way. Its default queue names none.
func VolcanoQueueOf(object metav1.Object) string {
	if queue := firstValue(object, volcanoQueueKey); queue != "default" {
		return queue
	}
	return ""
}

// GroupOf returns the pod group that a pod itself names.
func GroupOf(pod metav1.Object) GroupName {
	if name := pod.GetLabels()[PluginsGroupKey]; name != "" {
		return GroupName{Plugins, name}
	}
	annotations := pod.GetAnnotations()
	if name := strings.TrimSpace(cmp.Or(annotations[VolcanoGroupKey], annotations[volcanoOwnNameKey])); name != "" {
		return GroupName{Volcano, name}
	}
	return nativeGroupOf(pod)
}

func roleName(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
