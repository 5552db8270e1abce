package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

const noticesPerPage = 10

// standing is how a queue's use of a resource compares with its maximum or guarantee. The most pressing comes first.
type standing int

const (
	aboveMaximum standing = iota
	atMaximum
	nearMaximum
	belowGuarantee
	overGuarantee
)

var standings = [...]struct{ words, tone string }{
	aboveMaximum:   {"is above its maximum", "maximum"},
	atMaximum:      {"is at its maximum", "maximum"},
	nearMaximum:    {"has too little left of its maximum for a waiting pod", "maximum"},
	belowGuarantee: {"has work waiting below its guarantee", "waiting"},
	overGuarantee:  {"is over its guarantee", "guarantee"},
}

// notice is a sentence about one queue, with the figures of each resource that it holds for.
type notice struct {
	Queue    string
	standing standing
	figures  []string
}

func (n notice) Words() string   { return standings[n.standing].words }
func (n notice) Tone() string    { return standings[n.standing].tone }
func (n notice) Figures() string { return strings.Join(n.figures, "; ") }

// noticesOf says which queues are at a maximum or off their guarantee, in any resource.
func noticesOf(queues []view.Queue, pods []*view.Pod) (notices []notice) {
	refused := largestRefused(pods)
	for i := range queues {
		q := &queues[i]
		for s, figures := range figuresOf(q, refused[q.Path]) {
			if len(figures) > 0 {
				notices = append(notices, notice{q.Path, standing(s), figures})
			}
		}
	}
	slices.SortStableFunc(notices, func(a, b notice) int { return cmp.Compare(a.standing, b.standing) })
	return notices
}

// largestRefused returns, for each queue, the largest requests among the pods in or below it that a maximum stops.
func largestRefused(pods []*view.Pod) map[string]resource.Units {
	largest := map[string]resource.Units{}
	for _, pod := range pods {
		if pod.Reason != "QueueFull" {
			continue
		}
		for path := pod.Queue; path != ""; path, _ = policy.SplitPath(path) {
			if largest[path] == nil {
				largest[path] = resource.Units{}
			}
			for name, amount := range pod.Request {
				largest[path][name] = max(largest[path][name], amount)
			}
		}
	}
	return largest
}

func figuresOf(q *view.Queue, refused resource.Units) (figures [len(standings)][]string) {
	for _, name := range view.InOrder(q.Maximum) {
		used, maximum := q.Used[name], q.Maximum[name]
		text := rough.Amount(name, used) + " of " + page.Quantity(name, maximum)
		switch {
		case used > maximum:
			figures[aboveMaximum] = append(figures[aboveMaximum], text)
		case used == maximum && used+q.Waiting[name] > 0:
			figures[atMaximum] = append(figures[atMaximum], text)
		case used+refused[name] > maximum:
			figures[nearMaximum] = append(figures[nearMaximum], text)
		}
	}
	if q.MaxJobs != nil && q.RunningJobs >= *q.MaxJobs && q.Jobs > 0 {
		text := fmt.Sprint(q.RunningJobs, " of ", rough.Count(*q.MaxJobs, "running job"))
		figures[atMaximum] = append(figures[atMaximum], text)
	}
	for _, name := range present(q.Guarantee) {
		used, guarantee := q.Used[name], q.Guarantee[name]
		text := page.Quantity(name, used) + " used, " + rough.Amount(name, guarantee) + " guaranteed"
		switch {
		case used > guarantee:
			figures[overGuarantee] = append(figures[overGuarantee], text)
		case used < guarantee && q.Waiting[name] > 0:
			figures[belowGuarantee] = append(figures[belowGuarantee], text)
		}
	}
	return figures
}
