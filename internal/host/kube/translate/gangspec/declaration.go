package gangspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/policy"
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
	// Within is for the minimum, and AllWithin for all of the gang's pods.
	Within, AllWithin Level
	// Timeout is 0 for none. A hard timeout fails the pods, and a soft timeout has them scheduled singly.
	Timeout time.Duration
	Hard    bool
	// IsImplied, AtEveryStart and Disruption are as in [gang.Declaration].
	IsImplied, AtEveryStart bool
	Disruption              gang.Disruption
	notes

	parts     partTerms
	subGroups []subGroupPolicy
	// isOfReplicas is set if Kueue and KAI would take each of the pods for a workload of its own.
	isOfReplicas bool
}

type notes struct {
	// Ignored says, in whole sentences, what was declared and has no effect.
	Ignored []string
}

func (n *notes) ignore(format string, args ...any) {
	n.Ignored = append(n.Ignored, fmt.Sprintf(format, args...))
}

// Workload is what a pod that has a layout and declares no minimum is a part of.
type Workload struct {
	// Size is how many of its pods run at once, or 0 if nothing says.
	Size int
	// HasLoneReplicas is set for a workload such as a Deployment, whose pods do not work together.
	HasLoneReplicas bool
}

// Surroundings is what a declaration depends on, besides the settings of the pod that has the say.
type Surroundings struct {
	// Group is the pod group that the settings name, if they do.
	Group    *PodGroup
	Levels   policy.Levels
	Workload Workload
	Spark    SparkPod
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

// Declare reads settings that declare a gang, or have a layout. The error is a clause for the gang's pods.
func (s Settings) Declare(around Surroundings) (*Declaration, error) {
	d, group := &Declaration{}, around.Group
	if !s.Declares() {
		d.imply(around.Workload, s)
		return d, nil
	}
	d.parts = s.Layout.parts
	err := d.readSource(s.Terms, group, around.Spark)
	switch {
	case group != nil && group.API == Native:
		err = cmp.Or(err, d.readNativeTerms(group))
	case group != nil && group.API == Volcano:
		d.readVolcanoTopology(group, around.Levels)
	}
	if err := cmp.Or(err, d.readTerms(s.Terms, around.Levels)); err != nil {
		return nil, err
	}
	return d, nil
}

// imply makes a gang of a whole workload, since its first pod would otherwise choose a domain for itself alone.
func (d *Declaration) imply(workload Workload, s Settings) {
	terms := s.Layout
	layout, _ := d.LayoutOf(Member{Pod: &v1.Pod{}, Settings: s})
	if len(layout.Scopes) > 0 && workload.Size > 0 && workload.Size <= MaxMembers {
		d.Minimum, d.IsImplied = workload.Size, true
	}
	d.isOfReplicas = workload.HasLoneReplicas
	if d.isOfReplicas && terms != (LayoutTerms{parts: terms.parts}) {
		d.ignore("Kueue's and KAI's topology has no effect on replicas, each of which they would place by itself. "+
			"To keep these pods together, give them %s too.", MinimumKey)
	}
}

// readSource reads the minimum from the best source that there is.
func (d *Declaration) readSource(t Terms, group *PodGroup, spark SparkPod) error {
	var sources []string
	if t.minimum != "" {
		sources = append(sources, MinimumKey)
	}
	if t.taskGroups != "" {
		sources = append(sources, TaskGroupsKey)
	}
	if t.volcanoMinimum != "" {
		sources = append(sources, volcanoMinimumKey)
	}
	if group != nil && !group.IsBasic() {
		sources = append(sources, t.Group.String())
	}
	if len(sources) > 1 {
		d.ignore("%s declares the gang, in place of %s.", sources[0], strings.Join(sources[1:], " and "))
	}
	switch {
	case t.minimum != "":
		return d.readMinimum(MinimumKey, t.minimum)
	case t.taskGroups != "":
		return cmp.Or(d.readTaskGroups(t.taskGroups), d.readParameters(t.parameters))
	case t.volcanoMinimum != "":
		return d.readMinimum(volcanoMinimumKey, t.volcanoMinimum)
	case group.IsBasic() && t == Terms{Group: t.Group, parameters: t.parameters}:
		return nil
	case group == nil || group.IsBasic():
		return fmt.Errorf("it has settings for a gang, but no %s", MinimumKey)
	case group.API == Native:
		return d.readMinCount(group)
	}
	return d.readPodGroup(group, spark)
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
