package fair

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile/hadoop"
)

// onPreemption notes a setting for warnOfPreemption, and returns it.
func (r *reader) onPreemption(v hadoop.Value) hadoop.Value {
	first := &r.firstOnPreemption
	if v.Set && (!first.Set || v.At.File == first.At.File && v.At.Line < first.At.Line) {
		*first = v
	}
	return v
}

func (r *reader) warnOfPreemption(p policy.Preemption) {
	switch v := r.firstOnPreemption; {
	case v.Set && p.Reclaim == "":
		v.Warnf("%s needs %spreemption, which is off, and like all such settings %s", v.Key, prefix, policy.NoPreemptionYet)
	case v.Set:
		v.Warnf("%s, like all preemption settings, %s", v.Key, policy.NoPreemptionYet)
	}
}

// readPreemption reads the settings for the whole cluster.
func (r *reader) readPreemption() policy.Preemption {
	master := r.setting("preemption")
	on := master.Bool(false)
	if on {
		r.onPreemption(master)
	}
	p := policy.Preemption{
		Reclaim:     policy.ReclaimFairShare,
		Utilization: readFraction(r.onPreemption(r.setting("preemption.cluster-utilization-threshold")), 0.8),
		Warning:     duration(int64(r.onPreemption(r.setting("waitTimeBeforeKill")).Int(15_000)), time.Millisecond),
	}
	if !on {
		return policy.Preemption{}
	}
	return p
}

// readDefaultTimeouts reads what root inherits.
func (r *reader) readDefaultTimeouts(top *section, p *policy.QueuePreemption) {
	newer, older := top.value("defaultFairSharePreemptionTimeout"), top.value("fairSharePreemptionTimeout")
	if newer.Set {
		warnOfNoEffect(older, "it is the older name of "+newer.Key+", which is given too")
	}
	r.readTimeouts(p, top.value("defaultMinSharePreemptionTimeout"), newer.Or(older), top.value("defaultFairSharePreemptionThreshold"))
}

// readQueuePreemption changes what a queue has inherited.
func (r *reader) readQueuePreemption(s *section, q *policy.Queue, path string) {
	p := &q.Preemption
	r.readTimeouts(p, s.value("minSharePreemptionTimeout"), s.value("fairSharePreemptionTimeout"), s.value("fairSharePreemptionThreshold"))
	if allow := r.onPreemption(s.value("allowPreemptionFrom")); !readFlag(allow) {
		p.Protected = true
	} else if p.Protected {
		warnOfNoEffect(allow, "a queue above "+path+" protects its whole subtree")
	}
	if !q.Parent {
		if v := r.onPreemption(r.setting(driverPreemptionOf + path)); v.Set {
			p.ProtectedDrivers = !v.Bool(true)
		}
	}
}

func (r *reader) readTimeouts(p *policy.QueuePreemption, minShare, fairShare, threshold hadoop.Value) {
	p.GuaranteeDelay = readTimeout(r.onPreemption(minShare), p.GuaranteeDelay)
	p.FairShareDelay = readTimeout(r.onPreemption(fairShare), p.FairShareDelay)
	p.FairShareThreshold = readFraction(r.onPreemption(threshold), p.FairShareThreshold)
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
