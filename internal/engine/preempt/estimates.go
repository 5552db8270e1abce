package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A gang tries its domains in the order of an estimate of their cost that is never too high, until that rules the rest
// out. As for nodes, the first estimate is the cost of the cheapest task, and a domain that comes up gets a better one.
// Both go by the gang's first members alone, which are its largest.

// domainOption is a domain that may come to take a gang.
type domainOption struct {
	index   int
	lacking int // the members that do not fit there yet
	isRough bool
}

// Up to fewDomains are all tried, since estimates would cost more than they save.
const fewDomains = 16

// unreachable is more than any victims cost.
var unreachable = cost{tier: tier{overdrawn: math.MaxInt32}}

// cheapestDomain returns the best choice for a gang in any of some domains and, of equals, that in the first.
func (s *search) cheapestDomain(e *pending.Entry, domains []fit.Domain) (best choice) {
	if len(domains) <= fewDomains {
		for _, d := range domains {
			best.improve(s.chooseIn(e, d))
		}
		return best
	}
	shape, leastDislike := e.Shapes[0], leastDislikeOf(e)
	keyOf := func(c cost, index int) heap.Key {
		c.dislike = leastDislike
		return c.key(int64(index))
	}
	var options heap.Heap[domainOption]
	for i, d := range domains {
		lacking, least := s.roughEstimate(shape, fit.AlikeAtHead(e.Shapes), d)
		options.Add(domainOption{i, lacking, lacking > 0}, keyOf(least, i))
	}
	var bestKey heap.Key
	for next := options.First(); next != nil; next = options.First() {
		option := &next.Value
		if best.assignments != nil && next.Key.Compare(&bestKey) >= 0 {
			break
		}
		if option.isRough {
			option.isRough = false
			next.SetKey(keyOf(s.estimate(shape, option.lacking, domains[option.index]), option.index))
			continue
		}
		next.Remove()
		tried := s.chooseIn(e, domains[option.index])
		key := tried.cost.key(int64(option.index))
		if tried.assignments != nil && (best.assignments == nil || key.Compare(&bestKey) < 0) {
			best, bestKey = tried, key
		}
	}
	return best
}

func (s *search) chooseIn(e *pending.Entry, in fit.Domain) choice {
	s.setDomain(in)
	return s.weighTogether(e, s.complete(e))
}

func leastDislikeOf(e *pending.Entry) (least [2]int) {
	for _, shape := range e.Shapes {
		ideal := shape.IdealScore()
		least[0] -= ideal[fit.ByPreference]
		least[1] -= ideal[fit.ByAttraction]
	}
	return least
}

// roughEstimate returns how many of some alike members a domain lacks room for, and the least that this could cost.
func (s *search) roughEstimate(shape *fit.Shape, members int, in fit.Domain) (lacking int, least cost) {
	s.work += len(in) / 2
	least = unreachable
	for _, n := range in {
		if !shape.Suits(n) {
			continue
		}
		members -= shape.CopiesIn(n.FreeProjected)
		if members <= 0 {
			return 0, noCost
		}
		if c := s.cheapestOn(n); c.exists {
			least = least.min(c.cost(s.Cluster))
		}
	}
	return members, least
}

// estimate returns the least that it could cost to make room for some more members in a domain. That takes either
// single tasks, whose costs add up from node to node, or some whole job.
func (s *search) estimate(shape *fit.Shape, lacking int, in fit.Domain) cost {
	const rounding = 1e-9
	ofJobs, ofTasks := unreachable, unreachable
	var lostBySlot []float64
	for _, n := range in {
		if !shape.Suits(n) {
			continue
		}
		var tasks []*victim
		for _, v := range s.victims.on(n) {
			switch {
			case !s.isAvailable(v):
			case v.isWhole:
				ofJobs = ofJobs.min(v.cost)
			default:
				ofTasks, tasks = ofTasks.min(v.cost), append(tasks, v)
			}
		}
		slots, lost := slotsFreedBy(tasks, shape, n)
		lostBySlot = append(lostBySlot, slices.Repeat([]float64{lost}, min(slots, lacking))...)
	}
	if len(lostBySlot) < lacking {
		ofTasks = unreachable
	} else {
		slices.Sort(lostBySlot)
		ofTasks.lost = 0
		for _, lost := range lostBySlot[:lacking] {
			ofTasks.lost += lost * (1 - rounding)
		}
	}
	return ofJobs.min(ofTasks)
}

// slotsFreedBy returns how many more tasks of a shape a node takes without some victims, and the least work that is
// lost for each.
func slotsFreedBy(victims []*victim, shape *fit.Shape, n *state.Node) (slots int, lost float64) {
	load, copies := n.Load(state.Projected), shape.CopiesIn(n.FreeProjected)
	for _, v := range victims {
		resource.Shift(&load, &v.first.Spec.Request, -1)
	}
	slots = shape.CopiesIn(n.Capacity.Sub(load)) - copies
	if slots == 0 {
		return 0, 0
	}
	missing := shape.Request.Times(copies + 1).Sub(n.FreeProjected)
	return slots, leastLostFor(missing, n, victims)
}
