package engine

import "slices"

// Attachments is the volumes and devices that one waiting task needs besides its request. Which nodes can provide them
// changes as other tasks take theirs, so they are taken and released with its room, inside the transaction. The engine
// does not know which task's end would free any, and so neither evicts nor holds room for them.
type Attachments interface {
	// Key is equal only for tasks that get the same answers.
	Key() string
	// Refuses is [Filter.Refuses] for any task with this key that has not taken its own. It outlasts the task.
	Refuses(node string) string
	// Take reserves them on a node, for a start or a plan. Release undoes that, if the task does not run there after all.
	Take(node string)
	Release()
}

// AttachmentsChanged reports that the nodes may have other answers, for a reason other than a Take or a Release.
func (e *Engine) AttachmentsChanged() {
	e.sleep.reshaped, e.plans.shaken = true, true
	e.version++
	e.stir()
}

func (s *shape) checkAttachments(n *node) Reason {
	if s.attachments != nil {
		if answer := s.attachments.Refuses(n.Name); answer != "" {
			return Reason{Kind: Unattachable, Detail: answer}
		}
	}
	return Reason{}
}

func (n *need) hasAttachments() bool {
	return slices.ContainsFunc(n.shapes, func(s *shape) bool { return s.attachments != nil })
}

func (t *task) attachTo(n *node) {
	if t.Attachments != nil {
		t.Attachments.Take(n.Name)
	}
}

func (t *task) detach() {
	if t.Attachments != nil {
		t.Attachments.Release()
	}
}
