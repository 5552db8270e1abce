package model

import "slices"

// Topology is the groups that a task is in, from the widest to the narrowest. Each lies within the one before it.
type Topology []Group

// Group is some tasks of one job that are to be near each other: a gang, one of its roles, or a part of either. If
// some of them are placed already, the rest join them.
type Group struct {
	// Name is the same for all tasks of the group, and for no others of the job. It is empty for the whole gang, which
	// every placed task with [Task.Gang] is in.
	Name string
	// Required is a node label of which all its tasks' nodes must have one value, and Preferred is a label of which
	// they should. Either may be empty.
	Required, Preferred string
}

// Required returns the widest label that some group requires, or "".
func (t Topology) Required() string {
	if i := slices.IndexFunc(t, func(g Group) bool { return g.Required != "" }); i >= 0 {
		return t[i].Required
	}
	return ""
}
