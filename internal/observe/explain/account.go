package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The topics of an explanation's lines, in their order.
const (
	TopicWhy         = "Why"
	TopicLimit       = "Limit"
	TopicNodes       = "Nodes"
	TopicPosition    = "In line"
	TopicReservation = "Holds"
	TopicPreemption  = "Preemption"
	TopicRemedy      = "To start"
	TopicEviction    = "Evicted"
)

// mostNamed bounds the pods or nodes that one line names.
const mostNamed = 5

// account is the long form of [Wait], with all the numbers.
type account struct {
	*model.Inquiry
	names *resource.Names
	now   time.Time
	// otherAwaited counts the pods that were dropped from Awaits, because they are outside the reader's scope.
	otherAwaited int
}

// Details fills in the lines and the facts of a waiting task's explanation. It first drops from the inquiry the pods
// and jobs that are outside a scope.
func Details(x *view.Explanation, in *model.Inquiry, scope view.Scope, names *resource.Names, now time.Time) {
	a := account{Inquiry: in, names: names, now: now}
	in.Awaits, a.otherAwaited = scope.Pods(in.Awaits)
	if in.Quota != nil {
		in.Quota.Consumers = slices.DeleteFunc(in.Quota.Consumers, func(h model.Consumer) bool { return !scope.Has(h.Job) })
	}
	x.Limit, x.Obstacles, x.Awaits, x.ExpectedStart = a.limitFacts(), a.obstacleFacts(), in.Awaits, in.Expected
	if in.Queued > 0 {
		x.Place = &view.Place{Ahead: in.Ahead, Queued: in.Queued}
	}
	for _, line := range []view.Line{
		{Topic: TopicWhy, Text: a.why()},
		{Topic: TopicLimit, Text: a.limit()},
		{Topic: TopicNodes, Text: a.nodes(x.Obstacles)},
		{Topic: TopicPosition, Text: a.place()},
		{Topic: TopicReservation, Text: a.hold()},
		{Topic: TopicPreemption, Text: a.preemption()},
		{Topic: TopicRemedy, Text: a.remedy()},
	} {
		if line.Text != "" {
			x.Lines = append(x.Lines, line)
		}
	}
}

func (a account) why() string {
	text := forReason(a.Reason, a.Obstacles, a.names)
	switch {
	case a.Reason.Kind == model.NoNode && a.Nodes > 0:
		text = "no node can take it" // the next line has the causes
	case a.Members > 1 && a.Reason.Kind != model.NoNodesForGang:
		text = fmt.Sprintf("with its gang of %d, %s", a.Members, text)
	}
	if a.Reason.NeedsNode() {
		text += "; autoscalers are told so"
	}
	return text
}

// measure returns the name of what its limit counts, and how many of the counted make one.
func (a account) measure() (name string, perUnit float64) {
	if a.Reason.Kind == model.JobsFull {
		return "jobs", 1
	}
	name = a.names.Name(a.Reason.Resource)
	return name, resource.PerUnit(name)
}

func (a account) number(amount int64) string {
	name, _ := a.measure()
	return exactly(name, amount)
}

func (a account) amount(amount int64) string {
	name, _ := a.measure()
	if a.Reason.Kind == model.JobsFull {
		return rough.Count(int(amount), "job")
	}
	return a.number(amount) + " " + inWords(name)
}

// exactly rounds only the bytes that no short quantity can give.
func exactly(name string, amount int64) string {
	if text := resource.Format(name, amount); !resource.IsBytes(name) || len(text) <= len("10240Mi") {
		return text
	}
	return rough.Amount(name, float64(amount))
}

func (a account) limitFacts() *view.Limit {
	q := a.Quota
	if q == nil {
		return nil
	}
	name, perUnit := a.measure()
	inUnits := func(amount int64) float64 { return float64(amount) / perUnit }
	l := &view.Limit{
		Queue: a.Reason.Detail, User: a.Reason.User, Group: a.Reason.Group, Resource: name,
		Bound: inUnits(a.Reason.Bound), Used: inUnits(q.Used), Reserved: inUnits(q.Reserved), Demand: inUnits(q.Demand), Asked: inUnits(q.Asked),
	}
	for _, h := range q.Consumers {
		l.Consumers = append(l.Consumers, view.Consumer{Job: h.Job, Queue: h.Queue, User: h.User, Amount: inUnits(h.Amount)})
	}
	return l
}

func (a account) limit() string {
	q := a.Quota
	switch {
	case q == nil:
		return ""
	case a.Reason.Kind == model.TooLarge || a.Reason.Kind == model.TaskTooLarge:
		return fmt.Sprintf("it asks for %s, and the most is %s", a.amount(q.Asked), a.number(a.Reason.Bound))
	}
	text := fmt.Sprintf("%s of %s in use", a.number(q.Used), a.amount(a.Reason.Bound))
	if q.Reserved > 0 {
		text += ", " + a.number(q.Reserved) + " held for other pods"
	}
	if a.Reason.QuotaCommitted {
		text += ", " + a.number(q.Demand) + " promised to pods that wait for nodes"
	}
	if a.Reason.Kind != model.JobsFull {
		text += ", and it asks for " + a.number(q.Asked)
	}
	var holders []string
	for _, h := range q.Consumers {
		if holders = append(holders, h.Job); a.Reason.Kind != model.JobsFull {
			holders[len(holders)-1] += " (" + a.number(h.Amount) + ")"
		}
	}
	switch rest := q.Jobs - len(holders); {
	case q.Jobs == 0:
		return text
	case len(holders) == 0:
		return text + "; used by " + rough.Count(rest, "job")
	case rest == 0:
		return text + "; used by " + strings.Join(holders, ", ")
	default:
		return text + "; used by " + strings.Join(holders, ", ") + " and " + rough.Count(rest, "more job")
	}
}

// obstacleFacts joins the reasons that have the same words.
func (a account) obstacleFacts() (facts []view.Obstacle) {
	for _, o := range a.Obstacles {
		cause := node(o.Reason, a.names)
		if o.Lasting && o.Reason.Kind == model.Insufficient {
			cause += " even when empty"
		}
		if i := slices.IndexFunc(facts, func(f view.Obstacle) bool { return f.Cause == cause }); i >= 0 {
			facts[i].Nodes += o.Nodes
		} else {
			facts = append(facts, view.Obstacle{Cause: cause, Nodes: o.Nodes})
		}
	}
	return facts
}

func (a account) nodes(obstacles []view.Obstacle) string {
	if a.Nodes == 0 {
		return ""
	}
	var parts []string
	willing := a.Nodes
	for _, o := range obstacles {
		parts, willing = append(parts, fmt.Sprint(o.Nodes, " ", o.Cause)), willing-o.Nodes
	}
	if willing > 0 && a.Members > 1 {
		parts = append(parts, fmt.Sprint(willing, " would take it without the rest of its gang"))
	} else if willing > 0 {
		parts = append(parts, fmt.Sprint(willing, " would take it"))
	}
	return fmt.Sprintf("of %d: %s", a.Nodes, strings.Join(parts, "; "))
}

func (a account) place() string {
	if a.Queued == 0 {
		return ""
	}
	return fmt.Sprintf("number %d of %d in queue %s", a.Ahead+1, a.Queued, a.Queue)
}

func (a account) hold() string {
	if !a.Reserves {
		return ""
	}
	var nodes []string
	for _, spot := range a.Assignments {
		nodes = append(nodes, spot.Node)
	}
	slices.Sort(nodes)
	what := "quota"
	if !a.QuotaOnly {
		what = "room on " + rough.List(slices.Compact(nodes), mostNamed)
	}
	if a.Expected.IsZero() {
		return what + ", as that comes free"
	}
	return what + ", which is expected to be enough in " + a.until(a.Expected)
}

func (a account) until(at time.Time) string { return rough.Since(a.now, at.Add(time.Second-1)) }
