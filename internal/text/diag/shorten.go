package diag

import (
	"fmt"
	"strings"
)

// A message may quote a user's text of any length. These bounds keep it to a few lines of a terminal.
const (
	maxQuoteBytes   = 600
	maxMessageBytes = 1000
	maxPathBytes    = 1000
	// Text that is too long keeps this much of its start, and twice as much of its end, where a message has its advice.
	keptBytes = 80
)

// sprintf shortens the arguments first, since quoting a huge value for every message would take long.
func sprintf(format string, args []any) string {
	shortened := make([]any, len(args))
	for i, arg := range args {
		shortened[i] = arg
		if text, isText := arg.(string); isText {
			shortened[i] = shorten(text, maxQuoteBytes)
		}
	}
	return shorten(fmt.Sprintf(format, shortened...), maxMessageBytes)
}

func shorten(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:keptBytes]+"…"+text[len(text)-2*keptBytes:], "")
}
