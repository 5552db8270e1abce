package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// CheckClaims is the part of CheckNode that concerns volumes and devices, with some tasks imagined gone.
func (s *Shape) CheckClaims(n *state.Node, gone model.Gone) model.Reason {
	if s.claims == nil {
		return model.Reason{}
	}
	answer := s.claims.Refuses(n.Name, gone)
	if answer == "" {
		return model.Reason{}
	}
	if answer == model.NotKnown {
		s.shapes.Unknowns++
	}
	return model.Reason{Kind: model.UnmetClaims, Detail: answer}
}

func (s *Shape) checkClaimsAt(n *state.Node, when state.When) model.Reason {
	if s.claims != nil && when == state.Projected {
		return s.CheckClaims(n, s.shapes.tasks.Releasing)
	}
	return s.CheckClaims(n, nil)
}

// HasClaims reports whether the shape needs volumes or devices.
func (s *Shape) HasClaims() bool { return s.claims != nil }

// HasClaims reports whether some task needs volumes or devices.
func (n *Need) HasClaims() bool { return slices.ContainsFunc(n.Shapes, (*Shape).HasClaims) }

// Holders returns the placed tasks that have devices which the shape could use on a node, the oldest first.
func (s *Shape) Holders(n *state.Node) (holders []*state.Task) {
	if s.claims == nil {
		return nil
	}
	for _, id := range s.claims.Holders(n.Name) {
		if t := s.shapes.tasks.ByID[id]; t != nil && t.IsPlaced() {
			holders = append(holders, t)
		}
	}
	slices.SortFunc(holders, state.ByArrival)
	return slices.Compact(holders)
}

// HasWrongDevices reports whether a node has as many devices free as the shape asks for, but not ones that will do.
func (s *Shape) HasWrongDevices(n *state.Node) bool {
	return s.claims != nil && n.Free.Covers(Devices(s.Request)) && s.CheckClaims(n, nil).Refuses()
}

// Devices returns the part of an amount that claims may have a say in.
func Devices(amount resource.Vector) resource.Vector {
	return amount.With(resource.CPU, 0).With(resource.Memory, 0).With(resource.Pods, 0)
}
