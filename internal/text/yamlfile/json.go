package yamlfile

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// surrogatePair matches an escaped backslash too, so that the text after it is not taken for an escape.
var surrogatePair = regexp.MustCompile(`(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`)

// withoutSurrogates writes out the characters, such as emoji, that JSON escapes as two halves. YAML has no such escape.
func withoutSurrogates(data []byte) []byte {
	hasHalves := bytes.Contains(data, []byte(`\ud`)) || bytes.Contains(data, []byte(`\uD`))
	if !hasHalves || !json.Valid(data) {
		return data
	}
	return surrogatePair.ReplaceAllFunc(data, func(escape []byte) []byte {
		var character string
		if len(escape) == len(`\\`) || json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}
