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
)

// Declaration is a gang: what must start together, and on what terms.
type Declaration struct {
	// Minimum counts all roles, and may be more than their sum. Any pod counts toward the rest.
	Minimum int
	Roles   []Role
	// Total, if it is set, is what the gang takes once its job has made all of its pods. See [Declaration.Remainder].
	Total v1.ResourceList
	// Within is a node label that must have one value for all members. With Preferred it only should.
	Within    string
	Preferred bool
	// Timeout is 0 for none. A hard timeout fails the pods, and a soft timeout has them scheduled singly.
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
		sources = append(sources, MinimumKey)
	}
	if t.taskGroups != "" {
		sources = append(sources, TaskGroupsKey)
	}
	if group != nil {
		sources = append(sources, t.Group.String())
	}
	switch {
	case t.minimum != "":
		err = d.readMinimum(t.minimum)
	case t.taskGroups != "":
		err = cmp.Or(d.readTaskGroups(t.taskGroups), d.readParameters(t.parameters))
	case group != nil:
		err = d.readPodGroup(group)
	default:
		return nil, fmt.Errorf("it has terms for a gang, but no %s", MinimumKey)
	}
	if len(sources) > 1 {
		d.ignore("%s declares the gang, in place of %s.", sources[0], strings.Join(sources[1:], " and "))
	}
	if err := cmp.Or(err, d.readTerms(t)); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Declaration) ignore(format string, args ...any) {
	d.Ignored = append(d.Ignored, fmt.Sprintf(format, args...))
}

// addRole returns its error as a clause that follows the name of the role's source.
func (d *Declaration) addRole(role Role) error {
	role.Name = roleName(role.Name)
	switch {
	case role.Name == "":
		return fmt.Errorf("has a role of %d without a name", role.Minimum)
	case slices.ContainsFunc(d.Roles, func(other Role) bool { return other.Name == role.Name }):
		return fmt.Errorf("has the role %.63q twice", role.Name)
	case role.Minimum < 0:
		return fmt.Errorf("has a negative minimum for the role %.63q", role.Name)
	case role.Minimum > MaxMembers-d.Minimum || len(d.Roles) == MaxMembers:
		return errTooMany
	}
	d.Roles = append(d.Roles, role)
	d.Minimum += role.Minimum
	return nil
}

var errTooMany = fmt.Errorf("asks for more than the %d members that a gang may have", MaxMembers)
