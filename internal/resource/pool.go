package resource

import "strings"

// poolSeparator is in the name of no Kubernetes resource.
const poolSeparator = "@"

// InPool returns the name under which a resource of one pool of nodes is counted.
func InPool(name, pool string) string { return name + poolSeparator + pool }

// SplitPool undoes InPool. The pool is empty for a plain name.
func SplitPool(name string) (plain, pool string) {
	plain, pool, _ = strings.Cut(name, poolSeparator)
	return plain, pool
}

// Plain returns a resource's name without its pool.
func Plain(name string) string {
	plain, _ := SplitPool(name)
	return plain
}

// Borrowed returns the name of the pool under which the use of a pool's borrowers is counted.
func Borrowed(pool string) string { return pool + ":borrowed" }

type pooled struct {
	id       ID
	pool     string
	borrowed bool
}

// InPool returns the number of a plain resource in a pool, or among what is borrowed there.
func (n *Names) InPool(id ID, pool string, borrowed bool) ID {
	key := pooled{id, pool, borrowed}
	if known, exists := n.inPool[key]; exists {
		return known
	}
	numbered := n.ID(InPool(n.Name(id), pool))
	if borrowed {
		lent := numbered
		numbered = n.ID(InPool(n.Name(id), Borrowed(pool)))
		n.lent[numbered] = lent
	}
	n.inPool[key] = numbered
	return numbered
}

// Lent returns the resource of a pool from which a borrowed one is taken, and false for any other.
func (n *Names) Lent(borrowed ID) (lent ID, isBorrowed bool) {
	lent, isBorrowed = n.lent[borrowed]
	return lent, isBorrowed
}

// Pool returns the pool of a resource, or "" for a plain resource.
func (n *Names) Pool(id ID) string { return n.pools[id] }
