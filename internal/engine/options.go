package engine

import (
	"slices"
	"time"
)

// A search tries nodes in the order of a guess at their harm that is never too high. The first guess costs it nothing: it
// is the harm of the node's cheapest task, legal or not, which holds for all searches. A node that comes up gets
// a better one, the harm of its cheapest victim. After a try it is what that came to, since plans use the cheap victims up.

// option is a node that may come to take a shape.
type option struct {
	*node
	isRough bool // it has the first guess
}

func (s *search) optionsFor(sh *shape) *line[option] {
	if options := s.options[sh]; options != nil {
		return options
	}
	nodes := s.nodesIn(s.scope)
	options, seats := new(line[option]), make([]seat[option], 0, len(nodes))
	s.claims.work += len(nodes) / 2
	for _, n := range nodes {
		if n == nil || !sh.suits(n) {
			continue
		} else if sh.checkAttachments(n).Refuses() {
			s.unattachable = true
			continue
		}
		h, isFull := noHarm, !n.hasRoomLater(sh)
		if isFull {
			var mayHaveVictims bool
			if h, mayHaveVictims = s.cheapestOn(n); !mayHaveVictims || len(s.prey) == 0 && n.pool == nil {
				continue
			}
		}
		seats = append(seats, seat[option]{owner: option{n, isFull}, rank: sh.rankOn(n, h)})
		seats[len(seats)-1].join(options)
	}
	s.options[sh] = options
	return options
}

// nextOption returns the first, with its better guess, or nil.
func (s *search) nextOption(sh *shape, options *line[option]) *seat[option] {
	for first := options.first(); first != nil && first.owner.isRough; first = options.first() {
		first.owner.isRough = false
		if victims := s.victimsOn(first.owner.node); len(victims) > 0 {
			first.setRank(sh.rankOn(first.owner.node, slices.MinFunc(victims, compareVictims).harm))
		} else {
			first.leave()
		}
	}
	return options.first()
}

// cheapest is what bounds the harm of a node's tasks from below, at any time. It is forgotten when those change.
type cheapest struct {
	exists bool
	tier   tier
	// Of the tasks in that tier.
	latestStart time.Time
	leastShare  float64
}

// cheapestOn returns a harm that no victim on a node is below, and whether there can be any.
func (e *Engine) cheapestOn(n *node) (harm, bool) {
	c := &n.cheapest.value
	if n.cheapest.version != e.nodesVersion {
		n.cheapest = memo[cheapest]{version: e.nodesVersion}
		for _, t := range n.tasks {
			if t.job == nil || !t.isEvictable() {
				continue
			}
			its := e.tierOf(t)
			its.owners = index(!t.footing.borrowed)
			if t.isVital() {
				its.ended++
			}
			if order := its.compare(c.tier); !c.exists || order < 0 {
				*c = cheapest{true, its, t.Started, e.shareAtStake(t)}
			} else if order == 0 {
				c.latestStart, c.leastShare = latest(c.latestStart, t.Started), min(c.leastShare, e.shareAtStake(t))
			}
		}
	}
	return harm{tier: c.tier, lost: e.workSince(c.latestStart, c.leastShare), tasks: 1}, c.exists
}

func (s *shape) rankOn(n *node, h harm) rank {
	h.dislike = s.dislike(n)
	return h.rank(n.number)
}

func (s *shape) dislike(n *node) [2]int {
	l := s.liking(n)
	return [2]int{-l[0], -l[1]}
}
