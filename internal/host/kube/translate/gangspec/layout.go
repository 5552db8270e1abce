package gangspec

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/policy"
)

// LayoutTerms is the part of the settings that says which pods a pod is to be near, whether or not it is in a gang's
// minimum. Each pod speaks for itself.
type LayoutTerms struct {
	parts partTerms
	kueue kueueTerms
	kai   kaiTerms
}

// IsKueues reports whether some of the terms are Kueue's.
func (t LayoutTerms) IsKueues() bool { return t.kueue != kueueTerms{} }

// Check returns what is wrong with allot's own terms, as a clause. Wrong terms of another scheduler's have no effect.
func (t LayoutTerms) Check() error {
	_, err := t.parts.scopeFor("")
	return err
}

// partTerms is allot's own annotations for parts.
type partTerms struct{ size, within, preferWithin string }

// scopeFor returns nil for a role that is not divided.
func (t partTerms) scopeFor(role string) (*gang.Scope, error) {
	if t == (partTerms{}) {
		return nil, nil
	}
	required, requiredErr := readLevel(PartWithinKey, t.within)
	preferred, preferredErr := readLevel(PartPreferWithinKey, t.preferWithin)
	switch err := cmp.Or(requiredErr, preferredErr); {
	case err != nil:
		return nil, err
	case t.size == "":
		return nil, fmt.Errorf("it has a level for parts, but no %s", PartSizeKey)
	case required == "" && preferred == "":
		return nil, fmt.Errorf("it has %s, but neither %s nor %s", PartSizeKey, PartWithinKey, PartPreferWithinKey)
	}
	size, err := t.sizeFor(role)
	if size == 0 || err != nil {
		return nil, err
	}
	return new(partScope(0, required, preferred, size)), nil
}

// sizeFor reads one size for all roles, or a size for each of some roles.
func (t partTerms) sizeFor(role string) (size int, err error) {
	items := pairsIn(t.size)
	isValid := len(items) > 0
	for _, item := range items {
		name, number, hasRole := strings.Cut(item, "=")
		if !hasRole {
			number = item
		}
		count, isSize := readSize(number)
		isValid = isValid && isSize && (hasRole && name != "" || !hasRole && len(items) == 1)
		if !hasRole || roleName(name) == role {
			size = count
		}
	}
	if !isValid {
		return 0, fmt.Errorf(`%s is %.80q, and not a whole number from 1 to %d or a list such as "worker=4"`,
			PartSizeKey, t.size, MaxMembers)
	}
	return size, nil
}

func readSize(text string) (size int, isValid bool) {
	size, err := strconv.Atoi(strings.TrimSpace(text))
	return size, err == nil && size >= 1 && size <= MaxMembers
}

func partScope(layer int, required, preferred string, size int) gang.Scope {
	group := model.Group{Name: "part " + strconv.Itoa(layer), Required: required, Preferred: preferred}
	return gang.Scope{Group: group, Size: size, Divides: true}
}

// readLevel reads a value of one of allot's own keys, which may be a short name. It returns "" for "".
func readLevel(key, text string) (string, error) {
	label := policy.FullLabel(text)
	if label != "" && !isLabelKey(label) {
		return "", fmt.Errorf("%s is %.80q, and not node, rack, zone, region or the key of a node label", key, text)
	}
	return label, nil
}

func isLabelKey(text string) bool { return len(validation.IsQualifiedName(text)) == 0 }

// Member is a pod of a gang, or the pod that a placeholder stands for.
type Member struct {
	Pod      *v1.Pod
	Settings Settings
	IsDriver bool
	// IsPiece is set for a piece of a total, which is no pod and so is in no part.
	IsPiece bool
	// JobSize is how many indexes the Job that owns the pod has, or 0.
	JobSize int
}

// PlaceholderSettings returns the settings of a placeholder in a role, given those of the pod that declares it.
func (s Settings) PlaceholderSettings(role string) Settings {
	kai := kaiTerms{required: s.Layout.kai.required, preferred: s.Layout.kai.preferred}
	return Settings{Role: role, Layout: LayoutTerms{kai: kai}}
}

// layoutReader makes the layout of one member.
type layoutReader struct {
	Member
	gang.Layout
	notes
}

// LayoutOf returns a member's layout, and what it has asked for that has no effect.
func (d *Declaration) LayoutOf(m Member) (layout gang.Layout, ignored []string) {
	r := &layoutReader{Member: m}
	if named := nativeGroupOf(m.Pod); named.Name != "" && named != GroupOf(m.Pod) {
		r.ignore("Its spec.schedulingGroup has no effect, since it names %s too.", GroupOf(m.Pod))
	}
	terms := m.Settings.Layout
	if d.isOfReplicas {
		terms.kueue, terms.kai = kueueTerms{}, kaiTerms{}
	}
	// A pod that only names its role follows the pod that declares the gang.
	if terms.parts == (partTerms{}) && !m.Settings.Declares() {
		terms.parts = d.parts
	}
	set := m.podSet(d)
	r.add("group", d.AllWithin)
	r.add("workload "+replicaOf(m.Pod), terms.kai.workloadLevel(r))
	subGroup := r.addSubGroup(d.subGroups)
	r.add("set "+replicaOf(m.Pod)+"/"+cmp.Or(terms.kueue.groupName, set), terms.kueue.podSetLevel(r))
	parts := r.chooseParts(terms)
	if !m.IsPiece {
		r.Scopes = append(r.Scopes, parts...)
	}
	if len(r.Scopes) == 0 {
		return gang.Layout{}, r.Ignored
	}
	r.Series = subGroup + "/" + replicaOf(m.Pod) + "/" + set
	r.Rank, r.HasRank = m.rank(parts)
	return r.Layout, r.Ignored
}

// add does nothing for a group without a level.
func (r *layoutReader) add(name string, level Level) {
	if level != (Level{}) {
		r.Scopes = append(r.Scopes, gang.Scope{Group: level.group(name)})
	}
}

// chooseParts returns the layers of parts from the first dialect that has any.
func (r *layoutReader) chooseParts(terms LayoutTerms) (chosen []gang.Scope) {
	chosenKey := ""
	consider := func(key string, layers []gang.Scope) {
		if chosen == nil {
			chosen, chosenKey = layers, key
		} else if layers != nil {
			r.ignore("%s divides the pods into parts, in place of %s.", chosenKey, key)
		}
	}
	// Wrong terms keep the pod from its gang, unless it was bound before they went wrong.
	if own, _ := terms.parts.scopeFor(r.Settings.Role); own != nil && !r.IsDriver {
		consider(PartSizeKey, []gang.Scope{*own})
	}
	consider("Kueue's slice size", terms.kueue.slices(r))
	consider(kaiSegmentSizeKey, terms.kai.segments(r))
	return chosen
}

// label returns another scheduler's value if it is the key of a node label, and else "".
func (r *layoutReader) label(key, value string) string {
	if value != "" && !isLabelKey(value) {
		r.ignore("%s has no effect, since %.80q is not the key of a node label.", key, value)
		return ""
	}
	return value
}

// Level is the node labels of which some pods require and prefer one value. Either may be empty.
type Level struct{ Required, Preferred string }

func (l Level) group(name string) model.Group {
	return model.Group{Name: name, Required: l.Required, Preferred: l.Preferred}
}
