package distribution

import (
	"regexp"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

var logLine = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} INFO .*$`)

// WithoutLog empties the lines that configs.py prints around its JSON.
func WithoutLog(data []byte) []byte { return logLine.ReplaceAll(data, nil) }

func isYARNKey(key string) bool { return strings.HasPrefix(key, "yarn.") }

// unnamedProperties returns the properties of a document that has one file and does not name it, as configs.py saves
// it. They are absent for any other document.
func unnamedProperties(document yamlfile.Value) (properties yamlfile.Value) {
	if hasKey(document, isYARNKey) {
		return document
	}
	if own := field(document, "properties"); hasKey(own, isYARNKey) && !document.Has(classificationKey) &&
		!document.Has("type") {
		return own
	}
	return properties
}

// takeAmbariItem takes one version of a file from the API: {"type": "yarn-site", "properties": {…}}.
func (s *search) takeAmbariItem(v yamlfile.Value, at position) (taken bool) {
	file, properties := word(field(v, "type")), field(v, "properties")
	if file != capacityFile && file != settingsFile {
		return false
	}
	// The API lists the versions of a file without their properties.
	s.isKnownForm = true
	if !properties.Present() {
		return false
	}
	at.cluster = v
	s.addNamed(file, v, properties, layer{position: at})
	return true
}

// takeBlueprintEntry takes "yarn-site": {"properties": {…}}, which may also have the properties directly.
func (s *search) takeBlueprintEntry(entry yamlfile.Value, at position) (taken bool) {
	file := strings.TrimSpace(entry.Name())
	if file != capacityFile && file != settingsFile {
		return false
	}
	if entry.RefusePlaceholder() {
		return true
	}
	properties := field(entry, "properties")
	if hasKey(entry, isYARNKey) {
		properties = entry
	}
	if properties.Present() {
		s.addNamed(file, entry, properties, layer{position: at, isOverlay: true})
	}
	return properties.Present()
}

// finalKeys returns the keys that Ambari marks as final, beside a file's properties.
func finalKeys(owner yamlfile.Value) map[string]bool {
	final := map[string]bool{}
	for _, entry := range field(field(owner, "properties_attributes", "attributes"), "final").RawEntries() {
		final[entry.Name()] = word(entry) == "true"
	}
	return final
}
