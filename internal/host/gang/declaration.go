package gang

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/rough"
)

// DefaultTimeout is YuniKorn's. It is also the [Declaration.MemberTimeout] of a gang without a timeout.
const DefaultTimeout = 15 * time.Minute

// Declaration is what must start together, and on what terms. It is not changed once handed over.
type Declaration struct {
	// Minimum counts all roles, and may be more than their sum. Any task counts toward the rest.
	Minimum int
	Roles   []Role
	// Total is nil unless the gang declares what it takes once its job has made all of its tasks.
	Total Total
	// Required and Preferred are node labels for the minimum alone, as in a group of the engine's. See also [Layout].
	Required, Preferred string
	// GatherDelay is how long a group that may lack members waits after the latest has come, before it takes a domain.
	GatherDelay time.Duration
	// IsImplied is set for a minimum that nobody has asked for, which gives way if its members do not all come.
	IsImplied bool
	// AtEveryStart has the minimum count for replacements too, and leaves out the tasks that have succeeded.
	AtEveryStart bool
	Disruption   Disruption
	// Timeout is 0 for none. A hard timeout fails the members, and a soft timeout has them scheduled singly.
	Timeout time.Duration
	Hard    bool
}

// Disruption is which members go together when one is preempted.
type Disruption uint8

// The kinds of disruption.
const (
	MinimumTogether Disruption = iota // the members above the minimum go singly, and any other takes all with it
	Singly
	AllTogether
)

// Role is a number of a gang's members.
type Role struct {
	Name    string
	Minimum int
	// Shape is the host's description of the members, or nil. With it the gang can start before they exist.
	Shape any
}

// Total says nothing of the tasks that will take it up. So what the members leave of it is held in equal pieces.
type Total interface {
	// Remainder returns the pieces that some members leave, as a role without a name. Its minimum may be 0.
	Remainder(members []*Member) Role
	// PiecesBeside returns how many pieces of a shape fit into the total together with some members.
	PiecesBeside(members []*Member, shape any) int
}

// MemberTimeout returns how long a gang that has started waits for a member: for the task of a placeholder to come, or
// for a replacement to start.
func (d *Declaration) MemberTimeout() time.Duration { return cmp.Or(d.Timeout, DefaultTimeout) }

// shortfall counts down the tasks that a minimum lacks.
type shortfall struct {
	declaration *Declaration
	byRole      map[string]int
	anyRole     int
}

func newShortfall(d *Declaration) *shortfall {
	s := &shortfall{declaration: d, byRole: make(map[string]int, len(d.Roles)), anyRole: d.Minimum}
	for _, role := range d.Roles {
		s.byRole[role.Name] = role.Minimum
		s.anyRole -= role.Minimum
	}
	return s
}

// fill counts one task of a role, and reports whether the minimum lacked it.
func (s *shortfall) fill(role string) bool {
	switch {
	case s.byRole[role] > 0:
		s.byRole[role]--
	case s.anyRole > 0:
		s.anyRole--
	default:
		return false
	}
	return true
}

func (s *shortfall) clone() *shortfall {
	return &shortfall{declaration: s.declaration, byRole: maps.Clone(s.byRole), anyRole: s.anyRole}
}

func (s *shortfall) isFilled() bool { return s.awaited() == "" && len(s.described()) == 0 }

// described returns the roles that lack tasks and have a shape, each with the number lacking as its minimum.
func (s *shortfall) described() (lacking []Role) {
	for _, role := range s.declaration.Roles {
		role.Minimum = s.byRole[role.Name]
		if role.Minimum > 0 && role.Shape != nil {
			lacking = append(lacking, role)
		}
	}
	return lacking
}

// awaited names, as in "4 pods", a part of the minimum that lacks tasks and cannot start without them. It is "" if
// there is no such part. The words do not change with each task that comes.
func (s *shortfall) awaited() string {
	for _, role := range s.declaration.Roles {
		if s.byRole[role.Name] > 0 && role.Shape == nil {
			return fmt.Sprintf("%s in the role %.63q", rough.Count(role.Minimum, "pod"), role.Name)
		}
	}
	if s.anyRole > 0 {
		return rough.Count(s.declaration.Minimum, "pod")
	}
	return ""
}
