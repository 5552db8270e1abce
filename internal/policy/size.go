package policy

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Size is a guarantee or a maximum, by resource name. Package entitlement turns it into amounts for a given cluster.
type Size map[string]Portion

// Portion is a size in one resource.
type Portion struct {
	Kind PortionKind
	// Amount is for Fixed, and Value for the other kinds.
	Amount int64
	Value  float64
}

// PortionKind says what a portion is measured in.
type PortionKind uint8

const (
	// Fixed is millicores, bytes or pieces.
	Fixed PortionKind = iota
	// OfCluster is a percentage of the cluster.
	OfCluster
	// OfParent is, in a maximum, a percentage of the tightest maximum above it or else of the cluster. In a guarantee
	// it is a percentage of what the two kinds above leave of the parent's. Root is guaranteed the cluster.
	OfParent
	// Weighted divides among siblings what the other kinds leave of the parent's guarantee. It is for guarantees alone.
	Weighted
)

// UsualResources are the resources that a lone percentage or weight stands for.
var UsualResources = []string{resource.CPUName, resource.MemoryName, resource.GPUName}

// FixedSize returns the size of the given amounts, or nil if there are none.
func FixedSize(amounts resource.Amounts) Size {
	if len(amounts) == 0 {
		return nil
	}
	size := make(Size, len(amounts))
	for name, amount := range amounts {
		size[name] = Portion{Amount: amount}
	}
	return size
}

// UniformSize returns the size that has the same portion of each named resource.
func UniformSize(names []string, portion Portion) Size {
	size := make(Size, len(names))
	for _, name := range names {
		size[name] = portion
	}
	return size
}

// Fixed returns the portions that do not depend on the cluster.
func (s Size) Fixed() resource.Amounts {
	amounts := resource.Amounts{}
	for name, portion := range s {
		if portion.Kind == Fixed {
			amounts[name] = portion.Amount
		}
	}
	return amounts
}

// Names returns the resources' names in alphabetical order.
func (s Size) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Uniform returns the one percentage or weight that the size has of the usual resources, if that is all that it has.
func (s Size) Uniform() (portion Portion, uniform bool) {
	portion = s[resource.CPUName]
	return portion, portion.Kind != Fixed && maps.Equal(s, UniformSize(UsualResources, portion))
}

// String lists the portions, as in "cpu=4 memory=50%".
func (s Size) String() string {
	if portion, uniform := s.Uniform(); uniform {
		return portion.Format("")
	}
	parts := make([]string, 0, len(s))
	for _, name := range s.Names() {
		parts = append(parts, name+"="+s[name].Format(name))
	}
	return strings.Join(parts, " ")
}

// Suffix returns how allot's format ends a portion of the kind. It is empty for Fixed.
func (k PortionKind) Suffix() string {
	return [...]string{OfCluster: "% of cluster", OfParent: "%", Weighted: "w"}[k]
}

// Format writes a portion of the named resource exactly.
func (p Portion) Format(name string) string {
	if p.Kind == Fixed {
		return resource.Format(name, p.Amount)
	}
	return strconv.FormatFloat(p.Value, 'f', -1, 64) + p.Kind.Suffix()
}

// PartIn returns the entries of a size or of amounts that are in a pool, under their plain names. For "" it returns
// the entries that are in no pool.
func PartIn[M ~map[string]V, V any](whole M, pool string) M {
	part := M{}
	for name, value := range whole {
		if plain, in := resource.SplitPool(name); in == pool {
			part[plain] = value
		}
	}
	return part
}

// AddInPool adds the entries of a size with plain names as entries in a pool. It is the inverse of [PartIn].
func (s *Size) AddInPool(part Size, pool string) {
	for name, portion := range part {
		if *s == nil {
			*s = Size{}
		}
		(*s)[resource.InPool(name, pool)] = portion
	}
}

// PoolsIn returns in alphabetical order the pools that some sizes have entries in.
func PoolsIn(sizes ...Size) (pools []string) {
	for _, size := range sizes {
		for name := range size {
			if pool := poolIn(name); pool != "" {
				pools = append(pools, pool)
			}
		}
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

func poolIn(name string) string {
	_, pool := resource.SplitPool(name)
	return pool
}

// Portions yields each resource that a queue's guarantee, maximum, largest task or limits name, with what they give it.
func (q *Queue) Portions() iter.Seq2[string, Portion] {
	return func(yield func(string, Portion) bool) {
		sizes := []Size{q.Guarantee, q.Maximum, FixedSize(q.LargestTask)}
		for _, l := range q.Limits {
			sizes = append(sizes, FixedSize(l.Maximum))
		}
		for _, size := range sizes {
			for _, name := range size.Names() {
				if !yield(name, size[name]) {
					return
				}
			}
		}
	}
}
