package distribution

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// readProperties returns the <configuration> of an object of keys and values. Owner is the object around that.
func (s *search) readProperties(owner, properties yamlfile.Value) *hadoop.Element {
	root := newConfiguration(owner.At(), s.report)
	if !properties.RefusePlaceholder() && properties.Present() && !properties.IsMap() {
		properties.Errorf("%q must be keys and values", properties.Name())
	}
	final := finalKeys(owner)
	for _, entry := range properties.RawEntries() {
		e := s.readProperty(entry)
		if s.report.Stopped() {
			break
		}
		if e == nil {
			continue
		}
		if final[entry.Name()] {
			e.AddAttribute("final", "true")
		}
		root.Children = append(root.Children, e)
	}
	hadoop.RefuseTemplate(root, s.report)
	return root
}

// readProperty returns nil for an entry that sets nothing.
func (s *search) readProperty(entry yamlfile.Value) *hadoop.Element {
	key := strings.TrimSpace(entry.Name())
	switch {
	case isEmpty(entry) && !entry.IsMap() && !entry.IsList() && !entry.HasOwnTag():
		warnOfEmptyACL(key, entry.At(), s.report)
	case key == capacityFile && strings.Contains(entry.Verbatim(), "="):
		// Ambari's web page sends its whole text as one property.
		path, text := entry.Embedded(key)
		return ParseKeyValue(path, strings.ReplaceAll(string(text), "\r", ""), s.report)
	case !entry.IsMap() && !entry.IsList() && !entry.HasOwnTag():
		return hadoop.NewProperty(key, entry.Verbatim(), entry.At(), s.report)
	case key == "<<":
		entry.Errorf("YAML's merge key is not read here: write the properties out")
	case hadoop.BearsOnScheduling(key) && !entry.RefuseTemplate(nil):
		entry.Errorf("%q must be a plain value: allot resolves no references, and takes no lists", key)
	}
	return nil
}
