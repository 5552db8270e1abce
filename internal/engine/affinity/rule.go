// Package affinity enforces the rules between tasks: affinity, anti-affinity, spread and host ports.
//
// A rule selects tasks and divides the nodes into domains. The table keeps one counter for each such pair, of the
// selected tasks in every domain, so testing a node is a look-up. What a selector matches is the caller's business:
// the table asks once for each task and selector.
package affinity

import "slices"

// Kind is what a rule demands of the domain that its task starts in.
type Kind uint8

const (
	// Affinity needs a selected task there. The affinity rules of one task share one selector. While that selects no
	// placed task, a task that it selects may start anywhere, or such a set could never begin.
	Affinity Kind = iota + 1
	// AntiAffinity needs no selected task there, and keeps selected tasks out for as long as its own task stays.
	AntiAffinity
	// Spread needs the domain to end up at most MaxSkew selected tasks ahead of the emptiest. Terminating tasks do not
	// count.
	Spread
	// Exclusive needs no selected task there. It is for conflicts that both sides declare, such as a host port.
	Exclusive
	// Attraction demands nothing. It makes a domain better liked by Weight, which may be negative, for each selected
	// task.
	Attraction
	// Repelled is another task's AntiAffinity, as met by a task that it selects. No rule has this kind.
	Repelled
)

// Conflicts are the kinds that keep two tasks apart.
var Conflicts = [...]Kind{AntiAffinity, Exclusive, Repelled}

func (k Kind) isConflict() bool { return slices.Contains(Conflicts[:], k) }

// isPositional holds for the kinds that a task's start can make fail for another, and not the other way round.
func (k Kind) isPositional() bool { return k == Affinity || k == Spread }

// Rule is one requirement of a task.
type Rule struct {
	Kind     Kind
	Selector Selector
	// Key is the node label whose values are the domains. If it is empty, each node is a domain.
	Key string

	Weight int

	// The rest is for Spread alone. With a MaxSkew of 0 it demands nothing, and makes emptier domains better liked.
	MaxSkew int
	// With fewer than MinDomains domains in scope, the emptiest counts as holding nothing.
	MinDomains int
	// Scope says which nodes, and so which domains, count. Nil means all.
	Scope Scope
}

// Demands reports whether the rule can refuse a node.
func (r Rule) Demands() bool { return r.Kind != Attraction && (r.Kind != Spread || r.MaxSkew > 0) }

// Traits is what selectors and scopes see of a task or a node. It is not changed once handed over.
type Traits struct {
	Labels map[string]string
	// Detail is whatever else they need. The engine never looks inside.
	Detail any
}

// Label is a key with its value.
type Label struct{ Key, Value string }

// Selector picks tasks.
type Selector interface {
	// Key is equal only for selectors that pick the same tasks.
	Key() string
	// Requires returns a label that every picked task has, or the zero Label. It spares most calls of Matches.
	Requires() Label
	Matches(task Traits) bool
}

// Scope picks nodes.
type Scope interface {
	// Key is equal only for scopes that pick the same nodes, and is not empty.
	Key() string
	Includes(node Traits) bool
}
