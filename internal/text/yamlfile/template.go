package yamlfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/unrendered"
)

// RefuseTemplate stops the reading if the value has the mark of a template at any depth. IsProse, which may be nil,
// tells from a key and the key above it which single values are free text.
func (v Value) RefuseTemplate(isProse func(above, key string) bool) (refused bool) {
	if !v.Present() {
		return false
	}
	line, mark := findMark(v.node, v.name, isProse)
	if mark != "" {
		unrendered.Refuse(v.file.place(line), mark, v.file.report)
	}
	return mark != ""
}

// RefusePlaceholder is [Value.RefuseTemplate] for a value that should have keys, and may hold any text below them.
// It refuses only a mark that stands in the place of the whole value.
func (v Value) RefusePlaceholder() (refused bool) {
	return v.Present() && (v.node.Kind == yaml.ScalarNode || isInTwoBraces(v.node)) && v.RefuseTemplate(nil)
}

// refuseTemplateText stops the reading of a file that does not parse, if the mark of a template may be the reason.
func (f *file) refuseTemplateText(data []byte) (refused bool) {
	text := string(data)
	return unrendered.HasUnquotedMark(text) && unrendered.RefuseFile(diag.Place{File: f.name}, text, f.report)
}

// findMark searches a node that stands under a key. It need not follow aliases, since it meets their anchors.
func findMark(n *yaml.Node, key string, isProse func(above, key string) bool) (line int, mark string) {
	if n.Kind == yaml.ScalarNode {
		return n.Line, unrendered.Find(n.Value)
	}
	if isInTwoBraces(n) {
		return n.Line, "{{ " + n.Content[0].Content[0].Value + " }}"
	}
	for i, child := range n.Content {
		childKey := key
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			childKey = n.Content[i-1].Value
			if child.Kind == yaml.ScalarNode && isProse != nil && isProse(key, childKey) {
				continue
			}
		}
		line, mark = findMark(child, childKey, isProse)
		if mark != "" {
			return line, mark
		}
	}
	return 0, ""
}

// isInTwoBraces reports whether a node is written as {{ name }}, which to YAML is a mapping whose key is a mapping.
func isInTwoBraces(n *yaml.Node) bool { return isInBraces(n) && isInBraces(n.Content[0]) }

func isInBraces(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0
}
