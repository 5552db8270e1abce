package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
)

// jsonGap is blanks, and the comments that people add although JSON has none.
const jsonGap = `(?:[\s\x{a0}]|//.*\n)*`

// jsonStart matches the beginning of an object, or of a list of objects, whose first key has JSON's quotes.
var jsonStart = regexp.MustCompile(`^` + jsonGap + `(?:\[` + jsonGap + `)?\{` + jsonGap + `"`)

// jsonAsYAML rewrites the little that JSON may have and YAML may not. Every line keeps its number.
func jsonAsYAML(data []byte) []byte {
	if jsonStart.Match(data) {
		// JSON has tabs only between its values. No-break spaces come of copying it from a web page.
		data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
		data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	}
	return withoutJSONEscapes(data)
}

// refuseAsJSON reports a syntax error of JSON. YAML's parser would name the line on which the object begins.
func (f *file) refuseAsJSON(data []byte) (refused bool) {
	if !jsonStart.Match(data) {
		return false
	}
	data = jsonAsYAML(data)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if isSyntax {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		f.report.Errorf(f.place(line), "invalid JSON: %v", syntax)
	}
	return isSyntax
}

// jsonEscape matches an escaped backslash too, so that the text after it is not taken for an escape.
var jsonEscape = regexp.MustCompile(`(?i)\\[\\/]|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`)

// withoutJSONEscapes writes out the escapes that YAML's parser lacks: the slash, and the two halves of a character such
// as an emoji.
func withoutJSONEscapes(data []byte) []byte {
	hasHalves := bytes.Contains(data, []byte(`\ud`)) || bytes.Contains(data, []byte(`\uD`))
	if !hasHalves && !bytes.Contains(data, []byte(`\/`)) || !json.Valid(data) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var character string
		if string(escape) == `\\` || json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}
