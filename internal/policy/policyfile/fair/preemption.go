package fair

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// YARN's defaults.
const (
	usualUtilization    = 0.8
	usualWaitBeforeKill = 15_000 // ms
	usualThreshold      = 0.5
)

// While preemption is off its settings are checked and no more. The model keeps its defaults, so that a conversion
// names nothing that has no effect.

// readPreemption reads the settings for the whole cluster.
func (r *reader) readPreemption(p *policy.Preemption) {
	threshold, wait := r.setting("preemption.cluster-utilization-threshold"), r.setting("waitTimeBeforeKill")
	utilization := readFraction(threshold, usualUtilization)
	milliseconds := wait.Int(usualWaitBeforeKill)
	r.onPreemption.Note(threshold, utilization != usualUtilization)
	r.onPreemption.Note(wait, milliseconds != usualWaitBeforeKill)

	r.preempts = r.setting("preemption").Bool(false)
	if r.preempts {
		p.Reclaim = policy.ReclaimFairShare
		p.PerJob = true
		p.Overshoot, p.Moves = false, false
		p.Utilization = utilization
		p.Warning = duration(int64(milliseconds), time.Millisecond)
	}
}

// readDefaultTimeouts reads what root inherits.
func (r *reader) readDefaultTimeouts(top *section, p *policy.QueuePreemption) {
	newer, older := top.value("defaultFairSharePreemptionTimeout"), top.value("fairSharePreemptionTimeout")
	if newer.Set {
		older.WarnOfNoEffect("it is the older name of " + newer.Key + ", which is given too")
	}
	if r.preempts {
		p.GuaranteeDelay, p.FairShareDelay = policy.Never, policy.Never
		p.FairShareThreshold = usualThreshold
	}
	minShare := top.value("defaultMinSharePreemptionTimeout")
	r.readTimeouts(p, minShare, newer.Or(older), top.value("defaultFairSharePreemptionThreshold"))
}

// readQueuePreemption changes what a queue has inherited.
func (r *reader) readQueuePreemption(s *section, q *policy.Queue, path string) {
	p := &q.Preemption
	minShare, fairShare := s.value("minSharePreemptionTimeout"), s.value("fairSharePreemptionTimeout")
	r.readTimeouts(p, minShare, fairShare, s.value("fairSharePreemptionThreshold"))
	allow := s.value("allowPreemptionFrom")
	if !readFlag(allow) {
		r.onPreemption.Note(allow, true)
		p.Protected = r.preempts
	} else if p.Protected && allow.Set {
		allow.WarnOncef("", "%s has no effect: a queue above %s protects its whole subtree", allow.Key, path)
	}
	if !q.Parent {
		if v := r.setting(driverPreemptionOf + path); v.Set {
			p.ProtectedDrivers = r.readDriverProtection(v)
		}
	}
}

func (r *reader) readDriverProtection(allow hadoop.Value) bool {
	protected := !allow.Bool(true)
	r.onPreemption.Note(allow, protected)
	return protected && r.preempts
}

func (r *reader) readTimeouts(p *policy.QueuePreemption, minShare, fairShare, threshold hadoop.Value) {
	own := *p
	own.GuaranteeDelay = readTimeout(minShare, p.GuaranteeDelay)
	own.FairShareDelay = readTimeout(fairShare, p.FairShareDelay)
	own.FairShareThreshold = readFraction(threshold, p.FairShareThreshold)
	r.onPreemption.Note(minShare, own.GuaranteeDelay != policy.Never)
	r.onPreemption.Note(fairShare, own.FairShareDelay != policy.Never)
	r.onPreemption.Note(threshold, own.FairShareThreshold != usualThreshold)
	if r.preempts {
		*p = own
	}
}

func readTimeout(v hadoop.Value, otherwise time.Duration) time.Duration {
	seconds, ok := readLong(v, "seconds")
	if !ok {
		return otherwise
	}
	if seconds < 0 {
		v.Warnf("%s is %d, which means at once and not never", v.Key, seconds)
	}
	return duration(seconds, time.Second)
}
