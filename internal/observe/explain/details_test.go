package explain

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

var rewrite = flag.Bool("rewrite", false, "write testdata/explanations.txt anew")

const (
	plain    = "queues: {a: {}, b: {}}"
	reclaims = "preemption: {reclaim: guarantee}\neviction: {guaranteeDelay: 0s}\n"
	owed     = reclaims + "queues: {a: {guarantee: {cpu: 4}}, b: {}}"
	within   = "preemption: {reclaim: none, within: priority}\neviction: {withinDelay: 0s}\n"

	userLimits = "preemption: {reclaim: none, within: userLimit}\neviction: {withinDelay: 0s}\n" +
		"queues: {a: {guarantee: {cpu: 4}, userLimit: {minimumPercent: 25}}}"
)

// reclaimWith is the policy owed, with one more setting under "preemption".
func reclaimWith(setting string) string {
	return strings.Replace(owed, "guarantee}", "guarantee, "+setting+"}", 1)
}

func behindB(changes ...change) func(*stage) {
	return func(s *stage) {
		s.add("other", "b", 4)
		s.add("it", "a", 2, changes...)
	}
}

func behindOwnQueue(s *stage) {
	s.add("other", "a", 4)
	s.add("it", "a", 2)
}

func beside(changes ...change) func(*stage) {
	return func(s *stage) {
		s.add("other", "a", 1)
		s.add("it", "a", 1, changes...)
	}
}

func afterAnHour(s *stage) {
	s.add("other", "a", 3)
	s.pass(time.Hour)
	s.add("it", "a", 1)
}

type story struct {
	name, policy string
	play         func(*stage)
}

var stories = []story{
	{"its turn is to come", plain, func(s *stage) { s.must(s.Submit(s.task("it", "a", 1))) }},
	{"no such queue", plain, func(s *stage) { s.add("it", "c", 1) }},
	{"a misspelt queue", "queues: {speech: {}, vision: {}}", func(s *stage) { s.add("it", "visoon", 1) }},
	{"a refused start", plain, func(s *stage) {
		s.add("it", "a", 1)
		s.StartFailed("it", s.now)
	}},
	{"a full parent", "queues: {p: {maximum: {cpu: 5}, queues: {a: {}, b: {}}}}", func(s *stage) {
		s.node("m", 4)
		for i, cpus := range []int64{1, 2, 1, 1} {
			s.add(fmt.Sprint("job", i), "p.b", cpus)
		}
		s.add("earlier", "p.a", 2)
		s.add("it", "p.a", 2)
	}},
	{
		"a user's limit",
		reclaims + "queues: {a: {guarantee: {cpu: 4}, limits: [{users: [ann], maximum: {cpu: 1}}]}}",
		beside(),
	},
	{"quota that is committed", "queues: {a: {maximum: {cpu: 3}}, b: {}}", func(s *stage) {
		s.add("other", "b", 4)
		s.add("earlier", "a", 2)
		s.add("it", "a", 2)
	}},
	{"quota that is reserved", "queues: {a: {maximum: {cpu: 3}}}", func(s *stage) {
		s.add("other", "a", 2)
		s.add("earlier", "a", 3)
		s.add("it", "a", 1)
	}},
	{"a reservation of quota", "queues: {a: {maximum: {cpu: 3}}}", func(s *stage) {
		s.add("other", "a", 2)
		s.add("it", "a", 3)
		s.add("later", "a", 1)
	}},
	{"above a maximum", "queues: {a: {maximum: {cpu: 3}}}", func(s *stage) { s.gang(2, 2) }},
	{"above the largest task", "queues: {a: {largestTask: {cpu: 1}}}", func(s *stage) { s.add("it", "a", 2) }},
	{"a cap of none, and no node large enough", "queues: {a: {maxJobs: 0}}", func(s *stage) { s.add("it", "a", 9) }},
	{"two maximums", "queues: {p: {maximum: {cpu: 2}, queues: {a: {maximum: {cpu: 2}}}}}", func(s *stage) {
		s.add("other", "p.a", 1)
		s.add("it", "p.a", 2)
	}},
	{
		"an open pool",
		"pools: {p: {selector: {name: m}}}\nqueues: {a: {inPools: {p: {maximum: {cpu: 0}}}}}",
		func(s *stage) {
			s.node("m", 4)
			s.add("other", "a", 4)
			s.add("it", "a", 1)
		},
	},
	{"a cap on jobs", "queues: {a: {maxJobs: 1}}", beside()},
	{"a user's share", "queues: {a: {guarantee: {cpu: 4}, userLimit: {minimumPercent: 25}}}", func(s *stage) {
		s.add("other", "a", 3)
		s.add("bob's", "a", 2, ofBob)
		s.add("it", "a", 1)
	}},
	{"the drivers' share", "queues: {a: {drivers: {share: 0.25}}}", func(s *stage) {
		s.add("other", "a", 1, driver)
		s.add("it", "a", 1, driver)
	}},
	{"a claim that another queue pays for", "queues: {a: {maximum: {cpu: 2}}, b: {}}", func(s *stage) {
		sharing := func(isCharged bool) change {
			claim := model.SharedClaim{Name: "claim", Request: cores(1), IsCharged: isCharged}
			return func(t *model.Task) { t.Spec.SharedClaims = []model.SharedClaim{claim} }
		}
		s.add("payer", "b", 1, sharing(true))
		s.add("other", "a", 1)
		s.add("it", "a", 1, sharing(false))
	}},
	{"a preferred node", owed + "\nnodes: {nodeDelay: 1m}", func(s *stage) {
		preferred := []model.Preference{{Filter: named("m"), Weight: 1}}
		s.add("it", "a", 1, func(t *model.Task) { t.Spec.Prefer = preferred })
	}},
	{"a lifetime", "queues: {a: {maxLifetime: 1s}, b: {}}", behindB()},
	{
		"a closed pool",
		"pools: {p: {selector: {name: m}, access: exclusive}}\nqueues: {a: {allowedPools: none}}",
		func(s *stage) { s.add("it", "a", 1, on("m")) },
	},
	{"victims that are terminating", owed, behindB()},
	{"a victim that is slow to terminate", owed, func(s *stage) {
		s.add("other", "b", 4, func(t *model.Task) { t.Grace = time.Hour })
		s.add("it", "a", 2)
	}},
	{"a daemon", plain, func(s *stage) {
		s.must(s.Occupy("stranger", &model.Spec{Request: cores(4)}, "n"))
		s.add("it", "a", 1, func(t *model.Task) { t.Spec.Daemon = true })
	}},
	{"a full cluster", "preemption: {reclaim: none}\n" + plain, func(s *stage) {
		s.node("small", 1)
		behindB()(s)
	}},
	{"no nodes", plain, func(s *stage) {
		s.RemoveNode("n")
		s.add("it", "a", 1)
	}},
	{"a gang", owed, func(s *stage) {
		s.must(s.Occupy("stranger", &model.Spec{Request: cores(1)}, "n"))
		s.gang(2, 2)
	}},
	{"a gang that no autoscaler completes", plain, func(s *stage) {
		s.ExpectAutoscaler()
		s.gang(2, 3)
		s.pass(model.ScaleUpTimeout)
	}},
	{"a percentage of the present nodes", "queues: {a: {maximum: 25%}}", func(s *stage) { s.add("it", "a", 2) }},
	// Each member keeps the others out of its zone, and the two zones have many nodes.
	{"a search for nodes that gives up", plain, func(s *stage) {
		for i := range 40 {
			zone := affinity.Traits{Labels: map[string]string{"name": fmt.Sprint(i % 2)}}
			s.must(s.SetNode(model.Node{Name: fmt.Sprint("m", i), Capacity: cores(4), Traits: zone}))
		}
		s.gang(4, 1, ruled(affinity.AntiAffinity, "it"), func(t *model.Task) { t.Spec.Traits = labelled("it") })
	}},
	{"a gang in one domain", plain, func(s *stage) {
		s.node("m", 4)
		s.gang(2, 3, func(t *model.Task) { t.Topology = model.Topology{{Required: "name"}} })
	}},
	{"a gang that is larger than the cluster", owed, func(s *stage) {
		s.node("m", 4)
		s.gang(5, 2)
	}},
	{"a gang that the nodes hold only in pieces", plain, func(s *stage) {
		s.node("m", 5)
		s.gang(3, 3)
	}},
	{"a gang among scattered free resources", plain, func(s *stage) {
		s.node("m", 4)
		s.add("one", "b", 1, on("n"))
		s.add("two", "b", 1, on("m"))
		s.gang(3, 2)
	}},
	{"a gang with one pod on each node", plain, func(s *stage) {
		s.node("m", 4)
		s.gang(3, 1, ruled(affinity.AntiAffinity, "it"), func(t *model.Task) { t.Spec.Traits = labelled("it") })
	}},
	{"a gang behind an alike gang's reservation", plain, func(s *stage) {
		apart := []change{ruled(affinity.AntiAffinity, "it"), func(t *model.Task) { t.Spec.Traits = labelled("it") }}
		s.node("m", 4)
		s.add("other", "b", 3, on("m"))
		peer := s.task("peer", "a", 2, append(apart, inJob("earlier"))...)
		s.must(s.Submit(s.task("earlier", "a", 2, apart...), peer))
		s.add("later", "a", 1, on("m"))
		s.gang(2, 2, apart...)
		s.Inquire("earlier") // This answer must not serve for both gangs.
	}},
	{"a gang with a pod that is too large", plain, func(s *stage) {
		s.node("m", 4)
		s.must(s.Submit(s.task("it", "a", 1), s.task("large", "a", 5, inJob("it"))))
		s.pass(time.Second)
	}},
	{"a gang with a pod that selects no node", plain, func(s *stage) {
		s.must(s.Submit(s.task("it", "a", 1), s.task("choosy", "a", 1, inJob("it"), on("m"))))
		s.pass(time.Second)
	}},
	{"a label that no node has", plain, func(s *stage) {
		s.gang(2, 1, func(t *model.Task) { t.Topology = model.Topology{{Required: "rack"}} })
	}},
	{"a gang whose domains are busy", plain, func(s *stage) {
		s.node("m", 4)
		s.add("one", "b", 1, on("n"))
		s.add("two", "b", 2, on("m"))
		s.gang(2, 2, func(t *model.Task) { t.Topology = model.Topology{{Required: "name"}} })
	}},
	{"a part of a gang in one domain", plain, func(s *stage) {
		s.node("m", 4)
		part := func(t *model.Task) { t.Job, t.Topology = "it", model.Topology{{Name: "p", Required: "name"}} }
		s.must(s.Submit(s.task("it", "a", 1), s.task("one", "a", 3, part), s.task("two", "a", 3, part)))
		s.pass(time.Second)
	}},
	{"a pod that is larger than the nodes that it selects", owed, func(s *stage) {
		s.node("m", 8)
		s.add("it", "a", 5, on("n"))
	}},
	{"a pod as large as a node that has a daemon", plain, func(s *stage) {
		s.must(s.Occupy("agent", &model.Spec{Request: cores(1), Daemon: true}, "n"))
		s.add("it", "a", 4)
	}},
	{"a reservation on a node", plain, func(s *stage) {
		s.add("other", "a", 3, lasting(time.Hour))
		s.add("it", "a", 4)
		s.add("later", "a", 1)
	}},
	{"no place for a reservation", "holds: 1\n" + plain, func(s *stage) {
		s.node("m", 4)
		s.add("one", "a", 3)
		s.add("two", "a", 3)
		s.add("earlier", "a", 4)
		s.add("it", "a", 2)
		s.add("later", "a", 1)
	}},
	{"a reserved node", plain, func(s *stage) {
		s.add("other", "a", 3)
		s.add("earlier", "a", 4)
		s.add("it", "a", 1)
	}},
	{"a selector", plain, beside(on("m"))},
	{"affinity", plain, beside(ruled(affinity.Affinity, "absent"))},
	{"anti-affinity", plain, beside(ruled(affinity.AntiAffinity, "other"))},
	{"another's anti-affinity", plain, func(s *stage) {
		s.add("other", "a", 1, ruled(affinity.AntiAffinity, "it"))
		s.add("it", "a", 1)
	}},
	{"a host port", plain, beside(ruled(affinity.Exclusive, "other"))},
	{"spread", plain, func(s *stage) {
		s.node("m", 0)
		beside(ruled(affinity.Spread, "other"), func(t *model.Task) { t.Spec.Traits.Labels["name"] = "other" })(s)
	}},
	{"a volume", owed, beside(func(t *model.Task) { t.Claims = noVolume{} })},
	{"the rule of a task with a reservation", plain, func(s *stage) {
		s.node("m", 1)
		s.add("other", "a", 3)
		s.add("earlier", "a", 4, ruled(affinity.AntiAffinity, "it"))
		s.add("it", "a", 0, on("n"))
	}},

	{"a delay", "preemption: {reclaim: guarantee}\nqueues: {a: {guarantee: {cpu: 4}}, b: {}}", behindB()},
	{"a delay without end", strings.Replace(owed, "0s", "never", 1), behindB()},
	{"no guarantee", reclaims + plain, behindB()},
	{"beyond the guarantee", reclaims + "queues: {a: {guarantee: {cpu: 1}}, b: {}}", behindB()},
	{"beyond the guarantee with a reservation", owed, func(s *stage) {
		s.add("other", "a", 3)
		s.add("large", "a", 4)
		s.add("it", "a", 1)
	}},
	{"beyond the fair share", "preemption: {reclaim: fairShare}\nqueues: {a: {}, b: {weight: 3}}", behindB()},
	{"preemptionPolicy", owed, behindB(func(t *model.Task) { t.Spec.NeverEvicts = true })},
	{"an emptier cluster", reclaimWith("utilization: 0.9"), func(s *stage) {
		s.node("m", 1)
		behindB()(s)
	}},
	{"alone in its queue", "preemption: {within: priority}\n" + plain, behindB()},
	{"a driver that is terminating", owed, func(s *stage) {
		s.add("driver", "a", 3, driver, inJob("it"))
		s.SetTerminating("driver", s.now.Add(time.Minute))
		s.add("it", "a", 2)
	}},
	{"protected victims", strings.Replace(owed, "b: {}", "b: {eviction: {protected: true}}", 1), behindB()},
	{"protected from each other", within + "queues: {a: {eviction: {protectedWithin: true}}}", behindOwnQueue},
	{
		"too little use for preemption within a queue",
		"preemption: {reclaim: none, within: priority, withinThreshold: 0.9}\nqueues: {a: {guarantee: {cpu: 8}}}",
		behindOwnQueue,
	},
	{"beyond a user's share", userLimits, func(s *stage) {
		s.add("other", "a", 2)
		s.add("bob's", "a", 2, ofBob)
		s.add("bob's next", "a", 2, ofBob)
		s.add("it", "a", 2)
	}},
	{"a dry run", reclaimWith("dryRun: true"), behindB()},
	{"a limit per round", strings.Replace(owed, "guarantee}", "capacity, round: 1h, pace: 0.1}", 1), func(s *stage) {
		s.add("one", "b", 2)
		s.add("two", "b", 2)
		s.add("earlier", "a", 2)
		s.add("it", "a", 2)
	}},
	{"a cancelled plan", owed, func(s *stage) {
		behindB()(s)
		s.EvictionFailed("other", s.now)
		s.pass(time.Second)
	}},
	// Queue b can spare less than the gang needs, in too many ways to try them all.
	{"a search for a gang that gives up", reclaims + "queues: {a: {guarantee: {cpu: 8}}, b: {guarantee: {cpu: 9}}}",
		func(s *stage) {
			s.node("n", 12)
			for i := range 12 {
				s.add(fmt.Sprint("other", i), "b", 1)
			}
			s.gang(2, 2)
		},
	},
	// Queue b can spare just what is needed, which is odd, and has only even tasks.
	{
		"a search that gives up",
		strings.Replace(reclaims, "}", ", overshoot: false}", 1) +
			"queues: {a: {guarantee: {cpu: 141}}, b: {guarantee: {cpu: 459}}}",
		func(s *stage) {
			s.node("n", 600)
			for cpus := int64(2); cpus <= 48; cpus += 2 {
				s.add(fmt.Sprint("other", cpus), "b", cpus)
			}
			// These are most of what stays in its way, but node n might do in spite of them.
			s.node("m", 5*141)
			for i := range 5 {
				s.must(s.Occupy(fmt.Sprint("stranger", i), &model.Spec{Request: cores(141)}, "m"))
			}
			s.add("it", "a", 141)
		},
	},
	{"preemptions that are reversed", strings.Replace(owed, "{reclaim:", "{within: priority, reclaim:", 1),
		func(s *stage) {
			s.add("other", "b", 4)
			s.add("it", "a", 4)
			for range model.MaxReversals {
				s.Remove("other")
				s.pass(time.Second)
				s.add("urgent", "a", 4, func(t *model.Task) { t.Priority = 1 })
				s.pass(time.Minute)
				s.Remove("it")
				s.Remove("urgent")
				s.add("other", "b", 4)
				s.add("it", "a", 4)
			}
		},
	},
	{"a paused queue", "queues: {p: {queues: {a: {}}}}", func(s *stage) {
		s.SetQueueState("root.p", model.Paused)
		s.add("it", "p.a", 1)
	}},
	{"a paused job", plain, func(s *stage) {
		s.SetJobControls("it", model.JobControls{IsPaused: true})
		s.add("it", "a", 1)
	}},
	{"a queue's budget", "queues: {a: {budget: {hours: {cpu: 2}, period: week}}}", afterAnHour},
	{"a user's budget", "queues: {a: {limits: [{users: ['*'], budget: {hours: {cpu: 2}, period: day}}]}}", afterAnHour},
	{"past use", "pastUse: {halfLife: 1d}\n" + plain, func(s *stage) {
		s.add("other", "a", 4)
		s.pass(time.Hour)
		s.add("sibling", "b", 4)
		s.add("neighbour", "a", 4, ofBob)
		s.add("it", "a", 4)
	}},
	{"a lent pool", owed + "\npools: {p: {selector: {name: n}, access: lent}}", func(s *stage) {
		s.add("other", "b", 4, on("n"))
		s.add("it", "a", 2)
	}},
}

// The stories must between them bring the engine to give every kind of reason, shortage, failure and blocker.
func TestEveryReasonIsExplained(t *testing.T) {
	var all strings.Builder
	seen := map[any]bool{}
	for _, story := range slices.Concat(stories, searchesInVain) {
		s := newStage(t, story.policy)
		story.play(s)
		in, waits := s.Inquire("it")
		if !waits {
			t.Errorf("with %s, it does not wait", story.name)
			continue
		}
		seen[in.Reason.Kind], seen[in.Failure], seen[in.Ineligibility.Kind] = true, true, true
		seen[in.Shortage.Kind], seen[in.Shortage.Supply], seen[in.Blocker.Kind] = true, true, true
		for _, o := range in.Obstacles {
			seen[o.Reason.Kind] = true
		}
		var x view.Explanation
		Details(&x, &in, view.Everything, s.names, s.now)
		fmt.Fprintf(&all, "== %s\nShort: %s\n", story.name, Wait(in.Wait, s.Diagnose(in.Wait), s.names))
		for _, line := range x.Lines {
			fmt.Fprintf(&all, "%s: %s\n", line.Topic, line.Text)
		}
		if x.Lines[0].Topic != TopicWhy || x.Lines[len(x.Lines)-1].Topic != TopicRemedy {
			t.Errorf("%s lacks a cause or a remedy: %v", story.name, x.Lines)
		}
	}
	wantAll(t, seen, model.BreaksReservation)
	wantAll(t, seen, model.CancelledRecently)
	wantAll(t, seen, model.Delayed)
	wantAll(t, seen, model.TooFewPlaces)
	wantAll(t, seen, model.FreeNow)
	wantAll(t, seen, model.BlockedByUserShare)

	const path = "testdata/explanations.txt"
	if *rewrite {
		newStage(t, "").must(os.WriteFile(path, []byte(all.String()), 0o600))
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != all.String() {
		t.Errorf("the explanations differ from %s (%v): run this with -args -rewrite, and read the changes", path, err)
	}
}

func TestEveryRuleHasANameAndAReason(t *testing.T) {
	for rule := model.ForDaemon; rule <= model.ForDrain; rule++ {
		if words := rules[rule]; words.name == "" || words.reason == "" {
			t.Errorf("rule %d has only %q", rule, words)
		}
	}
}

func wantAll[Kind ~uint8](t *testing.T, seen map[any]bool, last Kind) {
	for kind := Kind(1); kind <= last; kind++ {
		if !seen[kind] {
			t.Errorf("no story has the %T %d", kind, kind)
		}
	}
}
