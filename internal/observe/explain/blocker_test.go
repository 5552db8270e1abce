package explain

import (
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
)

// owedAgainst is the policy owed, with some settings for queue b.
func owedAgainst(settings string) string {
	return strings.Replace(owed, "b: {}", "b: {"+settings+"}", 1)
}

func urgent(t *model.Task) { t.Priority = 7 }

// behind fills the node with one task of queue b.
func behind(changes ...change) func(*stage) {
	return func(s *stage) {
		s.add("other", "b", 4, changes...)
		s.add("it", "a", 2)
	}
}

// behindThreeOfB leaves each of two nodes with too little for a task of 4, and queue b with 3 in use.
func behindThreeOfB(s *stage) {
	s.node("m", 4)
	s.add("one", "b", 2, on("n"))
	s.add("two", "b", 1, on("m"))
	s.add("it", "a", 4)
}

const (
	staying    = "preemption: {moves: false, overshoot: false}\neviction: {guaranteeDelay: 0s}\n"
	fairShares = "eviction: {fairShareDelay: 0s}\npreemption: {reclaim: fairShare, "
)

// searchesInVain has a story for each cause that keeps a task from being a victim.
var searchesInVain = []story{
	{"another scheduler's pod", owed, func(s *stage) {
		s.must(s.Occupy("stranger", &model.Spec{Request: cores(4)}, "n"))
		s.add("it", "a", 2)
	}},
	{"its own job", reclaims + "queues: {a: {guarantee: {cpu: 8}}}", func(s *stage) {
		s.add("other", "a", 4, inJob("it"))
		s.add("it", "a", 2)
	}},
	{"its own queue", reclaims + "queues: {a: {guarantee: {cpu: 8}}}", behindOwnQueue},
	{"another queue, by priority", within + plain, func(s *stage) {
		s.add("other", "b", 4)
		s.add("sibling", "a", 0)
		s.add("it", "a", 2, urgent)
	}},
	{"an equal priority", within + plain, behindOwnQueue},
	{"a higher priority", owed, behind(urgent)},
	{
		"a fence",
		reclaims + "queues: {p: {eviction: {fence: true}, queues: {a: {guarantee: {cpu: 4}}, c: {}}}, b: {}}",
		func(s *stage) {
			s.add("other", "b", 4)
			s.add("it", "p.a", 2)
		},
	},
	{"a daemon's anti-affinity", owed, func(s *stage) {
		s.must(s.Occupy("agent", &model.Spec{Daemon: true, Traits: labelled("agent")}, "n"))
		s.add("it", "a", 1, ruled(affinity.AntiAffinity, "agent"))
	}},
	{"a protected driver", owedAgainst("eviction: {protectedDrivers: true}"), behind(driver)},
	{"a minimum run", owedAgainst("eviction: {minimumRun: 5m}"), behind()},
	{"a refused eviction", owed, func(s *stage) {
		behind()(s)
		s.EvictionFailed("other", s.now)
		s.pass(time.Minute)
	}},
	{"a long grace period", within + plain, func(s *stage) {
		s.add("other", "a", 4)
		s.SetTerminating("other", s.now.Add(time.Hour))
		s.add("it", "a", 2, urgent)
	}},
	{
		"a job that is preempting",
		reclaims + "queues: {a: {guarantee: {cpu: 4}}, b: {guarantee: {cpu: 2}}, c: {}}",
		func(s *stage) {
			s.node("m", 1)
			s.add("small", "c", 1, on("m"))
			s.add("leader", "b", 1, driver, on("n"), inJob("other"))
			s.add("worker", "b", 1, on("m"), inJob("other"))
			s.add("borrower", "b", 3, on("n"), inJob("other"))
			s.add("it", "a", 4)
		},
	},
	{"a guarantee in the way", owedAgainst("guarantee: {cpu: 4}"), behind()},
	{
		"too little beyond a guarantee",
		staying + "queues: {a: {guarantee: {cpu: 4}}, b: {guarantee: {cpu: 3}}}",
		behind(),
	},
	{
		"a guarantee under a full parent",
		reclaims +
			"queues: {p: {maximum: {cpu: 2}, queues: {a: {guarantee: {cpu: 1}}, b: {eviction: {protected: true}}}}}",
		func(s *stage) {
			s.add("other", "p.b", 2)
			s.add("it", "p.a", 1)
		},
	},
	{"a fair share in the way", fairShares + "moves: false}\n" + plain, behindThreeOfB},
	{"a job's part in the way", fairShares + "perJob: true}\n" + plain, func(s *stage) {
		s.add("other", "b", 1)
		s.add("it", "a", 1, ruled(affinity.AntiAffinity, "other"))
	}},
	{"a firm reservation", within + plain, func(s *stage) {
		s.add("other", "a", 1)
		s.add("equal", "a", 2, urgent)
		s.add("earlier", "a", 4, urgent)
		s.add("later", "a", 1)
		s.add("it", "a", 2, urgent)
	}},
	{
		"jobs that do not evict each other for their parts",
		fairShares + "perJob: true}\nqueues: {a: {order: [fair], eviction: {protectedWithin: true}}}",
		behindOwnQueue,
	},
	{
		"a leaf within its dead zone",
		"preemption: {reclaim: capacity, deadZone: 0.5}\neviction: {guaranteeDelay: 0s}\n" +
			"queues: {a: {guarantee: {cpu: 1}}, b: {guarantee: {cpu: 3}}}",
		func(s *stage) {
			s.add("other", "b", 4)
			s.add("it", "a", 1)
		},
	},
	{
		"an ideal allocation in the way",
		"preemption: {reclaim: capacity}\neviction: {guaranteeDelay: 0s}\n" +
			"queues: {a: {guarantee: {cpu: 4}}, b: {guarantee: {cpu: 4}}}",
		behindThreeOfB,
	},
	{
		"an ideal allocation that names nothing of the pod in the way",
		"preemption: {reclaim: capacity}\neviction: {guaranteeDelay: 0s}\n" +
			"queues: {a: {guarantee: {cpu: 2}}, b: {guarantee: {cpu: 2}}}",
		func(s *stage) {
			s.add("sibling", "b", 2)
			s.add("other", "b", 0)
			s.add("it", "a", 1, ruled(affinity.AntiAffinity, "other"))
		},
	},
	{
		"a guarantee in the way of a daemon of the same priority",
		reclaims + "queues: {a: {}, b: {guarantee: {cpu: 4}}}",
		func(s *stage) {
			s.add("other", "b", 4, urgent)
			s.node("m", 4)
			s.add("it", "a", 1, urgent, on("n"), func(t *model.Task) { t.Spec.Daemon = true })
		},
	},
	{"its own user", userLimits, func(s *stage) {
		s.add("other", "a", 1)
		s.add("bob's", "a", 3, ofBob)
		s.add("it", "a", 0, ruled(affinity.AntiAffinity, "other"))
	}},
	{"another user's share", userLimits, func(s *stage) {
		s.add("bob's", "a", 1, ofBob)
		s.add("it", "a", 1, ruled(affinity.AntiAffinity, "bob's"))
	}},
}
