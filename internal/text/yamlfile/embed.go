package yamlfile

import (
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Embed returns the text of a value as a file whose problems are reported in the outer file. A literal block gets as
// many empty lines before it as it has lines above it, so that even a message that names another line has it right.
func (v Value) Embed(path string) []byte {
	isLiteral := v.Present() && v.node.Style&yaml.LiteralStyle != 0
	v.file.report.Embed(path, v.At(), isLiteral)
	if !isLiteral {
		return []byte(v.Verbatim())
	}
	linesAbove := v.file.place(v.node.Line).Line
	return []byte(strings.Repeat("\n", linesAbove) + strings.TrimPrefix(v.Verbatim(), "\ufeff"))
}

// Embedded is [Value.Embed] for text that has no path of its own. Messages call it by the name.
func (v Value) Embedded(name string) (path string, text []byte) {
	path = filepath.Join(v.At().String(), name)
	return path, v.Embed(path)
}
