package capacity

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
)

const amPercent = "maximum-am-resource-percent"

// partitionKeys may follow a label.
var partitionKeys = []string{"capacity", "maximum-capacity", amPercent}

// in returns a queue's part in the partition of a label. That is a queue with the keys that follow the label, so what
// reads and checks plain capacities serves it too.
func (q *queue) in(label string) *queue {
	if part := q.parts[label]; part != nil {
		return part
	}
	part := &queue{
		Queue: &policy.Queue{At: q.At}, settings: settings{config: q.config},
		path: q.path + " (label " + label + ")", whole: q, share: 1, maxShare: 1,
	}
	for _, start := range q.prefixes {
		part.prefixes = append(part.prefixes, start+accessible+"."+label+".")
	}
	if q.parent != nil {
		part.parent = q.parent.in(label)
		part.share = 0
		part.maxShare = part.parent.maxShare
	}
	if q.parts == nil {
		q.parts = map[string]*queue{}
	}
	q.parts[label] = part
	return part
}

func (q *queue) labels() []string { return slices.Sorted(maps.Keys(q.parts)) }

// findParts gives a queue a part for each label that its keys name.
func (l *labels) findParts(q *queue) {
	if l.pools == nil {
		return
	}
	for _, start := range q.prefixes {
		for _, k := range l.keys[start] {
			// Ambari wrote -1 for a label "default" that no cluster has.
			if v := l.site.Get(k.key); !sameValue(v.Trimmed(), "-1") && l.addPool(k.label, v) {
				q.in(k.label).hasKeys = true
			}
		}
	}
}

// readRootParts gives root all of each partition. Only where it says so must its children's capacities add up.
func (t *translator) readRootParts(root *queue) {
	t.labels.findParts(root)
	for _, label := range root.labels() {
		part := root.parts[label]
		if sameValue(part.get("capacity").Trimmed(), "100") {
			part.kind = percentage
		}
		warnIfAsking(part.get("capacity"), because(notOnRoot, "100", "0", "-1"))
		warnIfAsking(part.get("maximum-capacity"), queueKeys["maximum-capacity"])
		warnIfAsking(part.get(amPercent), queueKeys[amPercent])
	}
}

// readCapacities reads a queue's capacity in every partition.
func (t *translator) readCapacities(q *queue) {
	t.capacities.readCapacity(q)
	t.labels.findParts(q)
	for _, label := range q.labels() {
		if part := q.parts[label]; part.get("capacity").Set {
			part.At = part.get("capacity").At
			t.capacities.readCapacity(part)
		}
	}
}

// checkPartitions is checkCapacities for each label that a queue or one of its children has keys for.
func (c *capacities) checkPartitions(q *queue, children []*queue) {
	for _, label := range q.labels() {
		// A child without keys for the label has nothing there. The first child speaks for all such children.
		parts := []*queue{children[0].in(label)}
		for _, child := range children[1:] {
			if part := child.parts[label]; part != nil {
				parts = append(parts, part)
			}
		}
		c.checkCapacities(q.parts[label], parts, q.get("queues"))
	}
}

// joinParts completes a queue's parts, and makes their sizes its own in the labels' pools.
func (c *capacities) joinParts(q *queue) {
	for _, label := range q.labels() {
		part := q.parts[label]
		c.readShare(part)
		q.Guarantee.AddInPool(part.Guarantee, label)
		q.Maximum.AddInPool(part.Maximum, label)
		if v := part.get(amPercent); q.Parent {
			warnIfAsking(v, queueKeys[amPercent])
		} else if min(v.Float(q.Drivers.Share), 1) != q.Drivers.Share {
			v.WarnOncef("",
				"%s has no effect: the queue's %s applies, whatever the label", v.Key, decimal(q.Drivers.Share))
		}
	}
}

// closePartitions gives a maximum of 0 in a label's pool to each queue that has no keys for that label. YARN runs
// nothing of such a queue's there, even if the label is accessible to it, as all labels are by default.
func (c *capacities) closePartitions(q *queue, labels []string) {
	for _, child := range q.below {
		var open []string
		for _, label := range labels {
			if part := child.parts[label]; child.MayUse(label) && (part == nil || !part.hasKeys) {
				c.closePartition(child, label)
			} else {
				open = append(open, label)
			}
		}
		c.closePartitions(child, open)
	}
}

func (c *capacities) closePartition(q *queue, label string) {
	q.Maximum.AddInPool(policy.UniformSize(c.shared, policy.Portion{}), label)
	if v := q.get(accessible); slices.Contains(v.List(), label) {
		v.WarnOncef(label, "as in YARN, %s can run nothing on the nodes of the label %s: "+
			"it has no %s.%[2]s.capacity", q.path, label, accessible)
	}
}
