package keys

// The annotations by which autoscalers are told to leave a pod or a node alone.
const (
	DoNotDisruptAnnotation      = "karpenter.sh/do-not-disrupt"
	SafeToEvictAnnotation       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// ReservedMark is the key of an annotation and of a taint, on a node where allot has reserved resources.
const ReservedMark = AllotPrefix + "reserved"

var (
	// KeepPod has the annotations that keep a pod from being evicted in a scale-down.
	KeepPod = map[string]string{DoNotDisruptAnnotation: "true", SafeToEvictAnnotation: "false"}
	// KeepNode has the annotations that keep a node from being removed.
	KeepNode = map[string]string{DoNotDisruptAnnotation: "true", ScaleDownDisabledAnnotation: "true"}
)

// IsOfAutoscaler reports whether an annotation is in [KeepPod] or [KeepNode].
func IsOfAutoscaler(key string) bool { return KeepPod[key] != "" || KeepNode[key] != "" }
