// Package keys has the names that allot reads and writes on Kubernetes objects: labels, annotations, and the reasons
// of conditions and events. They are released, and do not change.
package keys

// Component is allot's name as a client and as a source of events.
const Component = "allot"

// The prefixes of allot's own keys and of YuniKorn's.
const (
	AllotPrefix    = "allot.dev/"
	YuniKornPrefix = "yunikorn.apache.org/"
)

// What users say of their pods. Package gangspec has the keys that declare a gang.
const (
	// QueueLabel names a pod's queue. It may also be an annotation, and may be on one of the pod's owners.
	QueueLabel = AllotPrefix + "queue"
	// JobLabel names a pod's job within its namespace, in the same ways.
	JobLabel = AllotPrefix + "job"
	// DriverLabel is "true" on a pod that starts and steers the other pods of its job.
	DriverLabel = AllotPrefix + "driver"
	// UserAnnotation is YuniKorn's record of who submitted a pod. It holds a [Submitter].
	UserAnnotation = YuniKornPrefix + "user.info"
	// RoutingLabel, on a namespace, names the scheduler that admission control gives to all of its pods.
	RoutingLabel = AllotPrefix + "scheduler"
)

// What people set to control a job, on its pods or on one of their owners. Each may also be a label.
const (
	// PausedAnnotation is "true" while nothing of the job may start.
	PausedAnnotation = AllotPrefix + "paused"
	// NiceAnnotation orders the job among the other waiting jobs of its namespace, the lowest first.
	NiceAnnotation = AllotPrefix + "nice"
	// MoveToAnnotation names the job's queue, whatever its pods' labels say.
	MoveToAnnotation = AllotPrefix + "move-to"
)

// The labels of usage records.
const (
	// UsageOfLabel names the installation that a record is of.
	UsageOfLabel = AllotPrefix + "usage-of"
	// SetAsideLabel is on a record that allot neither reads nor changes.
	SetAsideLabel = AllotPrefix + "set-aside"
)

// What a binding writes on its pod, for a later leader.
const (
	// RequestedQueueAnnotation is the queue that the pod's job has asked for. A job's transfer writes it again.
	RequestedQueueAnnotation = AllotPrefix + "requested-queue"
	// BoundJobAnnotation is the pod's job, and the job's user.
	BoundJobAnnotation = AllotPrefix + "bound-job"
	// GangMemberAnnotation is on a pod that its job cannot run without, and has the UID of the next such pod.
	GangMemberAnnotation = AllotPrefix + "gang-member"
	// GangRankAnnotation is on a pod that is in a part of its gang, and has its number among the pods that are divided.
	GangRankAnnotation = AllotPrefix + "gang-rank"
	// GrantedSizeAnnotation is the size that allot has granted, so that a resize can be undone.
	GrantedSizeAnnotation = AllotPrefix + "granted-size"
)

// EvictedPodAnnotation is on the event of an eviction. It has the pod's job, queue and node, for a later leader.
const EvictedPodAnnotation = AllotPrefix + "evicted-pod"

// BindAnnotations lists what a binding writes.
var BindAnnotations = []string{
	RequestedQueueAnnotation, BoundJobAnnotation, GangMemberAnnotation, GangRankAnnotation, GrantedSizeAnnotation,
}

const (
	// PlaceholderLabel is on the pods that allot makes for the autoscalers' sake. The placeholders of one role of one
	// gang share its value.
	PlaceholderLabel = AllotPrefix + "stand-in"
	// PlaceholderForAnnotation names a placeholder's gang.
	PlaceholderForAnnotation = AllotPrefix + "stand-in-for"
)

const (
	// ChartLabel has the value [Component] on the objects of allot's Helm chart.
	ChartLabel = "app.kubernetes.io/name"
	// ChartSelector picks those objects.
	ChartSelector = ChartLabel + "=" + Component
)
