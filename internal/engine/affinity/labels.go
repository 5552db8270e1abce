package affinity

// labelIndex has the members by their values of one label key. It lives while some group's selector requires that key,
// and spares each further group a pass over all members.
type labelIndex struct {
	groups  int
	members map[string]map[*Member]struct{}
}

func (x *labelIndex) add(value string, m *Member) {
	if x.members[value] == nil {
		x.members[value] = map[*Member]struct{}{}
	}
	x.members[value][m] = struct{}{}
}

func (t *Table) useIndex(key string) *labelIndex {
	x := t.indexes[key]
	if x == nil {
		x = &labelIndex{members: map[string]map[*Member]struct{}{}}
		t.indexes[key] = x
		for _, m := range t.members {
			if value, labelled := m.traits.Labels[key]; labelled {
				x.add(value, m)
			}
		}
	}
	x.groups++
	return x
}

func (t *Table) dropIndex(key string) {
	t.indexes[key].groups--
	if t.indexes[key].groups == 0 {
		delete(t.indexes, key)
	}
}

func (t *Table) leaveIndexes(m *Member) {
	if len(t.indexes) == 0 {
		return
	}
	for key, value := range m.traits.Labels {
		if x := t.indexes[key]; x != nil {
			delete(x.members[value], m)
			if len(x.members[value]) == 0 {
				delete(x.members, value)
			}
		}
	}
}
