package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const capacityPrefix = "yarn.scheduler.capacity."

// The ways in which a case gives its capacities.
const (
	percentages = iota
	weights
	absolutes
	mixed
)

type capacityDice struct {
	*dice
	keys                map[string]string
	mode                int
	isDominant, hasACLs bool
	// labelled are the leaves that may use the label, and creators the parents that create queues.
	leaves, labelled, creators []string
}

const nodeLabel = "big"

func randomCapacity(seed int) *testCase {
	d := &capacityDice{dice: newDice(capacity, seed), keys: map[string]string{}}
	d.mode = pick(d.dice, percentages, percentages, weights, absolutes, mixed)
	d.isDominant, d.hasACLs = d.chance(45), d.chance(12)
	if d.isDominant && d.hasShapes && d.chance(40) {
		d.declareGPUs()
	}
	d.addNodes("", d.isDominant)
	d.addDefaults()
	root := d.growTree("root")
	d.addQueue(root)
	d.divide(root, "", d.clusterIn(""))
	if d.chance(20) {
		d.addLabel(root)
	}
	// The older kind of created queue is reached through mappings alone.
	hasMappings := d.chance(25) || d.mode == percentages && len(d.creators) > 0
	if hasMappings {
		d.addMappings()
	}
	if d.preempts {
		d.addMonitor()
	}
	if d.chance(3) {
		d.addFault(root)
	}
	d.Policy = configuration(d.keys)
	d.addLoad(1200, func(j *job) { d.aim(j, hasMappings) })
	return d.testCase
}

// maybe sets a key in some percent of the cases.
func (d *capacityDice) maybe(percent int, key string, value any) {
	if d.chance(percent) {
		d.set(key, value)
	}
}

func (d *capacityDice) set(key string, value any) { d.keys[capacityPrefix+key] = fmt.Sprint(value) }

func (d *capacityDice) addDefaults() {
	if d.isDominant {
		d.set("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
	}
	if d.mode == mixed {
		d.set("legacy-queue-mode.enabled", false)
	}
	if d.hasACLs {
		d.Settings["yarn.acl.enable"] = fmt.Sprint(d.chance(70))
	}
	if d.chance(20) {
		d.Settings["yarn.cluster.max-application-priority"] = "5"
	}
	d.maybe(60, "user-limit-factor", pick(d.dice, -1, -1, 100))
	d.maybe(50, "maximum-am-resource-percent", pick(d.dice, 0.2, 0.5, 1))
	d.maybe(8, "user.max-parallel-apps", d.between(1, 3))
}

func (d *capacityDice) addQueue(q *tree) {
	key := q.path + "."
	if q.path != "root" {
		d.maybe(8, key+"max-parallel-apps", d.between(1, 3))
		d.maybe(2, key+"state", "STOPPED")
		d.maybe(8, key+"disable_preemption", d.chance(70))
		d.maybe(15, key+"priority", d.between(1, 3))
	}
	if d.hasACLs {
		d.maybe(70, key+"acl_submit_applications", d.acl())
		d.maybe(70, key+"acl_administer_queue", pick(d.dice, " ", " ", d.acl()))
	}
	if q.isLeaf() {
		d.addLeaf(q)
		return
	}
	var names []string
	for _, child := range q.children {
		names = append(names, child.name())
		d.addQueue(child)
	}
	d.set(key+"queues", strings.Join(names, ","))
	d.maybe(10, key+"ordering-policy", "priority-utilization")
	if d.mode == weights && d.chance(35) {
		d.addFlexible(q.path)
	}
}

func (d *capacityDice) addLeaf(q *tree) {
	switch {
	case d.mode == percentages && d.chance(10):
		d.creators = append(d.creators, q.path)
		d.set(q.path+".auto-create-child-queue.enabled", true)
		d.set(q.path+".leaf-queue-template.capacity", pick(d.dice, 20, 30, 50))
		d.maybe(40, q.path+".leaf-queue-template.maximum-capacity", pick(d.dice, 60, 80))
		d.addLimits(q.path + ".leaf-queue-template.")
	case (d.mode == weights || d.mode == mixed) && d.chance(10):
		d.addFlexible(q.path)
	default:
		d.leaves = append(d.leaves, q.path)
		d.addLimits(q.path + ".")
		weight := 0.5
		// Hadoop refuses a weight that would give one user more than the queue.
		if d.keys[capacityPrefix+q.path+".minimum-user-limit-percent"] != "" || d.chance(2) {
			weight = pick(d.dice, 0.5, 1.5, 2)
		}
		d.maybe(20, q.path+".user-settings."+pick(d.dice, "u1", "u2", "u3")+".weight", weight)
	}
}

func (d *capacityDice) addFlexible(path string) {
	d.creators = append(d.creators, path)
	key := path + ".auto-queue-creation-v2."
	d.set(key+"enabled", true)
	template := key + pick(d.dice, "template.", "leaf-template.")
	d.maybe(40, template+"capacity", pick(d.dice, "2w", "3w"))
	d.maybe(20, template+"maximum-capacity", pick(d.dice, 60, 80))
	d.addLimits(key + "leaf-template.")
}

func (d *capacityDice) addLimits(key string) {
	if d.mode == mixed {
		// Hadoop would often make this 0.
		d.maybe(95, key+"maximum-applications", 1000)
	}
	d.maybe(35, key+"minimum-user-limit-percent", pick(d.dice, 10, 25, 33, 50))
	d.maybe(30, key+"user-limit-factor", pick(d.dice, -1, 0.5, 1, 1.5, 2, 4))
	d.maybe(20, key+"maximum-am-resource-percent", pick(d.dice, 0.05, 0.2, 0.5, 1))
	d.maybe(10, key+"default-application-priority", d.between(1, 4))
	d.maybe(35, key+"ordering-policy", "fair")
	d.maybe(5, key+"ordering-policy.fair.enable-size-based-weight", true)
}

// divide gives a parent's children their capacities in a label's nodes, of which it has about whole.
func (d *capacityDice) divide(q *tree, label string, whole amounts) {
	left := 100
	for i, child := range q.children {
		percent := left
		if others := len(q.children) - i - 1; others > 0 {
			percent = d.between(10, (left-10*others)*2/3+4)
		}
		left -= percent
		key := child.path + "."
		if label != "" {
			key += "accessible-node-labels." + label + "."
		}
		var part amounts
		for r := range part {
			part[r] = whole[r] * float64(percent) / 100
		}
		d.addCapacity(key, percent, part)
		d.divide(child, label, part)
	}
}

func (d *capacityDice) addCapacity(key string, percent int, part amounts) {
	memory, cores, weight := int(part[0]), max(int(part[1]), 2), d.between(1, 5)
	absolute := func(times int) string {
		if d.hasGPUs {
			gpus := max(int(part[2]), 1)
			return fmt.Sprintf("[memory=%d,vcores=%d,yarn.io/gpu=%d]", memory*times, cores*times, gpus*times)
		}
		return fmt.Sprintf("[memory=%d,vcores=%d]", memory*times, cores*times)
	}
	mode := d.mode
	if mode == mixed {
		// Mostly, this leaves something for the siblings with weights.
		if d.chance(90) {
			percent, memory, cores = percent*2/3, memory/2, cores/2
		}
		mode = pick(d.dice, percentages, weights, absolutes, mixed)
	}
	d.set(key+"capacity", map[int]string{
		percentages: fmt.Sprint(percent), weights: fmt.Sprint(weight, "w"), absolutes: absolute(1),
		mixed: fmt.Sprintf("[memory=%s,vcores=%s]", pick(d.dice, fmt.Sprint(memory), fmt.Sprint(percent, "%")),
			pick(d.dice, fmt.Sprint(cores), fmt.Sprint(weight, "w"))),
	}[mode])
	if (mode == absolutes) != d.chance(3) {
		d.maybe(30, key+"maximum-capacity", absolute(2))
	} else {
		d.maybe(30, key+"maximum-capacity", d.between(percent, 100))
	}
}

// addLabel adds labelled nodes, which the first one or two of root's children divide.
func (d *capacityDice) addLabel(root *tree) {
	d.Settings["yarn.node-labels.enabled"] = "true"
	d.addNodes(nodeLabel, d.isDominant)
	d.Nodes[1].Lent = d.chance(35)
	owners := &tree{path: root.path, children: root.children[:d.between(1, 2)]}
	for _, child := range root.children {
		d.maybe(60, child.path+".accessible-node-labels", " ")
	}
	for _, owner := range owners.children {
		d.set(owner.path+".accessible-node-labels", pick(d.dice, nodeLabel, "*"))
		d.maybe(25, owner.path+".default-node-label-expression", nodeLabel)
	}
	d.labelled = owners.leaves()
	d.divide(owners, nodeLabel, d.clusterIn(nodeLabel))
}

func (d *capacityDice) addMonitor() {
	const key = "yarn.resourcemanager.monitor.capacity.preemption."
	d.Settings["yarn.resourcemanager.scheduler.monitor.enable"] = "true"
	d.Settings[key+"max_wait_before_kill"] = "6000"
	d.Settings[key+"natural_termination_factor"] = pick(d.dice, "0.2", "0.5", "1")
	d.Settings[key+"max_ignored_over_capacity"] = pick(d.dice, "0", "0.1", "0.1", "0.3")
	if d.chance(15) {
		d.Settings[key+"preemption-to-balance-queue-after-satisfied.enabled"] = "true"
		d.Settings[key+"preemption-to-balance-queue-after-satisfied.max-wait-before-kill"] = "9000"
	}
	if d.chance(15) {
		d.Settings[key+"intra-queue-preemption.enabled"] = "true"
		order := pick(d.dice, "userlimit_first", "priority_first")
		d.Settings[key+"intra-queue-preemption.preemption-order-policy"] = order
	}
}

func (d *capacityDice) addFault(root *tree) {
	child := root.children[0].path + "."
	faults := map[string]string{
		child + "capacity": pick(d.dice, "150", "25%", "3w", "-5", "lots"), child + "maximum-capacity": "120",
		child + "state": "PAUSED", child + "user-limit-factor": "twice", "root.ordering-policy": "fifo",
		"root.queues": "", "queue-mappings": pick(d.dice, "u:u1", "u:u1:nowhere", "g:g1:root"),
		child + "maximum-allocation-mb": "999999", child + "default-node-label-expression": "unknown",
	}
	key := pick(d.dice, slices.Sorted(maps.Keys(faults))...)
	d.set(key, faults[key])
}

func (d *capacityDice) aim(j *job, hasMappings bool) {
	j.Priority = pick(d.dice, 0, 0, 0, 3, 7)
	switch {
	case hasMappings && d.chance(60), d.chance(3):
		j.Queue = pick(d.dice, "", "default")
	case len(d.creators) > 0 && d.chance(35) || len(d.leaves) == 0:
		j.Queue = pick(d.dice, d.creators...) + pick(d.dice, ".n1", ".n1", ".n2", ".n3", ".n4.n5")
	default:
		j.Queue = pick(d.dice, d.leaves...)
		if slices.Contains(d.labelled, j.Queue) && d.chance(60) || d.labelled != nil && d.chance(10) {
			j.Label = nodeLabel
		}
		if d.chance(25) {
			j.Queue = (&tree{path: j.Queue}).name()
		}
	}
}
