package serve

import (
	"log"
	"log/slog"
	"slices"
	"strings"
)

// hangUps ends the messages about a caller that has gone. An API server probes an aggregated API over several
// connections at once, and drops the others when one has answered.
var hangUps = []string{": EOF", ": unexpected EOF", ": connection reset by peer", ": broken pipe"}

// errorLog takes the errors of an HTTP server, which gives them only as text.
type errorLog struct{ log *slog.Logger }

func newErrorLog(to *slog.Logger) *log.Logger { return log.New(errorLog{to}, "", 0) }

func (l errorLog) Write(line []byte) (int, error) {
	message := strings.TrimSpace(string(line))
	if slices.ContainsFunc(hangUps, func(end string) bool { return strings.HasSuffix(message, end) }) {
		l.log.Debug(message)
	} else {
		l.log.Warn(message)
	}
	return len(line), nil
}
