package capacity_test

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const (
	mi = 1 << 20
	gi = 1 << 30
)

// What many tests start from. Each is one line, so that what is added after a line break is on line 2.
const (
	oneLeaf   = "root.queues=a; root.a.capacity=100; "
	twoLevels = "root.queues=p; root.p.capacity=100; root.p.queues=a,b; root.p.a.capacity=50; root.p.b.capacity=50; "
	dominant  = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator; "
	freeMode  = "legacy-queue-mode.enabled=false; "
)

// xml turns key=value pairs, between "; " or line breaks, into a configuration with the same lines. A key gets the
// scheduler's prefix unless it begins with "yarn." or "allot.". A value keeps its blanks.
func xml(pairs string) string {
	var text strings.Builder
	for line := range strings.SplitSeq(pairs, "\n") {
		for pair := range strings.SplitSeq(line, "; ") {
			key, value, isPair := strings.Cut(strings.TrimLeft(pair, " \t"), "=")
			if !strings.HasPrefix(key, "yarn.") && !strings.HasPrefix(key, "allot.") {
				key = "yarn.scheduler.capacity." + key
			}
			if isPair {
				fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>",
					html.EscapeString(key), html.EscapeString(value))
			}
		}
		text.WriteByte('\n')
	}
	return "<configuration>" + text.String() + "</configuration>"
}

func tryRead(t testing.TB, pairs string) (*policy.Policy, *diag.Report) {
	t.Helper()
	return policytest.ReadText(t, xml(pairs))
}

// read fails the test on an error, and not on a warning.
func read(t testing.TB, pairs string) *policy.Policy {
	t.Helper()
	return policytest.MustRead(t, map[string]string{"policy": xml(pairs)})
}

// boundsIn returns the bounds of every declared queue, by path.
func boundsIn(p *policy.Policy, cluster resource.Amounts) map[string]*entitlement.Bounds {
	all := map[string]*entitlement.Bounds{policy.RootName: entitlement.Root(p, cluster, nil)}
	for path, q := range p.Queues() {
		for i, bounds := range all[path].Children(q.Children) {
			all[path+"."+q.Children[i].Name] = bounds
		}
	}
	return all
}

// origin reads "user group,group >queue #job", of which all but the user may be left out.
func origin(text string) (o policy.Origin) {
	for i, word := range strings.Fields(text) {
		switch {
		case word[0] == '>':
			o.Requested = word[1:]
		case word[0] == '#':
			o.Job = word[1:]
		case i == 0:
			o.User = word
		default:
			o.Groups = strings.Split(word, ",")
		}
	}
	return o
}

const refused = "refused"

// checkPlaces compares where jobs go with where they should.
func checkPlaces(t *testing.T, p *policy.Policy, want map[string]string) {
	t.Helper()
	placer := policy.NewPlacer(p)
	for job, queue := range want {
		got, refusal := placer.Place(origin(job), nil)
		if refusal != nil {
			got = refused
		}
		if got != queue {
			t.Errorf("%q goes to %s (%v), want %s", job, got, refusal, queue)
		}
	}
}
