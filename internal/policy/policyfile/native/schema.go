package native

import _ "embed"

// Schema is the JSON Schema of the format, for editors.
// It knows keys and types, and leaves the rules between them to the reader.
//
//go:embed schema.json
var Schema []byte
