package resource

import (
	"iter"
	"maps"
	"slices"
)

// Units maps resource names to cores, bytes or pieces. It is how amounts are shown to people and to other programs.
type Units map[string]float64

// PerUnit returns how much of a resource that is not divided makes one core, byte or piece.
func PerUnit(name string) float64 {
	if Plain(name) == CPUName {
		return 1000
	}
	return 1
}

// PerUnit returns how much of a resource, as the table's vectors count it, makes one core, byte or piece.
func (n *Names) PerUnit(name string) float64 {
	if n.divided.Has(name) {
		return PartsPerPiece
	}
	return PerUnit(name)
}

// Units names the amounts of a [Vector] or the bounds of a [Limit].
func (n *Names) Units(amounts iter.Seq2[ID, int64]) Units {
	units := Units{}
	for id, amount := range amounts {
		units[n.Name(id)] = float64(amount) / n.PerUnit(n.Name(id))
	}
	return units
}

// Frozen returns a table that can name what this one has numbered so far, and is for another goroutine to read.
func (n *Names) Frozen() *Names { return &Names{names: slices.Clone(n.names), divided: n.divided} }

// Names returns the resources' names in alphabetical order.
func (u Units) Names() []string { return slices.Sorted(maps.Keys(u)) }
