package gangspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	kuberesource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/resource"
)

// API is a kind of PodGroup, by its API group.
type API string

// The kinds of PodGroup.
const (
	Plugins API = "scheduling.x-k8s.io" // scheduler-plugins
	Volcano API = "scheduling.volcano.sh"
	Native  API = "scheduling.k8s.io" // Kubernetes's own
)

var (
	// CustomAPIs lists the kinds of PodGroup that are custom resources.
	CustomAPIs = []API{Plugins, Volcano}
	// APIs lists all kinds.
	APIs = []API{Plugins, Volcano, Native}
)

// Resources returns where the API's PodGroups may be served, the best first.
func (a API) Resources() (resources []schema.GroupVersionResource) {
	for _, version := range map[API][]string{Plugins: {"v1alpha1"}, Volcano: {"v1beta1"}, Native: nativeVersions}[a] {
		resources = append(resources, a.resourceIn(version))
	}
	return resources
}

// Resource returns the best of [API.Resources].
func (a API) Resource() schema.GroupVersionResource { return a.Resources()[0] }

func (a API) resourceIn(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: string(a), Version: version, Resource: "podgroups"}
}

// GroupName names a pod group in a pod's namespace. The zero GroupName is none.
type GroupName struct {
	API  API
	Name string
}

func (n GroupName) String() string { return fmt.Sprintf("the PodGroup %.253q of %s", n.Name, n.API) }

// PodGroup is an object of any of the APIs.
type PodGroup struct {
	API API
	*unstructured.Unstructured
}

func (g *PodGroup) name() GroupName { return GroupName{g.API, g.GetName()} }

// Resource returns where the group has been read from.
func (g *PodGroup) Resource() schema.GroupVersionResource {
	return g.API.resourceIn(g.GroupVersionKind().Version)
}

// Queue returns the queue that the group names, if any. Volcano's API fills in "default" for a group that names none.
func (g *PodGroup) Queue() string {
	if queue, _, _ := unstructured.NestedString(g.Object, "spec", "queue"); queue != "default" {
		return strings.TrimSpace(queue)
	}
	return ""
}

// Ignored returns the fields of the group's spec that have no effect on its pods, in order.
func (g *PodGroup) Ignored(pods []*v1.Pod) []string {
	read := []string{"minMember", "minTaskMember", "minResources", "queue"}
	switch g.API {
	case Native:
		return g.nativeIgnored(pods)
	case Volcano:
		read = append(read, "networkTopology", "subGroupPolicy")
	}
	spec, _ := g.Object["spec"].(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(spec)), func(field string) bool {
		return slices.Contains(read, field)
	})
}

func (g *PodGroup) decodeSpec(into any) error {
	text, err := json.Marshal(g.Object["spec"])
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

type podGroupSpec struct {
	MinMember     int                        `json:"minMember"`
	MinTaskMember map[string]int             `json:"minTaskMember"`
	MinResources  map[string]json.RawMessage `json:"minResources"`
}

func (d *Declaration) readPodGroup(g *PodGroup, spark SparkPod) error {
	name := g.name()
	var spec podGroupSpec
	err := g.decodeSpec(&spec)
	if err != nil {
		return fmt.Errorf("%s has a minMember, minTaskMember or minResources of the wrong type", name)
	}
	for _, role := range slices.Sorted(maps.Keys(spec.MinTaskMember)) {
		if err := d.addRole(Role{Name: role, Minimum: spec.MinTaskMember[role]}); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	}
	switch {
	case spec.MinMember < 0:
		return fmt.Errorf("%s has a negative minMember", name)
	case spec.MinMember > MaxMembers:
		return fmt.Errorf("%s %w", name, errTooMany)
	case spec.MinMember > 0 && spec.MinMember < d.Minimum:
		// Volcano's own jobs list every role in full, even where fewer pods will do.
		d.ignore("The minTaskMember of %s has no effect, since it adds up to more than minMember.", name)
		d.Roles = nil
		d.Minimum = spec.MinMember
	}
	d.Minimum = max(d.Minimum, spec.MinMember)
	// Volcano's own jobs repeat their totals under the names that a ResourceQuota uses.
	maps.DeleteFunc(spec.MinResources, func(key string, _ json.RawMessage) bool {
		return strings.HasPrefix(key, "requests.") || strings.HasPrefix(key, "limits.") ||
			strings.HasPrefix(key, "count/")
	})
	memory := roundUp(spec.MinResources)
	d.Total, err = readRequests(spec.MinResources)
	if err != nil {
		return fmt.Errorf("%s has wrong minResources: %.300s", name, err.Error())
	}
	if spark != (SparkPod{}) {
		d.correctForSpark(spark, memory)
	} else if !memory.IsZero() && memory.Value() < mebibyte {
		d.ignore("The minResources of %s reserve next to no memory, since %s is less than 1Mi.", name, &memory)
	}
	return nil
}

// plainQuantity leaves out exponents, with which a quantity can take long to parse.
var plainQuantity = regexp.MustCompile(`^"?[\d.]{1,20}[a-zA-Z]{0,2}"?$`)

// roundUp reads fractions of bytes and devices as Kubernetes does, since a group's user cannot correct what an operator
// has written. It returns the memory as it was.
func roundUp(amounts map[string]json.RawMessage) (memory kuberesource.Quantity) {
	for name, text := range amounts {
		var q kuberesource.Quantity
		if name == resource.CPUName || !plainQuantity.Match(text) || q.UnmarshalJSON(text) != nil {
			continue
		}
		if name == resource.MemoryName {
			memory = q.DeepCopy()
		}
		if q.Sign() > 0 && q.CmpInt64(resource.MaxAmount) <= 0 {
			amounts[name] = strconv.AppendInt(nil, q.Value(), 10)
		}
	}
	return memory
}

// PodCounts counts a group's pods. Bound includes Running, and Live includes both.
type PodCounts struct{ Live, Bound, Running, Succeeded int }

// Status is the part of a PodGroup's status that allot writes, which is the same in both custom APIs.
type Status struct {
	Phase     string `json:"phase"`
	Running   int    `json:"running"`
	Succeeded int    `json:"succeeded"`
}

// StatusWith returns the group's status. A Volcano group is never Pending, since operators make no pods for it then.
func (g *PodGroup) StatusWith(c PodCounts) Status {
	declared, _, _ := unstructured.NestedInt64(g.Object, "spec", "minMember")
	minimum, status := max(int(declared), 1), Status{Running: c.Running, Succeeded: c.Succeeded}
	switch {
	case c.Live == 0 && c.Succeeded >= minimum && g.API == Volcano:
		status.Phase = "Completed"
	case c.Live == 0 && c.Succeeded >= minimum:
		status.Phase = "Finished"
	case c.Bound+c.Succeeded >= minimum:
		status.Phase = "Running"
	case g.API == Volcano:
		status.Phase = "Inqueue"
	case c.Live+c.Succeeded >= minimum:
		status.Phase = "Scheduling"
	default:
		status.Phase = "Pending"
	}
	return status
}
