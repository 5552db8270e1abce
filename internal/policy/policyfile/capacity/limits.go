package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

// minWeight is the smallest weight or factor above 0 that the model has.
const minWeight = 1.0 / policy.MaxWeight

// readUsualLimits gives root the limits on users and drivers that a leaf has unless it says otherwise.
func (t *translator) readUsualLimits(root *queue) {
	step := t.site.MinimumAllocation
	root.UserLimit = &policy.UserLimit{MinimumPercent: 100, Factor: 1, Step: step}
	root.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity, Step: step}
	readLeafLimits(&queue{Queue: root.Queue, settings: settings{t.site.Config, []string{prefix}}})
}

// readLeafLimits reads the limits on users and drivers. Queues share the limits, so it changes only copies.
func readLeafLimits(q *queue) {
	percent, factor := q.get("minimum-user-limit-percent"), q.get("user-limit-factor")
	if percent.Set || factor.Set {
		l := *q.UserLimit
		l.MinimumPercent = bounded(percent, l.MinimumPercent, 0, 100)
		if sameValue(factor.Trimmed(), "-1") {
			l.Factor = 0
		} else if factor.Set {
			l.Factor = bounded(factor, 1, minWeight, policy.MaxWeight)
		}
		q.UserLimit = &l
	}
	if v := q.get(amPercent); v.Set {
		l := *q.Drivers
		if v.Float(0) > 1 {
			v.WarnOncef("",
				"%s is a fraction in spite of its name, so %.80s lets drivers take the whole queue: 0.1 is a tenth",
				v.Key, v.Trimmed())
			l.Share = 1
		} else {
			l.Share = bounded(v, l.Share, 0, 1)
		}
		q.Drivers = &l
	}
}

// readUserWeights adds a queue's weights to the weights that it inherits.
func (t *translator) readUserWeights(q *queue) {
	var users []string
	for _, start := range q.prefixes {
		users = append(users, t.index.weighted[start]...)
	}
	if len(users) == 0 {
		return
	}
	l := *q.UserLimit
	l.Weights = map[string]float64{}
	maps.Copy(l.Weights, q.UserLimit.Weights)
	for _, user := range users {
		if v := q.get("user-settings." + user + ".weight"); v.Float(1) == 0 {
			l.Weights[user] = 0
		} else {
			l.Weights[user] = bounded(v, 1, minWeight, policy.MaxWeight)
		}
	}
	q.UserLimit = &l
}

// readLargestTask reads maximum-allocation, or else the two older keys that it replaces.
func (t *translator) readLargestTask(q *queue) {
	if v := q.get("maximum-allocation"); v.Set {
		size := t.readResources(v, v.Text)
		if !isFixed(size) {
			v.Errorf("%s takes amounts, and no percentage or weight", v.Key)
		}
		t.setLargestTask(q, v, size.Fixed())
		return
	}
	older := func(key, name string, unit int64) {
		if v := q.get(key); v.Int(-1) >= 0 {
			t.setLargestTask(q, v, resource.Amounts{name: int64(v.Int(0)) * unit})
		}
	}
	older("maximum-allocation-mb", resource.MemoryName, hadoop.MiB)
	older("maximum-allocation-vcores", resource.CPUName, hadoop.Core)
}

// setLargestTask replaces what the queue inherits, in the resources that v names.
func (t *translator) setLargestTask(q *queue, v hadoop.Value, own resource.Amounts) {
	for _, name := range own.Names() {
		if maximum, capped := t.site.LargestTask[name]; capped && own[name] > maximum {
			v.Errorf("%s allows a task %s %s, above the cluster's maximum allocation of %s",
				v.Key, resource.Format(name, own[name]), name, resource.Format(name, maximum))
		}
	}
	largest := resource.Amounts{}
	maps.Copy(largest, q.LargestTask)
	maps.Copy(largest, own)
	q.LargestTask = largest
}

// warnOfWeights warns of a weight with which one user's least part would be more than the whole leaf.
func (s source) warnOfWeights(q *queue) {
	l := q.UserLimit
	for _, user := range slices.Sorted(maps.Keys(l.Weights)) {
		if l.Weights[user]*l.MinimumPercent > 100 {
			const format = "the weight of %s in %s is above 100 divided by minimum-user-limit-percent%s"
			at := cmp.Or(q.get("user-settings."+user+".weight").At, q.At)
			s.report.WarnOncef(user, at, format, user, q.path, refusedNow)
		}
	}
}
