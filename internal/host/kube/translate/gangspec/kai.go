package gangspec

import "github.com/allot-scheduler/allot/internal/host/gang"

// KAI's keys. Its key "topology" names a list of levels, for which the policy's levels stand.
const (
	kaiPrefix              = "kai.scheduler/"
	KAIRequiredKey         = kaiPrefix + "topology-required-placement"
	kaiPreferredKey        = kaiPrefix + "topology-preferred-placement"
	kaiSegmentSizeKey      = kaiPrefix + "segment-size"
	kaiSegmentRequiredKey  = kaiPrefix + "segment-topology-required-placement"
	kaiSegmentPreferredKey = kaiPrefix + "segment-topology-preferred-placement"
	kaiIndexLabelKey       = kaiPrefix + "pod-index-label"
)

// kaiTerms has levels for a whole workload, and segments within each of its pod sets.
type kaiTerms struct{ required, preferred, segmentSize, segmentRequired, segmentPreferred, indexLabel string }

func (t kaiTerms) workloadLevel(r *layoutReader) Level {
	return Level{r.label(KAIRequiredKey, t.required), r.label(kaiPreferredKey, t.preferred)}
}

func (t kaiTerms) segments(r *layoutReader) []gang.Scope {
	if t.segmentSize == "" && t.segmentRequired == "" && t.segmentPreferred == "" {
		return nil
	}
	size, isSize := readSize(t.segmentSize)
	required := r.label(kaiSegmentRequiredKey, t.segmentRequired)
	preferred := r.label(kaiSegmentPreferredKey, t.segmentPreferred)
	if !isSize || required == "" && preferred == "" {
		r.ignore("KAI's segments have no effect without both a whole number from 1 to %d in %s and a level for them.",
			MaxMembers, kaiSegmentSizeKey)
		return nil
	}
	return []gang.Scope{partScope(0, required, preferred, size)}
}
