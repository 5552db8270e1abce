package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// story is a scenario on one node of 10 CPUs and 10Gi, unless it names others. ONE in it is a task's size of a tenth.
type story struct{ name, policy, settings, scenario string }

func tell(t *testing.T, stories ...story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) { meetExpectations(t, s.write(t)) })
	}
}

func (s story) write(t *testing.T) (path string) {
	directory := t.TempDir()
	scenario := "queues: policy\n" + strings.ReplaceAll(s.scenario, "ONE", "resources: {cpu: 1, memory: 1Gi}")
	if s.settings != "" {
		scenario += "\nsettings: site.xml"
	}
	if !strings.Contains(scenario, "\nnodes:") {
		scenario += "\nnodes: [{name: node, resources: {cpu: 10, memory: 10Gi}}]"
	}
	for name, text := range map[string]string{"policy": s.policy, "site.xml": s.settings, "s.yaml": scenario} {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(directory, "s.yaml")
}

// contest has job a fill the node from queue a, and job b ask for all of it from queue b after a minute.
func contest(until string, bRuns int) string {
	return contestIn("root.a", "root.b", until, bRuns)
}

func contestIn(a, b, until string, bRuns int) string {
	return fmt.Sprintf(`until: %s
jobs:
  - {name: a, queue: %s, user: ann, tasks: [{count: 10, gracePeriod: 0s, ONE}]}
  - {name: b, queue: %s, user: bob, at: 1m, tasks: [{count: 10, ONE}]}
expect: [{job: b, running: %d, evicted: 0}, {job: a, evicted: %[4]d}]`, until, a, b, bRuns)
}

func properties(prefix, pairs string) string {
	text := "<configuration>"
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(name, "yarn.") {
			name = prefix + name
		}
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	return text + "</configuration>"
}

func yuniKorn(partition, queues string) string {
	return fmt.Sprintf(`partitions: [{name: default, %s queues: [{name: root, submitacl: "*", queues: [%s]}]}]`,
		partition, queues)
}

func TestYuniKornPreemption(t *testing.T) {
	const b = "{name: b, resources: {guaranteed: {vcore: 4}}}"
	tell(t,
		story{"not before the delay", yuniKorn("", "{name: a}, "+b), "", contest("89s", 0)},
		story{"up to the guarantee", yuniKorn("", "{name: a}, "+b), "", contest("90s", 4)},
		story{"switched off", yuniKorn("preemption: {enabled: false},", "{name: a}, "+b), "", contest("1h", 0)},
		story{"not without a guarantee", yuniKorn("", "{name: a}, {name: b}"), "", contest("1h", 0)},
		story{"down to the victim's guarantee", yuniKorn("", "{name: a, resources: {guaranteed: {vcore: 7}}}, "+b), "",
			contest("1h", 3)},
		story{"disabled", yuniKorn("", "{name: a, properties: {preemption.policy: disabled}}, "+b), "",
			contest("1h", 0)},
		story{"an ancestor's guarantee",
			yuniKorn("", "{name: a}, {name: p, resources: {guaranteed: {vcore: 2}}, queues: [{name: b}]}"), "",
			contestIn("root.a", "root.p.b", "1h", 2)},
		story{"not out of a fence",
			yuniKorn("", "{name: a}, {name: p, properties: {preemption.policy: fence}, queues: ["+b+"]}"), "",
			contestIn("root.a", "root.p.b", "1h", 0)},
		story{"into a fence",
			yuniKorn("", "{name: p, properties: {preemption.policy: fence}, queues: [{name: a}]}, "+b), "",
			contestIn("root.p.a", "root.b", "1h", 4)},
		story{"not against an offset", yuniKorn("", "{name: a, properties: {priority.offset: 1}}, "+b), "",
			contest("1h", 0)},
		story{"under a full parent",
			yuniKorn("", "{name: p, resources: {max: {vcore: 6}}, queues: [{name: a}, "+b+"]}"), "",
			contestIn("root.p.a", "root.p.b", "90s", 4)},
		story{"not for work that a user limit stops",
			yuniKorn("", "{name: a}, {name: b, resources: {guaranteed: {vcore: 4}}, "+
				"limits: [{users: [bob], maxresources: {vcore: 1}}]}"), "", contest("1h", 1)},
		story{"behind a priority fence", yuniKorn("", "{name: a, properties: {priority.policy: fence}}, "+b), "", `
jobs: [{name: a, queue: a, priority: 99, tasks: [{count: 10, ONE}]}, {name: b, queue: b, at: 1, tasks: [{ONE}]}]
expect: [{job: b, running: 1}]`},
		story{"a daemon of a higher priority, whatever the guarantees", yuniKorn("preemption: {enabled: false},",
			"{name: a, resources: {guaranteed: {vcore: 10}}}, {name: b}"), "", `until: 31s
jobs:
  - {name: a, queue: a, tasks: [{count: 10, ONE}]}
  - {name: b, queue: b, at: 1, priority: 1, tasks: [{daemon: true, ONE}, {name: other, ONE}]}
expect: [{job: b, task: main, running: 1}, {evicted: 1}]`},
	)
}

func TestFairPreemption(t *testing.T) {
	on := func(more string) string { return properties("yarn.scheduler.fair.", "preemption=true "+more) }
	fair := func(top, a, b string) string {
		return fmt.Sprintf(`<allocations>%s<queue name="a">%s</queue><queue name="b">%s</queue></allocations>`,
			top, a, b)
	}
	const (
		timeout = "<defaultFairSharePreemptionTimeout>10</defaultFairSharePreemptionTimeout>"
		whole   = timeout + "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>"
		minimum = "<minResources>3072 mb, 0 vcores</minResources>" +
			"<minSharePreemptionTimeout>10</minSharePreemptionTimeout>"
	)
	tell(t,
		story{"never without a timeout", fair("", "", ""), on(""), contest("1h", 0)},
		story{"not while switched off", fair(whole, "", ""), properties("", ""), contest("1h", 0)},
		story{"not before the timeout and the warning", fair(whole, "", ""), on(""), contest("84s", 0)},
		story{"to the fair share", fair(whole, "", ""), on(""), contest("85s", 5)},
		story{"to half of it by default", fair(timeout, "", ""), on(""), contest("1h", 2)},
		story{"by weight", fair(whole, "", "<weight>4</weight>"), on(""), contest("1h", 8)},
		story{"to the minimum", fair("", "", minimum), on(""), contest("1h", 3)},
		story{"not from a protected queue", fair(whole, "<allowPreemptionFrom>false</allowPreemptionFrom>", ""), on(""),
			contest("1h", 0)},
		story{"between the jobs of a queue", fair(whole, "", ""), on(""), contestIn("a", "a", "1h", 5)},
		story{"not in a cluster with free resources", fair(whole, "", ""), on(""),
			strings.Replace(contest("1h", 0), "{count: 10, ONE}", "{count: 10, nodeSelector: {k: v}, ONE}", 1) +
				"\nnodes: [{name: node, labels: {k: v}, resources: {cpu: 10, memory: 10Gi}}, " +
				"{name: late, at: 1s, resources: {cpu: 10, memory: 10Gi}}]"},
		story{"not a protected driver", fair("", "<weight>0</weight>", minimum), on("am.preemption=false"), `
jobs:
  - {name: a, queue: a, tasks: [{driver: true, startOn: node, resources: {cpu: 1, memory: 10Gi}}]}
  - {name: b, queue: b, at: 1, tasks: [{ONE}]}
expect: [{evicted: 0}]`},
	)
}

func TestCapacityPreemption(t *testing.T) {
	on := func(more string) string {
		return properties("yarn.resourcemanager.monitor.capacity.preemption.",
			"yarn.resourcemanager.scheduler.monitor.enable=true "+more)
	}
	capacity := func(a, b int, more string) string {
		return properties("yarn.scheduler.capacity.root.", fmt.Sprintf(
			"queues=a,b,c a.capacity=%d b.capacity=%d c.capacity=%d a.user-limit-factor=10 b.user-limit-factor=10 %s",
			a, b, 100-a-b, more))
	}
	const (
		atOnce  = "total_preemption_per_round=1 natural_termination_factor=1 "
		balance = "preemption-to-balance-queue-after-satisfied.enabled=true"
		within  = atOnce + "intra-queue-preemption.enabled=true "
	)
	urgent := func(bRuns int) string {
		return strings.ReplaceAll(contestIn("a", "a", "1h", bRuns), "user: bob", "user: ann, priority: 5")
	}
	tell(t,
		story{"not before the warning", capacity(50, 50, ""), on(atOnce), contest("74s", 0)},
		story{"to the guarantee", capacity(50, 50, ""), on(atOnce), contest("75s", 5)},
		story{"a small limit per round takes one task a round", capacity(50, 50, ""), on(""), contest("78s", 2)},
		story{"and gets there", capacity(50, 50, ""), on(""), contest("1h", 5)},
		story{"not in the dead zone", capacity(50, 50, ""), on("max_ignored_over_capacity=0.4"), contest("1h", 3)},
		story{"only observing", capacity(50, 50, ""), on("observe_only=true"), contest("1h", 0)},
		story{"not from a protected queue", capacity(50, 50, "a.disable_preemption=true"), on(""), contest("1h", 0)},
		story{"not past the user's limit", capacity(50, 50, "b.user-limit-factor=0.4"), on(""), contest("1h", 2)},
		story{"not past the guarantee", capacity(20, 30, ""), on(atOnce), contest("1h", 3)},
		story{"balancing waits longer", capacity(20, 30, ""), on(atOnce + balance), contest("359s", 3)},
		story{"and divides the surplus", capacity(20, 30, ""), on(atOnce + balance), contest("6m", 6)},
		story{"not within a queue by default", capacity(100, 0, "a.minimum-user-limit-percent=30"), on(atOnce),
			contestIn("a", "a", "1h", 0)},
		story{"down to just above the user limit", capacity(100, 0, "a.minimum-user-limit-percent=30"), on(within),
			contestIn("a", "a", "1h", 3)},
		story{"not by priority while the user limit is first", capacity(100, 0, ""),
			on(within + "yarn.cluster.max-application-priority=9"), urgent(0)},
		story{"by priority", capacity(100, 0, ""),
			on(within + "yarn.cluster.max-application-priority=9 " +
				"intra-queue-preemption.preemption-order-policy=priority_first"), urgent(10)},
	)
}

func TestPreemptionInAllotsOwnFormat(t *testing.T) {
	native := func(preemption, a, b string) string {
		return fmt.Sprintf("version: 1\npreemption: {%s}\nqueues: {a: {%s}, b: {%s}}", preemption, a, b)
	}
	reclaiming := native("", "", "guarantee: {cpu: 4}")
	const b = "{name: b, queue: b, at: 1m, tasks: [{count: 4, ONE}]}"
	tell(t,
		story{"to the guarantee by default", native("", "", "guarantee: {cpu: 4}"), "", contest("1h", 4)},
		story{"nothing without a guarantee", native("", "", ""), "", contest("1h", 0)},
		story{"nothing if it is turned off", native("reclaim: none", "", "guarantee: {cpu: 4}"), "", contest("1h", 0)},
		story{"to a fair share", native("reclaim: fairShare", "", ""), "", contest("90s", 5)},
		story{"not within a minimum run", native("reclaim: fairShare", "eviction: {minimumRun: 10m}", ""), "",
			contest("599s", 0)},
		story{"but right after it", native("reclaim: fairShare", "eviction: {minimumRun: 10m}", ""), "",
			contest("10m", 5)},
		story{"not between equal priorities", native("within: priority", "", ""), "", contestIn("a", "a", "1h", 0)},
		story{"by priority", native("within: priority", "", ""), "",
			strings.Replace(contestIn("a", "a", "90s", 10), "user: bob", "priority: 1", 1)},
		story{"not for a task that never preempts", reclaiming, "",
			strings.Replace(contest("1h", 0), "10, ONE", "10, preemptionPolicy: Never, ONE", 1)},
		story{"within a budget, and then from tasks that opt out", reclaiming, "", `
jobs:
  - {name: budgeted, queue: a, at: 1, tasks: [{count: 5, maxUnavailable: 1, ONE}]}
  - {name: opted, queue: a, tasks: [{count: 5, allowPreemption: false, ONE}]}
  - ` + b + `
expect: [{job: budgeted, evicted: 1}, {job: opted, evicted: 3}]`},
		story{"a gang goes whole, and takes a victim for each member", reclaiming, "", `
jobs:
  - {name: a, queue: a, gang: true, tasks: [{count: 8, ONE}]}
  - {name: loose, queue: a, tasks: [{count: 2, ONE}]}
  - ` + strings.Replace(b, "at:", "gang: true, at:", 1) + `
expect: [{job: a, evicted: 8, running: 0}, {job: loose, evicted: 0}, {job: b, running: 4}]`},
		story{"no part of a gang preempts", reclaiming, "",
			strings.Replace(contest("1h", 0), "user: bob", "gang: true", 1)},
	)
}

func TestResultListsPreemptions(t *testing.T) {
	s := story{policy: twoQueues, scenario: `
jobs: [{name: a, queue: a, tasks: [{count: 10, ONE}]}, {name: b, queue: b, at: 1m, tasks: [{ONE}]}]
events: [{at: 100s, cordon: node}]`}
	result, err := Run(t.Context(), read(t, s.write(t)), Options{Audit: true})
	if err != nil || len(result.Plans) != 1 {
		t.Fatalf("got %v and %v", result, err)
	}
	const want = "{90 guarantee root.b [{b main node  false}] [{a main node  false}] false " +
		"once the terminating pods have gone, its node is cordoned}"
	if got := fmt.Sprint(*result.Plans[0]); got != want {
		t.Errorf("got %s", got)
	}
}
