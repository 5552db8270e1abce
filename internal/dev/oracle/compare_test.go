package oracle

import (
	"fmt"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// A layer is one of the things that are compared.
type layer string

const (
	loading    layer = "loading"
	arithmetic layer = "arithmetic"
	placement  layer = "placement"
	filling    layer = "filling"
	reclaiming layer = "reclaiming"
)

type difference struct {
	layer layer
	text  string
	// job is its index, for a difference in placement.
	job int
	// figure is set for a difference in arithmetic, and holder for one in use.
	figure *figure
	holder *holder
}

// A comparison is of both sides' results for one case.
type comparison struct {
	*testCase
	hadoop *answer
	allot  *outcome
	// To undo a cause changes allot's policy, or own, which is the case that allot runs. Stated is the policy as read.
	own    *testCase
	stated *policy.Policy
	// look is the one at which the differences are.
	look        int
	differences []difference
	// isCutShort is set if a cause has left the rest of the case uncompared.
	isCutShort bool
	// evicted counts allot's victims before any cause is undone.
	evicted int
}

func (c *comparison) differ(in layer, format string, args ...any) {
	c.differences = append(c.differences, difference{layer: in, text: fmt.Sprintf(format, args...)})
}

// compare goes through the looks in order, and stops at the first that differs, since the later ones follow from it.
func (c *comparison) compare() []difference {
	c.differences = nil
	switch isRefused := c.hadoop.Refusal != ""; {
	case isRefused && c.allot.policy != nil:
		c.differ(loading, "Hadoop refuses the policy: %s", c.hadoop.Refusal)
	case !isRefused && c.allot.policy == nil:
		c.differ(loading, "allot refuses the policy: %s", c.allot.refusal)
	}
	for i := 0; i < len(c.hadoop.Looks) && len(c.differences) == 0; i++ {
		c.look = i
		c.comparePlacement(i)
		if len(c.differences) == 0 {
			c.compareFigures(i)
		}
		if len(c.differences) == 0 {
			c.compareUse(i)
		}
	}
	return c.differences
}

// comparePlacement takes a job that Hadoop refuses to have the same fate as one that waits without a queue in allot.
func (c *comparison) comparePlacement(look int) {
	for i, j := range c.Jobs {
		theirs, ours := c.hadoop.Looks[look].Jobs[i], c.allot.looks[look].jobs[i]
		switch {
		case strings.EqualFold(theirs.Queue, ours.Queue), c.own.Jobs[i].At == never:
			continue
		case theirs.Queue == "":
			c.differ(placement, "%s goes to %s in allot, and Hadoop says: %s", j.Name, ours.Queue, theirs.Refusal)
		case ours.Queue == "":
			c.differ(placement, "%s goes to %s in Hadoop, and allot says: %s", j.Name, theirs.Queue, ours.Refusal)
		default:
			c.differ(placement, "%s goes to %s in Hadoop, and to %s in allot", j.Name, theirs.Queue, ours.Queue)
		}
		c.differences[len(c.differences)-1].job = i
	}
}

// unexplained lists the differences that are left, each with its layer.
func (c *comparison) unexplained() string {
	var lines strings.Builder
	for _, d := range c.differences {
		fmt.Fprintf(&lines, "\n%s: %s", d.layer, d.text)
	}
	return lines.String()
}
