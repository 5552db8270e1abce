package distribution

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// search gathers Hadoop's files from any depth, since each API, tool and template keeps them in another place.
type search struct {
	report                   *diag.Report
	settings, capacity, fair []layer
	// pools is the allocation files that are from Cloudera Manager's JSON, where fair has those from XML.
	pools []layer
	// isKnownForm is whether anything has been met that only a distribution has, even if it is not YARN's.
	isKnownForm bool
}

// position is what the objects around a value say of it.
type position struct {
	depth int
	// cluster is the nearest object that stands for one cluster, or for one version of a file.
	cluster yamlfile.Value
	// idle is why the ResourceManager does not use what is here, if it does not.
	idle string
}

// layer is all or part of one of Hadoop's files.
type layer struct {
	position
	root      *hadoop.Element
	isOverlay bool
}

// Find returns the files in a document of JSON or YAML, or nil if that is in none of the distributions' forms.
// The caller must watch the report for errors.
func Find(document yamlfile.Value, report *diag.Report) *Files {
	s := &search{report: report}
	if properties := unnamedProperties(document); properties.Present() {
		return &Files{Unnamed: s.readProperties(document, properties)}
	}
	if isAllocations(document) || isQuotedAllocations(document) {
		return &Files{Unnamed: s.readAllocations(document, allocationsItem)}
	}
	s.visit(document, position{})
	if !s.isKnownForm {
		return nil
	}
	return &Files{
		Settings:  s.stack(s.settings),
		Capacity:  s.stack(s.capacity),
		Fair:      s.chooseFair(),
		IsOverlay: !slices.ContainsFunc(s.capacity, func(l layer) bool { return !l.isOverlay }),
	}
}

func (s *search) visit(v yamlfile.Value, at position) {
	if v.Name() == emrHistoryKey || !v.IsList() && !v.IsMap() {
		return
	}
	at = at.within(v)
	if v.IsList() {
		for _, item := range v.List() {
			s.visit(item, at)
		}
		return
	}
	if s.takeAmbariItem(v, at) || s.takeClouderaItem(v) {
		return
	}
	s.takeClassification(v, at)
	for _, entry := range v.RawEntries() {
		if !s.takeBlueprintEntry(entry, at) && !s.takeClouderaSetting(entry.Name(), entry) {
			s.visit(entry, at)
		}
	}
}

// within returns the position of what a list or an object holds.
func (at position) within(v yamlfile.Value) position {
	at.depth++
	if isEMRCluster(v) {
		at.cluster = v
	}
	if isEMRWorkers(v) {
		at.idle = "it is for nodes that do not run the ResourceManager"
	}
	return at
}

// addNamed adds the properties of a file by the name that EMR and Ambari have for it. Owner is what names the file.
func (s *search) addNamed(file string, owner, properties yamlfile.Value, l layer) {
	s.isKnownForm = true
	if file != capacityFile && file != settingsFile {
		return
	}
	if l.idle != "" {
		if hasKey(properties, hadoop.BearsOnScheduling) {
			s.report.WarnOncef(file, owner.At(), "this %s has no effect: %s", file, l.idle)
		}
		return
	}
	l.root = s.readProperties(owner, properties)
	if file == capacityFile {
		s.capacity = append(s.capacity, l)
	} else {
		s.settings = append(s.settings, l)
	}
}

// stack makes one file of its layers. What stands deeper is for particular nodes, and overrides the cluster's.
func (s *search) stack(layers []layer) *hadoop.Element {
	layers = slices.DeleteFunc(slices.Clone(layers), func(l layer) bool { return l.root == nil })
	if len(layers) == 0 {
		return nil
	}
	for _, l := range layers[1:] {
		if l.cluster != layers[0].cluster {
			s.report.Errorf(l.root.At, "this is for another cluster or version than the one on line %d: keep only one",
				s.report.Locate(layers[0].root.At).Line)
			return nil
		}
	}
	if len(layers) == 1 {
		return layers[0].root
	}
	stacked := newConfiguration(layers[0].root.At, s.report)
	slices.SortStableFunc(layers, func(a, b layer) int { return cmp.Compare(a.depth, b.depth) })
	for _, l := range layers {
		stacked.Children = append(stacked.Children, l.root)
	}
	return stacked
}

// field returns the last value of any of some keys, in any letter case. It is absent if there is none.
func field(v yamlfile.Value, keys ...string) (last yamlfile.Value) {
	for _, entry := range v.RawEntries() {
		isWanted := func(key string) bool { return strings.EqualFold(key, strings.TrimSpace(entry.Name())) }
		if slices.ContainsFunc(keys, isWanted) {
			last = entry
		}
	}
	return last
}

// word returns a single value without its blanks, and "" for anything else.
func word(v yamlfile.Value) string { return strings.TrimSpace(v.Verbatim()) }

func hasKey(v yamlfile.Value, matches func(key string) bool) bool {
	return slices.ContainsFunc(v.RawEntries(), func(entry yamlfile.Value) bool {
		return matches(strings.TrimSpace(entry.Name()))
	})
}

// isEmpty reports whether a value is null, or a text, list or object with nothing in it.
func isEmpty(v yamlfile.Value) bool { return v.Size() <= 1 && v.Verbatim() == "" }
