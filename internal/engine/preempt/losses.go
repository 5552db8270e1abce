package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// loss is what a protected share has to know of the victims that are selected.
type loss struct {
	uncounted resource.Vector
	uses      []resource.Vector // the distinct charges
}

func (s *selection) lossOf(party *state.Totals) loss {
	l, known := s.losses[party]
	if known {
		return l
	}
	s.work += len(s.selected) / 8
	l = s.settled.byParty[party]
	l.uses = slices.Clip(l.uses)
	for _, v := range s.selected[s.settled.victims:] {
		for totals := range v.job().AllTotals {
			if totals == party {
				l = s.lossWith(l, v)
			}
		}
	}
	s.losses[party] = l
	return l
}

func (s *selection) lossWith(l loss, v *victim) loss {
	l.uncounted = l.uncounted.Max(s.uncounted(v))
	if uses := s.counted(v); !s.isUnjudged(v) && !s.outranks(v) && !slices.ContainsFunc(l.uses, uses.Equal) {
		l.uses = append(l.uses, uses)
	}
	return l
}

func (s *selection) forgetLosses() {
	clear(s.losses)
	s.settled = settledLosses{}
}

// settledLosses is the losses to the first victims of a selection. While one member of a gang tries its victims, those
// of the members before it stay, and need not be added up again.
type settledLosses struct {
	victims int
	byParty map[*state.Totals]loss
}

// settleLosses is for when the selected victims are likely to stay.
func (s *selection) settleLosses() {
	if s.settled.byParty == nil {
		s.settled.byParty = map[*state.Totals]loss{}
	}
	for _, v := range s.selected[s.settled.victims:] {
		for party := range v.job().AllTotals {
			s.settled.byParty[party] = s.lossWith(s.settled.byParty[party], v)
		}
	}
	s.settled.victims = len(s.selected)
}

// keepOnly comes before a change to the victims from an index on.
func (l *settledLosses) keepOnly(victims int) {
	if victims < l.victims {
		*l = settledLosses{}
	}
}
