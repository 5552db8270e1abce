package explain

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/resource"
)

// shortage has the words for a resource of which the nodes have too little.
type shortage struct {
	model.Shortage
	names *resource.Names
}

// cause leaves out how much is free unless it is told to give that, since it changes with every start and end.
func (s shortage) cause(givesFree bool) string {
	switch {
	case s.Kind == model.NoDomain:
		return fmt.Sprintf("%s must stay within one %s, but no node%s has that label", s.subject(), s.Level, s.mayUse())
	case s.IsLasting():
		return s.need() + ", but " + s.supply() + ", so freeing room cannot help"
	case givesFree:
		return s.need() + ", but " + s.supply()
	case s.Kind == model.OnEveryNode:
		return s.need() + ", but no node" + s.mayUse() + " has that much free"
	case s.Level != "":
		return s.need() + ", but none has that much free"
	case s.Kind == model.TooFewPlaces:
		return s.need() + ", but too few nodes" + s.mayUse() + " have that much free"
	}
	return s.need() + ", but the nodes" + s.mayUse() + " do not have that much free"
}

func (s shortage) subject() string {
	switch {
	case s.IsOfSome && s.Members == 1:
		return "a pod of its gang"
	case s.IsOfSome:
		return fmt.Sprintf("a part of its gang, with %d pods,", s.Members)
	case s.Members > 1:
		return fmt.Sprintf("its gang of %d pods", s.Members)
	}
	return "it"
}

func (s shortage) need() string {
	text := s.subject() + " needs " + amount(s.names, s.Resource, s.Asked)
	if s.Kind == model.TooFewPlaces && s.Members > 1 {
		text += " for each pod"
	}
	if s.Level != "" {
		text += " within one " + s.Level
	}
	return text
}

func (s shortage) supply() string {
	counted := map[model.Supply]string{model.BesideDaemons: " beside DaemonSet pods", model.FreeNow: " free"}[s.Supply]
	available, holder := number(s.names, s.Resource, s.Available), "the nodes"+s.mayUse()+" have"
	if s.Level != "" {
		holder = "the best one has"
	}
	switch {
	case s.Kind == model.OnEveryNode && s.Available == 0:
		return "no node" + s.mayUse() + " has any" + counted
	case s.Kind == model.OnEveryNode:
		return "no node" + s.mayUse() + " has more than " + available + counted
	case s.Kind == model.InSum && s.Supply == model.WholeNodes:
		return fmt.Sprintf("%s %s in all (%s short)", holder, available, s.missing())
	case s.Kind == model.InSum:
		return fmt.Sprintf("%s %s%s (%s short)", holder, available, counted, s.missing())
	case s.Supply == model.FreeNow:
		return fmt.Sprintf("%s free room for only %s of that size", holder, rough.Count(s.Places, "pod"))
	}
	return fmt.Sprintf("%s room for only %s of that size%s", holder, rough.Count(s.Places, "pod"), counted)
}

func (s shortage) mayUse() string {
	if s.SkipsNodes {
		return " that it may use"
	}
	return ""
}

func (s shortage) missing() string { return amount(s.names, s.Resource, s.Asked-s.Available) }

// remedy is for a pod that may have other nodes than there are, which a daemon may not.
func (s shortage) remedy() string {
	room, where := "at least another "+s.missing(), ""
	if s.Kind == model.TooFewPlaces {
		room = "room for " + rough.Count(s.Members-s.Places, "more pod") + " of that size"
	}
	if s.Level != "" {
		where = " within one " + s.Level
	} else if s.Kind == model.OnEveryNode {
		where = " on one node"
	}
	switch {
	case s.Kind == model.NoDomain:
		return "give the nodes that label, or require a label that they have"
	case !s.IsLasting():
		return room + " must become free" + where + ", or nodes must be added"
	case s.Kind == model.OnEveryNode && s.Available == 0:
		return "add a node with " + amount(s.names, s.Resource, s.Asked) + ", or ask for none"
	case s.Kind == model.OnEveryNode:
		return "ask for at most " + amount(s.names, s.Resource, s.Available) + ", or add a larger node"
	case s.Level != "":
		return "add nodes with " + room + where + ", make the gang smaller, or only prefer that label"
	}
	return "add nodes with " + room + ", or make the gang smaller"
}
