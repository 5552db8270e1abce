package devices

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// nvidiaClass is the class that NVIDIA's driver makes for whole GPUs.
const nvidiaClass = "gpu.nvidia.com"

// PolicyNames is what a policy says of the names of classes.
type PolicyNames struct {
	// Mapped gives the resource that a class counts as.
	Mapped map[string]string
	// Implicit has the classes that some guarantee or limit calls by Kubernetes's implicit name for them.
	Implicit sets.Set[string]
}

// NamesIn returns what a policy says of the names of classes.
func NamesIn(p *policy.Policy) PolicyNames {
	names := PolicyNames{Mapped: p.DeviceClasses, Implicit: sets.New[string]()}
	for _, q := range p.QueuesAndTemplates() {
		for name := range q.Portions() {
			plain, _ := resource.SplitPool(name)
			if class, found := strings.CutPrefix(plain, resourcev1.ResourceDeviceClassPrefix); found {
				names.Implicit.Insert(class)
			}
		}
	}
	return names
}

// Equal reports whether all devices would count alike.
func (p PolicyNames) Equal(other PolicyNames) bool {
	return maps.Equal(p.Mapped, other.Mapped) && p.Implicit.Equal(other.Implicit)
}

// naming is the classes, and the resource names that they count under. It is never changed.
type naming struct {
	classes map[string]*resourcev1.DeviceClass
	policy  PolicyNames
	// serving has the class that meets a plain request for each extended resource.
	serving map[string]*resourcev1.DeviceClass
}

func newNaming(classes []*resourcev1.DeviceClass, names PolicyNames) *naming {
	n := &naming{
		classes: map[string]*resourcev1.DeviceClass{}, policy: names, serving: map[string]*resourcev1.DeviceClass{},
	}
	// Of two classes with one extended resource, Kubernetes takes the newer, and then the first by name.
	slices.SortFunc(classes, func(a, b *resourcev1.DeviceClass) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	for _, class := range classes {
		n.classes[class.Name] = class
		n.serving[implicitName(class.Name)] = class
		if name := ptr.Deref(class.Spec.ExtendedResourceName, ""); name != "" {
			n.serving[name] = class
		}
	}
	return n
}

func (n *naming) equal(other *naming) bool {
	return n.policy.Equal(other.policy) && maps.EqualFunc(n.classes, other.classes, sameClass)
}

func sameClass(a, b *resourcev1.DeviceClass) bool {
	return a == b || a.UID == b.UID && equality.Semantic.DeepEqual(a.Spec, b.Spec)
}

func implicitName(class string) string { return resourcev1.ResourceDeviceClassPrefix + class }

func isImplicit(name string) bool {
	return strings.HasPrefix(name, resourcev1.ResourceDeviceClassPrefix)
}

// givenName returns "" for a class to which neither the policy nor the cluster gives a name.
func (n *naming) givenName(class string) string {
	name := n.policy.Mapped[class]
	if object := n.classes[class]; object != nil {
		name = cmp.Or(name, ptr.Deref(object.Spec.ExtendedResourceName, ""))
	}
	if name == "" && class == nvidiaClass {
		return resource.GPUName
	}
	return name
}

// guess returns the cost of some devices of which only the class is known.
func (n *naming) guess(class string, count int64) Cost {
	name := cmp.Or(n.givenName(class), implicitName(class))
	cost := Pieces(name, count)
	if n.policy.Implicit.Has(class) && name != implicitName(class) {
		cost = cost.Plus(Pieces(implicitName(class), count))
	}
	return cost
}

// name gives the devices of a pool the names that they count under.
func (n *naming) name(devices []*device) {
	// For each counter set and name, this has the size of the smallest device that a class of that name selects.
	smallest := map[string]map[string]float64{}
	for _, d := range devices {
		for _, class := range d.classes {
			if name := n.givenName(class); name != "" {
				d.names = append(d.names, name)
			}
		}
		for _, consumed := range d.ConsumesCounters {
			if smallest[consumed.CounterSet] == nil {
				smallest[consumed.CounterSet] = map[string]float64{}
			}
			for _, name := range d.names {
				sizes := smallest[consumed.CounterSet]
				sizes[name] = min(cmp.Or(sizes[name], 1), d.size.largest)
			}
		}
	}
	for _, d := range devices {
		// A partition takes away from the device that it is cut from, even if it has a name of its own.
		isUnnamed := len(d.names) == 0
		for _, consumed := range d.ConsumesCounters {
			for name, size := range smallest[consumed.CounterSet] {
				if isUnnamed || size == 1 {
					d.names = append(d.names, name)
				}
			}
		}
		isStillUnnamed := len(d.names) == 0
		for _, class := range d.classes {
			if isStillUnnamed || n.policy.Implicit.Has(class) {
				d.names = append(d.names, implicitName(class))
			}
		}
		slices.Sort(d.names)
		d.names = slices.Compact(d.names)
	}
}
