package affinity

import "strconv"

// noDomain is the domain of a node that lacks a layout's label, or is not in the cluster.
const noDomain = -1

// layout divides the nodes into domains. All rules with the same key and scope share one.
type layout struct {
	id    layoutID
	scope Scope
	users int // counters

	places  []place            // by node slot
	domains map[string]*domain // by label value
	nextID  int
	inScope int // domains that have a node in scope
}

type layoutID struct{ key, scope string }

type place struct {
	domain  *domain
	inScope bool
}

type domain struct {
	id                  int
	value               string
	nodes, nodesInScope int
}

// domainOf returns the ID of a node's domain, and whether tasks on that node count.
func (l *layout) domainOf(slot int) (id int, inScope bool) {
	if slot >= len(l.places) || l.places[slot].domain == nil {
		return noDomain, false
	}
	return l.places[slot].domain.id, l.places[slot].inScope
}

func (l *layout) addNode(slot int, node Traits) {
	value, labelled := node.Labels[l.id.key]
	if l.id.key == "" {
		value, labelled = strconv.Itoa(slot), true
	}
	if !labelled {
		return
	}
	d := l.domains[value]
	if d == nil {
		d = &domain{id: l.nextID, value: value}
		l.nextID++
		l.domains[value] = d
	}
	inScope := l.scope == nil || l.scope.Includes(node)
	d.nodes++
	if inScope {
		d.nodesInScope++
		if d.nodesInScope == 1 {
			l.inScope++
		}
	}
	if slot >= len(l.places) {
		l.places = append(l.places, make([]place, slot+1-len(l.places))...)
	}
	l.places[slot] = place{d, inScope}
}

func (l *layout) removeNode(slot int) {
	id, inScope := l.domainOf(slot)
	if id == noDomain {
		return
	}
	d := l.places[slot].domain
	l.places[slot] = place{}
	if inScope {
		d.nodesInScope--
		if d.nodesInScope == 0 {
			l.inScope--
		}
	}
	d.nodes--
	if d.nodes == 0 {
		delete(l.domains, d.value)
	}
}
