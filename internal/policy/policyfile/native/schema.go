package native

import _ "embed"

// Schema is the JSON Schema of the format, for editors. It knows keys and types; the rules between them are the reader's.
//
//go:embed schema.json
var Schema []byte
