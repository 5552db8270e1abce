package resource

import "maps"

// PartsPerPiece is how finely a divided resource is counted. It is a multiple of every number up to 10, and of 100.
const PartsPerPiece = 25200

// Divided is the resources that are counted in parts, because some of their devices can be shared or partitioned.
// It is never changed. The nil value counts everything in whole pieces.
type Divided map[string]bool

// Has reports whether a resource, of any pool, is counted in parts.
func (d Divided) Has(name string) bool { return len(d) > 0 && d[Plain(name)] }

// Count turns an amount as files and Kubernetes give it into an amount as it is counted, which stays within [MaxTotal].
func (d Divided) Count(name string, amount int64) int64 {
	switch {
	case !d.Has(name):
		return amount
	case amount > MaxTotal/PartsPerPiece:
		return MaxTotal
	}
	return amount * PartsPerPiece
}

// CountAll is Count for each of some amounts. The result must not be changed.
func (d Divided) CountAll(amounts Amounts) Amounts {
	if len(d) == 0 {
		return amounts
	}
	counted := make(Amounts, len(amounts))
	for name, amount := range amounts {
		counted[name] = d.Count(name, amount)
	}
	return counted
}

// InPieces undoes CountAll, and rounds down.
func (d Divided) InPieces(counted Amounts) Amounts {
	amounts := make(Amounts, len(counted))
	for name, amount := range counted {
		amounts[name] = amount / d.Count(name, 1)
	}
	return amounts
}

// Divided returns the resources that the table's vectors count in parts.
func (n *Names) Divided() Divided { return n.divided }

// Divide has a resource counted in parts from now on. Every vector that has the resource must then be made anew.
func (n *Names) Divide(name string) {
	divided := Divided{name: true}
	maps.Copy(divided, n.divided)
	n.divided = divided
}
