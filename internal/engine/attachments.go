package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// ClaimsChanged reports that the nodes may have other answers, for a reason other than a Take or a Release.
func (e *Engine) ClaimsChanged() {
	e.sleep.reshaped, e.plans.shaken = true, true
	e.version++
	e.stir()
}

func (s *shape) checkAttachments(n *node) Reason {
	if s.attachments != nil {
		if answer := s.attachments.Refuses(n.Name); answer != "" {
			return Reason{Kind: UnmetClaims, Detail: answer}
		}
	}
	return Reason{}
}

func (n *need) hasAttachments() bool {
	return slices.ContainsFunc(n.shapes, func(s *shape) bool { return s.attachments != nil })
}

func (t *task) attachTo(n *node) {
	if t.Claims != nil {
		t.Claims.Take(n.Name)
	}
}

func (t *task) detach() {
	if t.Claims != nil {
		t.Claims.Release()
	}
}
