package claims

import (
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
	"github.com/allot-scheduler/allot/internal/resource"
)

// SetClassNames takes the names that the policy has for classes. They count from the next [Broker.CatchUp] on.
func (b *Broker) SetClassNames(names devices.PolicyNames) {
	if b.Devices && !names.Equal(b.ClassNames) {
		b.ClassNames = names
		b.changes.noteCatalog()
	}
}

func (b *Broker) readCatalog() {
	all, slicesErr := b.devices.ResourceSlices().ListWithDeviceTaintRules()
	classes, classesErr := b.devices.DeviceClasses().List()
	if err := errors.Join(slicesErr, classesErr); err != nil {
		b.Log.Error("cannot list devices", "error", err)
		return
	}
	earlier := b.catalog
	b.catalog = earlier.Next(all, classes, b.ClassNames)
	difference := b.catalog.Since(earlier)
	b.outdated.Nodes = append(b.outdated.Nodes, difference.Nodes...)
	b.outdated.Capacity = true
	if serves := b.ExtendedResources && !b.lacksFeature.Load(); difference.Names || serves != b.servesExtended {
		b.servesExtended, b.outdated.Pods = serves, true
		b.warnOfUnknownClasses()
	}
	for _, pool := range difference.Pools {
		for h := range b.byPool[pool] {
			b.recountUsers(h.name)
		}
	}
	b.reviewOptions()
}

func (b *Broker) warnOfUnknownClasses() {
	for _, class := range sets.List(sets.KeySet(b.ClassNames.Mapped).Union(b.ClassNames.Implicit)) {
		if b.catalog.Class(class) == nil {
			b.Log.Warn("the policy names a device class that the cluster does not have", "class", class)
		}
	}
}

// reviewOptions finds the waiting pods to which the devices now offer other options. Alike pods are asked about once.
func (b *Broker) reviewOptions() {
	for _, g := range b.groups {
		if g.preferred != nil || len(g.classes) == 0 {
			continue
		}
		isOutdated, isKnown := false, false
		for o := range g.members {
			if s := o.set; !isKnown && s.successor == nil {
				isOutdated, isKnown = keyOf(b.choicesOf(s.key, &s.needs)) != s.choicesKey, true
			}
			if !isOutdated {
				break
			}
			b.recounts.Insert(o.set.key)
		}
	}
}

// Outdated is what the engine must be told anew, because slices, classes or their names have changed.
type Outdated struct {
	Nodes []string
	// Capacity is set if [Broker.SharedCapacity] or [Broker.Divisible] may have changed.
	Capacity bool
	// Pods is set if any pod for which [MayHaveDevices] holds may count differently.
	Pods bool
}

// TakeOutdated returns what has become outdated since its last call.
func (b *Broker) TakeOutdated() Outdated {
	outdated := b.outdated
	b.outdated = Outdated{}
	return outdated
}

// MayHaveDevices reports whether a pod has resource claims, or asks for an extended resource.
func MayHaveDevices(pod *v1.Pod) bool {
	asks := func(c v1.Container) bool {
		for name := range c.Resources.Requests {
			if resource.IsExtended(string(name)) {
				return true
			}
		}
		return false
	}
	return len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(pod.Spec.Containers, asks) || slices.ContainsFunc(pod.Spec.InitContainers, asks)
}

// Divisible returns the resources that are to be counted in parts.
func (b *Broker) Divisible() []string { return b.catalog.Divisible() }

// SharedCapacity counts the devices that several nodes reach.
func (b *Broker) SharedCapacity() resource.Vector {
	pieces, _ := b.catalog.SharedCapacity().Vectors(b.Names)
	return pieces
}

// Capacity adds a node's devices to its allocatable resources. Where the node has a name both ways, both are taken to
// be the same devices.
func (b *Broker) Capacity(node string, allocatable resource.Vector) resource.Vector {
	pieces, _ := b.catalog.Capacity(node).Vectors(b.Names)
	for id, amount := range pieces.All() {
		if allocatable.Get(id) == 0 {
			allocatable = allocatable.With(id, amount)
		}
	}
	return allocatable
}

// Confine keeps a spec with a plain request off the nodes where it would fit by the count alone: their devices count
// under that name, but no class meets plain requests for it.
func (b *Broker) Confine(spec *model.Spec) {
	var names []string
	for id := range spec.Request.All() {
		name := b.Names.Name(id)
		isServed := b.servesExtended && b.catalog.Serves(name)
		if b.catalog.IsOnNodes(name) && !isServed {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		spec.Filter = pluginFilter{spec.Filter, b, names}
	}
}

// pluginFilter is a filter, which may be nil, and a need for device plugins besides.
type pluginFilter struct {
	others model.Filter
	broker *Broker
	names  []string
}

func (f pluginFilter) Key() string {
	key := "plugins for " + strings.Join(f.names, ",") + ";"
	if f.others != nil {
		key += f.others.Key()
	}
	return key
}

func (f pluginFilter) Refuses(traits affinity.Traits) string {
	if f.others != nil {
		if refusal := f.others.Refuses(traits); refusal != "" {
			return refusal
		}
	}
	node := f.broker.node(traits.Detail.(*v1.Node).Name)
	for _, name := range f.names {
		if node != nil && !devices.HasPlugin(node, name) && f.broker.catalog.Capacity(node.Name)[name].OfNode > 0 {
			return "able to give its devices only to resource claims"
		}
	}
	return ""
}

func (f pluginFilter) Aversion(traits affinity.Traits) int {
	if f.others == nil {
		return 0
	}
	return f.others.Aversion(traits)
}

// Estimate counts the extended resources of a pod that does not exist yet, as its first option would. It returns nil
// if no class serves any of them.
func (b *Broker) Estimate(pod *v1.Pod) *Count {
	n := needs{extended: b.extendedOf(pod)}
	if len(n.extended) == 0 {
		return nil
	}
	return b.countOf(&n, &b.choicesOf("", &n)[0])
}

func (b *Broker) extendedOf(pod *v1.Pod) []devices.Extended {
	if !b.servesExtended {
		return nil
	}
	return b.catalog.ExtendedOf(pod)
}
