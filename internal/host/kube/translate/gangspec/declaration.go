package gangspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

const (
	// MaxMembers bounds a gang's minimum.
	MaxMembers = 5000
	// MaxPlaceholders bounds the pods that one annotation can have allot make.
	MaxPlaceholders = 1000
	// DefaultTimeout is YuniKorn's. It is also how long room stays held for pods that do not come, if a gang has no timeout.
	DefaultTimeout = 15 * time.Minute
)

// Declaration is a gang: what must start together, and on what terms.
type Declaration struct {
	// Minimum counts all roles, and may be more than their sum. Any pod counts toward the rest.
	Minimum int
	Roles   []Role
	// Total, if it is set, is what the gang takes once its job has made all of its pods. See [Declaration.Remainder].
	Total v1.ResourceList
	// Within is a node label of which all members need one value, or with Preferred would like to.
	Within    string
	Preferred bool
	// Timeout is 0 for none. A hard one fails the pods, and a soft one has them scheduled singly.
	Timeout time.Duration
	Hard    bool
	// Ignored says, in whole sentences, what was declared and has no effect.
	Ignored []string
}

// Role is a number of a gang's members.
type Role struct {
	Name    string
	Minimum int
	// Shape is set if the members are described, so that the gang can start before they exist.
	Shape *Shape
}

// Shape is what a pod that does not exist yet will ask of a node.
type Shape struct {
	Requests                  v1.ResourceList               `json:"-"`
	Labels                    map[string]string             `json:"labels"`
	NodeSelector              map[string]string             `json:"nodeSelector"`
	Tolerations               []v1.Toleration               `json:"tolerations"`
	Affinity                  *v1.Affinity                  `json:"affinity"`
	TopologySpreadConstraints []v1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
}

// Declare reads terms that declare a gang. Group is the pod group that they name, if they do. The error is a clause for
// the gang's pods.
func (t Terms) Declare(group *PodGroup) (*Declaration, error) {
	d := &Declaration{}
	var sources []string
	var err error
	if t.minimum != "" {
		sources, err = append(sources, MinimumKey), d.readMinimum(t.minimum)
	}
	if t.taskGroups != "" {
		if sources = append(sources, TaskGroupsKey); len(sources) == 1 {
			err = cmp.Or(d.readTaskGroups(t.taskGroups), d.readParameters(t.parameters))
		}
	}
	if group != nil {
		if sources = append(sources, t.Group.String()); len(sources) == 1 {
			err = d.readPodGroup(group)
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("it has terms for a gang, but no %s", MinimumKey)
	} else if len(sources) > 1 {
		d.Ignored = append(d.Ignored, fmt.Sprintf("%s declares the gang, in place of %s.", sources[0], strings.Join(sources[1:], " and ")))
	}
	if err = cmp.Or(err, d.readTerms(t)); err != nil {
		return nil, err
	}
	return d, nil
}

// HeldFor returns how long after the gang's start room stays held for pods that have not come.
func (d *Declaration) HeldFor() time.Duration { return cmp.Or(d.Timeout, DefaultTimeout) }

// addRole returns its error as a clause that follows the name of the role's source.
func (d *Declaration) addRole(role Role) error {
	switch role.Name = roleName(role.Name); {
	case role.Name == "":
		return fmt.Errorf("has a role of %d without a name", role.Minimum)
	case slices.ContainsFunc(d.Roles, func(other Role) bool { return other.Name == role.Name }):
		return fmt.Errorf("has the role %.63q twice", role.Name)
	case role.Minimum < 0:
		return fmt.Errorf("has a negative minimum for the role %.63q", role.Name)
	case role.Minimum > MaxMembers-d.Minimum || len(d.Roles) == MaxMembers:
		return errTooMany
	}
	d.Roles, d.Minimum = append(d.Roles, role), d.Minimum+role.Minimum
	return nil
}

var errTooMany = fmt.Errorf("asks for more than the %d members that a gang may have", MaxMembers)

// Needs counts down the pods that a minimum lacks.
type Needs struct {
	declaration *Declaration
	byRole      map[string]int
	anyRole     int
}

// Needs returns those of a gang without pods.
func (d *Declaration) Needs() *Needs {
	n := &Needs{declaration: d, byRole: make(map[string]int, len(d.Roles)), anyRole: d.Minimum}
	for _, role := range d.Roles {
		n.byRole[role.Name], n.anyRole = role.Minimum, n.anyRole-role.Minimum
	}
	return n
}

// Fill counts one pod of a role, and reports whether the minimum had need of it.
func (n *Needs) Fill(role string) bool {
	switch {
	case n.byRole[role] > 0:
		n.byRole[role]--
	case n.anyRole > 0:
		n.anyRole--
	default:
		return false
	}
	return true
}

// Described returns the roles that lack pods and have a shape, each with the number lacking as its minimum.
func (n *Needs) Described() (lacking []Role) {
	for _, role := range n.declaration.Roles {
		if role.Minimum = n.byRole[role.Name]; role.Minimum > 0 && role.Shape != nil {
			lacking = append(lacking, role)
		}
	}
	return lacking
}

// Awaited names, as in "4 pods", a part of the minimum that lacks pods and cannot start without them. It is "" if there is
// none. The words do not change with each pod that comes.
func (n *Needs) Awaited() string {
	for _, role := range n.declaration.Roles {
		if n.byRole[role.Name] > 0 && role.Shape == nil {
			return fmt.Sprintf("%s in the role %.63q", pods(role.Minimum), role.Name)
		}
	}
	if n.anyRole > 0 {
		return pods(n.declaration.Minimum)
	}
	return ""
}

func pods(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return fmt.Sprint(count, " pods")
}
