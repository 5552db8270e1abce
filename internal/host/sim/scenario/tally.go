package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// maxExamples is how many names a tally's warning lists.
const maxExamples = 3

// tally turns what is true of many apps or nodes into one warning for each cause.
type tally struct {
	noun   string
	causes map[string]*cause // by message
}

type cause struct {
	at       diag.Place // of the first
	count    int
	examples []string
	hasMore  bool // than the examples
}

func newTally(noun string) *tally { return &tally{noun, map[string]*cause{}} }

// add counts one app or node. The warning is the message, followed by the count and the first different examples.
func (t *tally) add(at diag.Place, message, example string) {
	c := t.causes[message]
	if c == nil {
		c = &cause{at: at}
		t.causes[message] = c
	}
	c.count++
	switch {
	case slices.Contains(c.examples, example):
	case len(c.examples) < maxExamples:
		c.examples = append(c.examples, example)
	default:
		c.hasMore = true
	}
}

func (t *tally) warn(report *diag.Report) {
	for _, message := range slices.Sorted(maps.Keys(t.causes)) {
		c := t.causes[message]
		examples := strings.Join(c.examples, ", ")
		if c.hasMore {
			examples += ", …"
		}
		report.Warnf(c.at, "%s (%s: %s)", message, rough.Count(c.count, t.noun), examples)
	}
}
