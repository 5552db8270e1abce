package capacity

import (
	"math"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// usualMaximumApplications is YARN's default. It guards the ResourceManager's memory and is nobody's policy, so it
// gives no caps.
const usualMaximumApplications = 10000

// jobCaps is the global settings that cap the jobs of each queue.
type jobCaps struct {
	// parallel is the default of max-parallel-apps.
	parallel hadoop.Value
	// inCluster is maximum-applications, and perLeaf replaces a leaf's part of that. Each is 0 if it asks for nothing.
	inCluster, perLeaf int
	// warnedOfPart is whether a leaf has been found whose part is not known.
	warnedOfPart bool
}

func (t *translator) readJobCaps() jobCaps {
	caps := jobCaps{
		parallel:  t.global("max-parallel-apps"),
		inCluster: max(t.global("maximum-applications").Int(0), 0),
		perLeaf:   max(t.global("global-queue-max-application").Int(0), 0),
	}
	if caps.inCluster == usualMaximumApplications {
		caps.inCluster = 0
	}
	return caps
}

// readJobCap reads a max-parallel-apps, for which Java's largest number is no limit.
func readJobCap(v hadoop.Value) *int {
	if n := boundedInt(v, math.MaxInt32, math.MaxInt32); n < math.MaxInt32 {
		return &n
	}
	return nil
}

func (q *queue) lowerMaxJobs(most int) {
	if q.MaxJobs == nil || most < *q.MaxJobs {
		q.MaxJobs = &most
	}
}

// capAllJobs gives root the caps that count jobs throughout the cluster.
func (t *translator) capAllJobs(root *queue) {
	if t.jobCaps.inCluster > 0 {
		root.lowerMaxJobs(t.jobCaps.inCluster)
	}
	limit := func(user string, v hadoop.Value) {
		// Even no limit is kept for a named user, whom it exempts from the one on all.
		most := boundedInt(v, math.MaxInt32, math.MaxInt32)
		if most < math.MaxInt32 || user != policy.Anyone {
			root.Limits = append(root.Limits, policy.Limit{At: v.At, Users: []string{user}, MaxJobs: &most})
		}
	}
	for _, user := range t.index.capped {
		limit(user, t.global("user."+user+".max-parallel-apps"))
	}
	limit(policy.Anyone, t.global("user.max-parallel-apps"))
}

// capLeafJobs turns maximum-applications, past which YARN refuses a job, into caps past which it waits.
func (t *translator) capLeafJobs(q *queue) {
	most, capped := t.maximumApplications(q)
	if !capped {
		return
	}
	q.lowerMaxJobs(most)
	if l := q.UserLimit; l.Factor > 0 {
		if perUser := partOf(most, l.MinimumPercent/100*l.Factor); perUser < *q.MaxJobs {
			q.Limits = []policy.Limit{{At: q.At, Users: []string{policy.Anyone}, MaxJobs: &perUser}}
		}
	}
}

func (t *translator) maximumApplications(q *queue) (most int, capped bool) {
	caps := &t.jobCaps
	switch own := q.get("maximum-applications").Int(-1); {
	case own >= 0:
		return own, true
	case caps.perLeaf > 0:
		return caps.perLeaf, true
	case caps.inCluster > 0 && q.share > 0:
		return partOf(caps.inCluster, q.share), true
	case caps.inCluster > 0 && !caps.warnedOfPart:
		caps.warnedOfPart = true
		v := t.global("maximum-applications")
		v.Warnf("%s caps the cluster's jobs, but gives no cap of its own to a queue such as %s, which has no fixed percentage of the cluster", v.Key, q.path)
	}
	return 0, false
}

// partOf rounds down as YARN does, but never to a cap that would let nothing run.
func partOf(whole int, fraction float64) int {
	return max(int(float64(whole)*min(fraction, 1)+1e-6), 1)
}

// readLifetimes caps a default that is inherited, and refuses one of the queue's own, above the maximum.
func readLifetimes(q *queue) {
	if most := readSeconds(q.get("maximum-application-lifetime")); most >= 0 {
		q.MaxLifetime = most
	}
	v := q.get("default-application-lifetime")
	own := readSeconds(v)
	if own >= 0 {
		q.DefaultLifetime = own
	}
	if q.MaxLifetime > 0 && q.DefaultLifetime > q.MaxLifetime {
		if q.DefaultLifetime = q.MaxLifetime; own >= 0 {
			v.Errorf("%s is %s, above the queue's maximum-application-lifetime of %d", v.Key, v.Trimmed(), q.MaxLifetime/time.Second)
		}
	}
}

// readSeconds returns less than 0 for a value that is unset. Java's longest would overflow, so it stops at 68 years.
func readSeconds(v hadoop.Value) time.Duration {
	seconds, err := strconv.ParseInt(v.Trimmed(), 10, 64)
	if err != nil {
		seconds = int64(v.Int(-1))
	}
	return time.Duration(min(max(seconds, -1), math.MaxInt32)) * time.Second
}
