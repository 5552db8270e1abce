package engine

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// shape is all that decides which node a task gets. Tasks of one shape share their answers, whatever their queues.
type shape struct {
	key   string
	seq   int64
	users int // needs

	request     resource.Vector
	footing     footing
	charge      *resource.Vector // the request, as accounts count it
	together    togetherness
	filter      *cachedFilter
	prefer      []preference
	reach       reach
	checks      affinity.Checks
	attachments Claims
	service     *service
	// Tasks that differ in these get the same nodes, but do not count or claim alike.
	driver, daemon, evicts bool

	markHistory
	roomless  roomless
	best      memo[*node]
	places    memo[int]
	obstacles memo[obstacles]
}

type preference struct {
	filter *cachedFilter
	weight int
	rack   bool
}

// memo is an answer that holds for one of the engine's versions.
type memo[T any] struct {
	value   T
	version uint64
}

// shapeOf returns a task's shape. A new one is kept only if a class then uses it.
func (e *Engine) shapeOf(t *task, f footing, together togetherness) *shape {
	checks := t.member.Checks()
	e.key = checks.AppendKey(t.Spec.Request.AppendKey(e.key[:0]))
	e.key = appendFilterKey(append(e.key, byte(reachOf(t)), byte(index(t.Spec.Driver)), byte(index(t.Spec.Daemon)), byte(index(t.evicts()))), t.Spec.Filter)
	if f != (footing{}) || together.Key != "" {
		e.key = fmt.Appendf(append(e.key, 1), "%q%t%t%q%t%q%t", f.pool, f.separate, f.borrowed, together.Key, together.Preferred, together.domain, together.anchored)
	}
	if t.Claims != nil {
		e.key = fmt.Appendf(append(e.key, 2), "%q", t.Claims.Key())
	}
	if t.service != nil {
		e.key = strconv.AppendQuote(append(e.key, 3), t.Spec.Service)
	}
	e.key = append(e.key, 0)
	for _, p := range t.Spec.Prefer {
		e.key = appendFilterKey(binary.AppendVarint(e.key, int64(2*p.Weight+index(p.Rack))), p.Filter)
	}
	if s := e.shapes[string(e.key)]; s != nil {
		return s
	}
	s := &shape{key: string(e.key), seq: e.nextSeq(), request: t.Spec.Request, reach: reachOf(t), checks: checks, filter: e.useFilter(t.Spec.Filter)}
	s.driver, s.daemon, s.evicts, s.service = t.Spec.Driver, t.Spec.Daemon, t.evicts(), t.service
	s.footing, s.charge, s.together, s.attachments = f, new(e.inAccounts(s.request, f)), together, t.Claims
	for _, p := range t.Spec.Prefer {
		s.prefer = append(s.prefer, preference{e.useFilter(p.Filter), p.Weight, p.Rack})
	}
	e.shapes[s.key] = s
	e.daemonShapes += index(s.daemon)
	return s
}

// suits reports whether a node would take the shape if it were empty.
func (s *shape) suits(n *node) bool {
	return !checkTraits(s, n).Refuses() && n.Capacity.Covers(s.request)
}

func appendFilterKey(key []byte, f Filter) []byte {
	if f == nil {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(f.Key())+1)), f.Key()...)
}

func (e *Engine) dropShape(s *shape) {
	if s.users--; s.users > 0 {
		return
	}
	delete(e.shapes, s.key)
	e.daemonShapes -= index(s.daemon)
	e.dropFilter(s.filter)
	for _, p := range s.prefer {
		e.dropFilter(p.filter)
	}
}
