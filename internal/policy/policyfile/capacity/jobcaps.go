package capacity

import (
	"math"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// usualMaximumApplications is YARN's default. It guards the ResourceManager's memory and is nobody's policy, so it
// gives no caps.
const usualMaximumApplications = 10000

// jobCaps reads the caps on the jobs of queues and users.
type jobCaps struct {
	source
	// users have a max-parallel-apps of their own.
	users []string
	// parallel is the default of max-parallel-apps.
	parallel hadoop.Value
	// inCluster is maximum-applications, and perLeaf replaces a leaf's part of that. Each is 0 if it asks for nothing.
	inCluster, perLeaf int
	// warnedOfPart is whether a leaf has been found whose part is not known.
	warnedOfPart bool
}

func newJobCaps(s source, users []string) *jobCaps {
	caps := &jobCaps{
		source:    s,
		users:     users,
		parallel:  s.global("max-parallel-apps"),
		inCluster: max(s.global("maximum-applications").Int(0), 0),
		perLeaf:   max(s.global("global-queue-max-application").Int(0), 0),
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

func (q *queue) lowerMaxJobs(maxJobs int) {
	if q.MaxJobs == nil || maxJobs < *q.MaxJobs {
		q.MaxJobs = &maxJobs
	}
}

// capAllJobs gives root the caps that count jobs throughout the cluster.
func (c *jobCaps) capAllJobs(root *queue) {
	if c.inCluster > 0 {
		root.lowerMaxJobs(c.inCluster)
	}
	limit := func(user string, v hadoop.Value) {
		// A named user keeps even a limit that is infinite, since that exempts the user from the limit on all.
		maxJobs := boundedInt(v, math.MaxInt32, math.MaxInt32)
		if maxJobs < math.MaxInt32 || user != policy.Anyone {
			root.Limits = append(root.Limits, policy.Limit{At: v.At, Users: []string{user}, MaxJobs: &maxJobs})
		}
	}
	for _, user := range c.users {
		limit(user, c.global("user."+user+".max-parallel-apps"))
	}
	limit(policy.Anyone, c.global("user.max-parallel-apps"))
}

// capLeafJobs turns maximum-applications, past which YARN refuses a job, into caps past which it waits.
func (c *jobCaps) capLeafJobs(q *queue) {
	maxJobs, capped := c.maximumApplications(q)
	if !capped {
		return
	}
	q.lowerMaxJobs(maxJobs)
	if l := q.UserLimit; l.Factor > 0 {
		if perUser := partOf(maxJobs, l.MinimumPercent/100*l.Factor); perUser < *q.MaxJobs {
			q.Limits = []policy.Limit{{At: q.At, Users: []string{policy.Anyone}, MaxJobs: &perUser}}
		}
	}
}

func (c *jobCaps) maximumApplications(q *queue) (maxJobs int, capped bool) {
	switch own := q.get("maximum-applications").Int(-1); {
	case own >= 0:
		return own, true
	case c.perLeaf > 0:
		return c.perLeaf, true
	case c.inCluster > 0 && q.share > 0:
		return partOf(c.inCluster, q.share), true
	case c.inCluster > 0 && !c.warnedOfPart:
		c.warnedOfPart = true
		v := c.global("maximum-applications")
		v.Warnf("%s caps the cluster's jobs, but gives no cap of its own to a queue such as %s, "+
			"which has no fixed percentage of the cluster", v.Key, q.path)
	}
	return 0, false
}

// partOf rounds down as YARN does, but never to a cap that would let nothing run.
func partOf(whole int, fraction float64) int {
	return max(int(float64(whole)*min(fraction, 1)+1e-6), 1)
}
