package engine

import (
	"github.com/allot-scheduler/allot/internal/resource"
)

// In a full cluster most searches are in vain, and a search in vain is the slowest. But a shape for which no node had room
// can find it only on a node that has gained some since. So the latest gains are kept.

const mostGains = 64

type gains struct {
	count  uint64
	latest [mostGains]*node
}

func (g *gains) note(n *node) {
	g.latest[g.count%mostGains] = n
	g.count++
}

// roomless is when a shape was last found to have room on no node that its filter takes.
type roomless struct{ gains, nodesVersion uint64 }

func (e *Engine) noteRoomless(s *shape) { s.roomless = roomless{e.gains.count, e.nodesVersion} }

// isStillRoomless may miss that it is.
func (e *Engine) isStillRoomless(s *shape) bool {
	if s.roomless.nodesVersion != e.nodesVersion || e.gains.count-s.roomless.gains > mostGains {
		return false
	}
	for i := s.roomless.gains; i < e.gains.count; i++ {
		if n := e.gains.latest[i%mostGains]; resource.Fits(&s.request, &n.free) && !checkTraits(s, n).Refuses() {
			return false
		}
	}
	e.noteRoomless(s)
	return true
}
