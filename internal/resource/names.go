package resource

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ID is a resource's number in a [Names] table.
type ID uint32

// Every table numbers these resources alike.
const (
	CPU ID = iota
	Memory
	Pods
	GPU
)

// These are the Kubernetes names of the same resources.
const (
	CPUName    = "cpu"
	MemoryName = "memory"
	PodsName   = "pods"
	GPUName    = "nvidia.com/gpu"
)

// IsExtended reports whether a name has a domain, as those of devices have.
func IsExtended(name string) bool { return strings.Contains(name, "/") }

const (
	// MaxAmount is the most of one resource that a single task may ask for or a single node may offer: 1Pi.
	MaxAmount = 1 << 50
	// MaxTotal is the most of one resource that a cluster may have, or a limit may name: 4Ei.
	MaxTotal = 1 << 62
)

// Amounts maps Kubernetes resource names to amounts: millicores for cpu, bytes or pieces for the rest.
// Amounts that go into a vector, or come out of one, have parts of the resources that are [Divided].
type Amounts map[string]int64

// Names numbers resources as they are first seen. It is not safe for concurrent use.
type Names struct {
	ids     map[string]ID
	names   []string
	pools   []string
	inPool  map[pooled]ID
	lent    map[ID]ID // from what is borrowed of a pool to what the pool has
	divided Divided
}

// NewNames returns a table that knows CPU, Memory, Pods and GPU.
func NewNames() *Names {
	n := &Names{ids: map[string]ID{}, inPool: map[pooled]ID{}, lent: map[ID]ID{}}
	for _, name := range []string{CPUName, MemoryName, PodsName, GPUName} {
		n.ID(name)
	}
	return n
}

// Clone returns a table that numbers alike so far, for another goroutine.
func (n *Names) Clone() *Names {
	return &Names{
		ids: maps.Clone(n.ids), names: slices.Clone(n.names), pools: slices.Clone(n.pools),
		inPool: maps.Clone(n.inPool), lent: maps.Clone(n.lent), divided: n.divided,
	}
}

// ID returns a resource's number, and numbers the resource if it is new.
func (n *Names) ID(name string) ID {
	id, known := n.ids[name]
	if !known {
		id = ID(len(n.names))
		n.ids[name] = id
		_, pool := SplitPool(name)
		n.names = append(n.names, name)
		n.pools = append(n.pools, pool)
	}
	return id
}

// Name returns the name of a resource that the table has numbered.
func (n *Names) Name(id ID) string { return n.names[id] }

// Vector numbers the non-zero amounts.
func (n *Names) Vector(amounts Amounts) Vector {
	var v Vector
	for _, name := range amounts.Names() {
		if amounts[name] != 0 {
			v = v.With(n.ID(name), amounts[name])
		}
	}
	return v
}

// Limit turns each amount, zeros included, into a bound.
func (n *Names) Limit(amounts Amounts) Limit {
	var l Limit
	for _, name := range amounts.Names() {
		l.bounds = append(l.bounds, entry{n.ID(name), amounts[name]})
	}
	slices.SortFunc(l.bounds, func(a, b entry) int { return cmp.Compare(a.id, b.id) })
	return l
}

// Amounts names the non-zero amounts of v.
func (n *Names) Amounts(v Vector) Amounts {
	amounts := Amounts{}
	for id, amount := range v.All() {
		amounts[n.Name(id)] = amount
	}
	return amounts
}

// Names returns the resources' names in alphabetical order, which keeps map order out of IDs and messages.
func (a Amounts) Names() []string { return slices.Sorted(maps.Keys(a)) }
