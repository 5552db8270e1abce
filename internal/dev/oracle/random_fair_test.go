package oracle

import (
	"fmt"
	"strings"
)

type fairDice struct {
	*dice
	lines []string
	// leaves are the declared leaves, and parents the queues that are there for others to be created in.
	leaves, parents []string
	hasACLs         bool
}

func randomFair(seed int) *testCase {
	d := &fairDice{dice: newDice(fair, seed)}
	scheduling := pick(d.dice, "fair", "drf")
	if scheduling == "drf" && d.hasShapes && d.chance(40) {
		d.declareGPUs()
	}
	d.addNodes("", scheduling == "drf")
	d.hasACLs = d.chance(15)
	d.addSettings()
	d.write("<allocations>")
	d.addDefaults(scheduling)
	d.addQueue(d.growTree("root"), scheduling)
	hasRules := d.chance(40)
	if hasRules {
		d.addRules()
	}
	if d.chance(3) {
		d.addFault()
	}
	d.write("</allocations>")
	d.Policy = strings.Join(d.lines, "\n")
	d.addLoad(300, func(j *job) { j.Queue = d.requested(hasRules) })
	return d.testCase
}

func (d *fairDice) write(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

// maybe writes an element in some percent of the cases.
func (d *fairDice) maybe(percent int, tag string, value any) {
	if d.chance(percent) {
		d.write("<%s>%v</%[1]s>", tag, value)
	}
}

func (d *fairDice) addSettings() {
	set := func(percent int, key string, value any) {
		if d.chance(percent) {
			d.Settings["yarn.scheduler.fair."+key] = fmt.Sprint(value)
		}
	}
	set(10, "sizebasedweight", true)
	set(15, "user-as-default-queue", false)
	set(15, "allow-undeclared-pools", false)
	if d.hasShapes {
		// A reservation would close the only node.
		set(100, "reservable-nodes", 0)
	}
	if d.hasACLs {
		d.Settings["yarn.acl.enable"] = fmt.Sprint(d.chance(70))
	}
	if d.preempts {
		set(100, "preemption", true)
		set(60, "am.preemption", false)
		set(50, "waitTimeBeforeKill", 2000)
		set(30, "preemption.cluster-utilization-threshold", pick(d.dice, 0.5, 0.95))
	}
}

func (d *fairDice) addDefaults(scheduling string) {
	d.maybe(100, "defaultQueueSchedulingPolicy", scheduling)
	d.maybe(25, "queueMaxAMShareDefault", pick(d.dice, -1, 0.1, 0.25, 1))
	d.maybe(10, "userMaxAppsDefault", d.between(1, 3))
	d.maybe(5, "queueMaxAppsDefault", d.between(3, 8))
	d.maybe(5, "queueMaxResourcesDefault", d.maximum())
	if d.chance(10) {
		d.write(`<user name="%s"><maxRunningApps>%d</maxRunningApps></user>`, pick(d.dice, users...), d.between(1, 2))
	}
	if d.preempts {
		d.maybe(80, "defaultFairSharePreemptionTimeout", d.between(5, 20))
		d.maybe(50, "defaultMinSharePreemptionTimeout", d.between(5, 20))
		d.maybe(60, "defaultFairSharePreemptionThreshold", pick(d.dice, 0.3, 0.8, 1, 1))
	}
}

func (d *fairDice) addQueue(q *tree, above string) {
	isRoot, isParent := q.path == "root", !q.isLeaf()
	switch {
	case isParent:
		d.write(`<queue name="%s">`, q.name())
	case d.chance(12):
		d.write(`<queue name="%s" type="parent">`, q.name())
		d.parents = append(d.parents, q.path)
		isParent = true
	default:
		d.write(`<queue name="%s">`, q.name())
		d.leaves = append(d.leaves, q.path)
		d.maybe(20, "maxAMShare", pick(d.dice, -1, 0.05, 0.1, 0.3, 1))
		d.maybe(25, "schedulingPolicy", pick(d.dice, "fifo", "fair", above))
	}
	if isParent {
		d.maybe(20, "maxChildResources", d.maximum())
	}
	if !isRoot {
		d.addShares()
	}
	if d.hasACLs {
		d.maybe(70, "aclSubmitApps", d.acl())
		d.maybe(70, "aclAdministerApps", pick(d.dice, " ", " ", d.acl()))
	}
	for _, child := range q.children {
		d.addQueue(child, above)
	}
	d.write("</queue>")
}

func (d *fairDice) addShares() {
	d.maybe(60, "weight", pick(d.dice, 0, 0.5, 0.5, 1.5, 2, 2, 3, 3, 4, 10))
	d.maybe(30, "minResources", d.amount(d.between(5, 40)))
	d.maybe(25, "maxResources", d.maximum())
	d.maybe(12, "maxRunningApps", d.between(1, 3))
	if d.preempts {
		d.maybe(8, "allowPreemptionFrom", false)
		d.maybe(15, "minSharePreemptionTimeout", d.between(5, 20))
		d.maybe(10, "fairSharePreemptionTimeout", d.between(5, 20))
		d.maybe(10, "fairSharePreemptionThreshold", pick(d.dice, 0.3, 0.8, 1))
	}
}

// amount spells out a percentage of the cluster in megabytes and cores.
func (d *fairDice) amount(percent int) string {
	cluster := d.clusterIn("")
	memory, cores := int(cluster[0])/1024*percent/100*1024, int(cluster[1])*percent/100
	switch {
	case d.hasGPUs && d.chance(70):
		return fmt.Sprintf("memory-mb=%d, vcores=%d, yarn.io/gpu=%d", memory, cores, int(cluster[2])*percent/100)
	case d.chance(50):
		return fmt.Sprintf("memory-mb=%d, vcores=%d", memory, cores)
	}
	return fmt.Sprintf("%d mb, %d vcores", memory, cores)
}

func (d *fairDice) maximum() string {
	percent := d.between(15, 80)
	return pick(d.dice, d.amount(percent), d.amount(percent), fmt.Sprint(percent, "%"),
		fmt.Sprintf("%d%% memory, %d%% cpu", percent, d.between(30, 100)),
		fmt.Sprintf("memory-mb=%d%%, vcores=%d%%", percent, d.between(30, 100)))
}

func (d *fairDice) addRules() {
	d.write("<queuePlacementPolicy>")
	if d.chance(70) {
		d.write(`<rule name="specified" create="%t"/>`, d.chance(40))
	}
	for range d.IntN(3) {
		d.write("%s", d.rule(false))
	}
	d.write("%s", pick(d.dice, d.rule(true), d.rule(true), `<rule name="reject"/>`))
	d.write("</queuePlacementPolicy>")
}

// rule returns a rule that takes every job if it is the last, and else only some.
func (d *fairDice) rule(isLast bool) string {
	simple := func(name string, create bool) string {
		return fmt.Sprintf(`<rule name="%s" create="%t"/>`, name, create)
	}
	to := func(paths []string, create bool) string {
		return fmt.Sprintf(`<rule name="default" queue="%s" create="%t"/>`,
			pick(d.dice, append([]string{"root.other"}, paths...)...), create)
	}
	choices := []string{simple("user", isLast), simple("primaryGroup", isLast)}
	inner := []string{simple("primaryGroup", isLast), to(d.parents, isLast)}
	if isLast {
		choices = append(choices, to(d.leaves, true), simple("default", true))
	} else {
		choices = append(choices, simple("secondaryGroupExistingQueue", false))
		inner = append(inner, simple("secondaryGroupExistingQueue", false))
	}
	nested := fmt.Sprintf(`<rule name="nestedUserQueue" create="%t">%s</rule>`,
		isLast || d.chance(70), pick(d.dice, inner...))
	return pick(d.dice, append(choices, nested, nested)...)
}

func (d *fairDice) addFault() {
	d.write("%s", pick(d.dice,
		`<queue name="beside"/>`, `<userMaxAppsDefault>many</userMaxAppsDefault>`,
		`<queueMaxResourcesDefault>4 gb</queueMaxResourcesDefault>`,
		`<queueMaxResourcesDefault>1024 mb</queueMaxResourcesDefault>`,
		`<queueMaxResourcesDefault>memory-mb=10%, vcores=4</queueMaxResourcesDefault>`,
		`<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>`,
		`<defaultQueueSchedulingPolicy>lottery</defaultQueueSchedulingPolicy>`,
		`<defaultMinSharePreemptionTimeout>1.5</defaultMinSharePreemptionTimeout>`,
		`<queuePlacementPolicy><rule name="user"/><rule name="default"/></queuePlacementPolicy>`,
		`<queuePlacementPolicy><rule name="specified"/></queuePlacementPolicy>`,
		`<queuePlacementPolicy><rule name="nestedUserQueue"/></queuePlacementPolicy>`,
		`<queueMaxAMShareDefault/>`, `<unknown>1</unknown>`))
}

// requested returns the queue that a job names.
func (d *fairDice) requested(hasRules bool) string {
	switch {
	case hasRules && d.chance(50), d.chance(5):
		return pick(d.dice, "", "default")
	case d.chance(12) || len(d.leaves) == 0:
		return pick(d.dice, append([]string{"root", "root.a", "root.fresh"}, d.parents...)...) +
			pick(d.dice, ".n1", ".n1", ".n2", ".n3.n4", "")
	}
	return strings.TrimPrefix(pick(d.dice, d.leaves...), pick(d.dice, "", "root."))
}
