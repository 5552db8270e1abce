package policyfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/distribution"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// The keys of YuniKorn's Helm values. The chart makes a ConfigMap of the first, and uses the second, which is older, as
// its queues.yaml if that has none.
const (
	defaultsKey      = "yunikornDefaults"
	configurationKey = "configuration"
)

var (
	// valuesKeys hold Helm values as text: in Argo CD's Application, k3s's HelmChart, and a ConfigMap for Flux.
	valuesKeys = []string{"values", "valuesContent", "values.yaml", "values.yml"}
	// referenceKeys name Helm values that are kept elsewhere.
	referenceKeys = []string{"valuesFrom", "valueFiles", "valuesFile", "valuesFiles", "valuesSecrets"}

	partitionsKey = regexp.MustCompile(`(?i)partitions["']?\s*:`)
	nativeKeys    = regexp.MustCompile(`(?s)version["']?\s*:.*queues["']?\s*:|queues["']?\s*:.*version["']?\s*:`)
)

// maxSniffedBytes is how much of a text is searched for the marks of a policy. A ConfigMap holds no more.
const maxSniffedBytes = 1 << 20

// looksLikePolicy reports whether text has the marks of some dialect's queues.
func looksLikePolicy(text string) bool {
	text = text[:min(len(text), maxSniffedBytes)]
	if strings.Contains(text, "<allocations") || strings.Contains(text, "yarn.scheduler.capacity.root") ||
		distribution.LooksLikePolicy(text) {
		return true
	}
	hasQueues := strings.Contains(strings.ToLower(text), "queues")
	return hasQueues && (partitionsKey.MatchString(text) || nativeKeys.MatchString(text))
}

// wrapping is what manifests and Helm values hold, at any depth: the tools that install a chart each keep its values
// in another place.
type wrapping struct {
	report *diag.Report
	// files is from the ConfigMaps, written out or made by the chart. Overriding is from yunikorn-configs.
	files, overriding []wrappedFile
	hasValues         bool
	// strays look like queues, and stand where neither the chart nor a scheduler would find them.
	strays     []yamlfile.Value
	references []yamlfile.Value
}

type wrappedFile struct {
	key string
	yamlfile.Value
	inBase64 bool
}

// search gathers all that is in a value.
func (w *wrapping) search(v yamlfile.Value) {
	switch {
	case v.IsList():
		for _, item := range v.List() {
			w.search(item)
		}
	case v.IsMap():
		w.searchMapping(v)
	case isValuesText(v):
		w.searchValuesText(v)
	case looksLikePolicy(v.Verbatim()):
		w.strays = append(w.strays, v)
	}
}

func (w *wrapping) searchMapping(v yamlfile.Value) {
	entries, hasDefaults := v.RawEntries(), v.Has(defaultsKey)
	kind := entryNamed(entries, "kind").Verbatim()
	// Wherever it stands in the mapping, the older key comes first and is overridden.
	for _, entry := range entries {
		if isConfiguration(entry, hasDefaults) {
			w.hasValues = true
			w.files = append(w.files, wrappedFile{key: usualKey, Value: entry})
		}
	}
	for _, entry := range entries {
		switch key := entry.Name(); {
		case isConfiguration(entry, hasDefaults):
		case key == defaultsKey:
			w.hasValues = true
			w.files = append(w.files, w.filesIn(entry)...)
		case strings.EqualFold(kind, "ConfigMap") && (key == "data" || key == "binaryData"):
			w.addConfigMap(entryNamed(entries, "metadata"), entry)
		case key == "metadata": // whose annotations may hold a copy of the whole object
		case holdsQueues(entry):
			w.strays = append(w.strays, entry)
		case slices.Contains(referenceKeys, key) && entry.Size() > 1:
			w.references = append(w.references, entry)
		default:
			w.search(entry)
		}
	}
}

func entryNamed(entries []yamlfile.Value, key string) yamlfile.Value {
	if i := slices.IndexFunc(entries, func(entry yamlfile.Value) bool { return entry.Name() == key }); i >= 0 {
		return entries[i]
	}
	return yamlfile.Value{}
}

// isConfiguration tells YuniKorn's "configuration" from the values of that name in other charts.
func isConfiguration(v yamlfile.Value, besideDefaults bool) bool {
	if v.Name() != configurationKey {
		return false
	}
	text := strings.TrimSpace(v.Verbatim())
	return v.Has("partitions") || besideDefaults && text != "" || looksLikePolicy(text)
}

// holdsQueues reports whether an entry is the top of a tree of queues that is written as YAML, not as text.
func holdsQueues(entry yamlfile.Value) bool {
	key := strings.ToLower(entry.Name())
	return (key == "partitions" || key == "queues") && (entry.IsList() || entry.IsMap()) && entry.Size() > 1
}

func (w *wrapping) addConfigMap(metadata, data yamlfile.Value) {
	files := w.filesIn(data)
	if metadata.Fields().Get("name").Text("") == "yunikorn-configs" {
		w.overriding = append(w.overriding, files...)
	} else {
		w.files = append(w.files, files...)
	}
}

// filesIn returns the entries of a ConfigMap's data, or of the values that become that.
func (w *wrapping) filesIn(data yamlfile.Value) (files []wrappedFile) {
	if data.RefusePlaceholder() {
		return nil
	}
	for _, entry := range data.Entries() {
		isBlank := !entry.IsMap() && !entry.IsList() && strings.TrimSpace(entry.Verbatim()) == ""
		switch {
		case holdsQueues(entry):
			w.strays = append(w.strays, entry)
		case isValuesText(entry), (entry.IsMap() || entry.IsList()) && !isFileKey(entry.Name()):
			w.search(entry)
		case isBlank && data.Name() == defaultsKey: // the chart takes that as unset
		default:
			inBase64 := data.Name() == "binaryData" || strings.HasSuffix(entry.Name(), compressed)
			files = append(files, wrappedFile{entry.Name(), entry, inBase64})
		}
	}
	return files
}

func isValuesText(v yamlfile.Value) bool {
	text := v.Verbatim()
	return slices.Contains(valuesKeys, v.Name()) && (strings.Contains(text, defaultsKey) || looksLikePolicy(text))
}

func (w *wrapping) searchValuesText(v yamlfile.Value) {
	path, text := v.Embedded(v.Name())
	documents, ok := yamlfile.ParseAll(path, text, w.report)
	if !ok {
		return
	}
	for _, document := range documents {
		w.search(document)
	}
}
