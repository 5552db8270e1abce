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
	TopicBudget      = "Budget"
	TopicNodes       = "Nodes"
	TopicPosition    = "Position"
	TopicPastUse     = "Past use"
	TopicReservation = "Reservation"
	TopicPreemption  = "Preemption"
	TopicStart       = "Start"
	TopicRemedy      = "To start"
	TopicQueue       = "Queue"
	TopicEviction    = "Evicted"
)

// maxNamed bounds the pods or nodes that one line names.
const maxNamed = 5

// details is the long form of [Wait], with all the numbers.
type details struct {
	*model.Inquiry
	names *resource.Names
	now   time.Time
	// otherAwaited counts the pods that were dropped from Awaits, because they are outside the reader's scope.
	otherAwaited int
}

// Details fills in the lines and the facts of a waiting task's explanation. It first drops from the inquiry the pods
// and jobs that are outside a scope.
func Details(x *view.Explanation, in *model.Inquiry, scope view.Scope, names *resource.Names, now time.Time) {
	d := details{Inquiry: in, names: names, now: now}
	in.Awaits, d.otherAwaited = scope.Pods(in.Awaits)
	if in.Quota != nil {
		isHidden := func(c model.Consumer) bool { return !scope.Has(c.Job) }
		in.Quota.Consumers = slices.DeleteFunc(in.Quota.Consumers, isHidden)
	}
	x.Limit = d.limitFacts()
	x.Obstacles = d.obstacleFacts(in.Obstacles)
	x.Awaits = in.Awaits
	x.ExpectedStart = in.Expected
	x.Standings = d.standingFacts()
	if in.Budget != nil {
		x.Budget = new(BudgetFacts(*in.Budget))
	}
	if in.Queued > 0 {
		x.Place = &view.Place{Ahead: in.Ahead, Queued: in.Queued}
	}
	for _, line := range []view.Line{
		{Topic: TopicWhy, Text: d.why()},
		{Topic: TopicLimit, Text: d.limit()},
		{Topic: TopicBudget, Text: d.budget()},
		{Topic: TopicNodes, Text: d.nodes()},
		{Topic: TopicPosition, Text: d.position()},
		{Topic: TopicPastUse, Text: d.pastUse()},
		{Topic: TopicReservation, Text: d.reservation()},
		{Topic: TopicPreemption, Text: d.preemption()},
		{Topic: TopicRemedy, Text: d.remedy() + percentLimit(d.Wait, names)},
	} {
		if line.Text != "" {
			x.Lines = append(x.Lines, line)
		}
	}
}

func (d details) why() string {
	text := forReason(d.Reason, d.names)
	if d.Reason.IsAboutNodes() {
		text = forNodes(d.Wait, d.Diagnosis, shortage{d.Shortage, d.names}.cause(true), d.names)
	} else if d.Members > 1 && d.Reason.IsLimit() {
		text = fmt.Sprintf("with its gang of %d pods, %s", d.Members, text)
	}
	if d.Reason.NeedsNode() {
		text += "; it asks autoscalers for more nodes"
	}
	return text
}

// measure returns the name of what the task's limit counts, and how many of the engine's amounts make one unit.
func (d details) measure() (name string, perUnit float64) {
	if d.Reason.Kind == model.JobsFull {
		return "jobs", 1
	}
	name = d.names.Name(d.Reason.Resource)
	return name, d.names.PerUnit(name)
}

func (d details) number(value int64) string {
	if d.Reason.Kind == model.JobsFull {
		return fmt.Sprint(value)
	}
	return number(d.names, d.Reason.Resource, value)
}

func (d details) amount(value int64) string {
	if d.Reason.Kind == model.JobsFull {
		return rough.Count(int(value), "job")
	}
	return amount(d.names, d.Reason.Resource, value)
}

func (d details) limitFacts() *view.Limit {
	q := d.Quota
	if q == nil {
		return nil
	}
	name, perUnit := d.measure()
	inUnits := func(amount int64) float64 { return float64(amount) / perUnit }
	l := &view.Limit{
		Queue: d.Reason.Detail, User: d.Reason.User, Group: d.Reason.Group, Resource: name,
		Bound: inUnits(d.Reason.Bound), Asked: inUnits(q.Asked),
		Used: inUnits(q.Used), Reserved: inUnits(q.Reserved), Demand: inUnits(q.Demand),
	}
	for _, c := range q.Consumers {
		consumer := view.Consumer{Job: c.Job, Queue: c.Queue, User: c.User, Amount: inUnits(c.Amount)}
		l.Consumers = append(l.Consumers, consumer)
	}
	return l
}

func (d details) limit() string {
	q := d.Quota
	switch {
	case q == nil:
		return ""
	case d.Reason.Kind == model.TooLarge || d.Reason.Kind == model.TaskTooLarge:
		return fmt.Sprintf("it asks for %s, and the maximum is %s", d.amount(q.Asked), d.number(d.Reason.Bound))
	}
	text := fmt.Sprintf("%s of %s in use", d.number(q.Used), d.amount(d.Reason.Bound))
	if q.Used > d.Reason.Bound {
		text = fmt.Sprintf("%s in use, where the limit is now %s", d.amount(q.Used), d.number(d.Reason.Bound))
	}
	if q.Reserved > 0 {
		text += ", " + d.number(q.Reserved) + " reserved for other pods"
	}
	if d.Reason.QuotaCommitted {
		text += ", " + d.number(q.Demand) + " committed to scale-up requests"
	}
	if d.Reason.Kind != model.JobsFull {
		text += ", and it asks for " + d.number(q.Asked)
	}
	if q.Jobs > 0 {
		text += "; used by " + d.consumers()
	}
	return text
}

// consumers names the jobs that use most of the limit, and counts the others.
func (d details) consumers() string {
	var named []string
	for _, c := range d.Quota.Consumers {
		text := c.Job
		if d.Reason.Kind != model.JobsFull {
			text += " (" + d.number(c.Amount) + ")"
		}
		named = append(named, text)
	}
	others := d.Quota.Jobs - len(named)
	switch {
	case len(named) == 0:
		return rough.Count(others, "job")
	case others == 0:
		return strings.Join(named, ", ")
	}
	return strings.Join(named, ", ") + " and " + rough.Count(others, "more job")
}

// obstacleFacts joins the reasons that have the same words.
func (d details) obstacleFacts(obstacles []model.Obstacle) (facts []view.Obstacle) {
	for _, o := range obstacles {
		cause := node(o.Reason, d.names)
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

// nodes is only for a task that lacks nothing else. Of a gang, it tells of the first member that finds no node.
func (d details) nodes() string {
	obstacles, when := d.Obstacles, ""
	if d.Members > 1 {
		obstacles = d.Misfit.Obstacles
		when = fmt.Sprintf(", with %d of its gang's %d pods placed", d.Misfit.Placed, d.Members)
	}
	if len(obstacles) == 0 || !d.Reason.IsAboutNodes() {
		return ""
	}
	var parts []string
	willing := d.Nodes
	for _, o := range d.obstacleFacts(obstacles) {
		parts = append(parts, fmt.Sprint(o.Nodes, " ", o.Cause))
		willing -= o.Nodes
	}
	if willing > 0 {
		parts = append(parts, fmt.Sprint(willing, " would take it"))
	}
	return fmt.Sprintf("of %d%s: %s", d.Nodes, when, strings.Join(parts, "; "))
}

func (d details) position() string {
	if d.Queued == 0 {
		return ""
	}
	text := fmt.Sprintf("number %d of %d in queue %s", d.Ahead+1, d.Queued, d.Queue)
	if nice := d.Controls.QueueNice; nice != 0 {
		text += fmt.Sprintf("; the queue gives its job the nice value %d", nice)
	}
	if nice := d.Controls.Nice; nice != 0 {
		text += fmt.Sprintf("; its job has the nice value %d among those of its namespace", nice)
	}
	return text
}

func (d details) reservation() string {
	if d.LacksPlace {
		return lacksPlace
	}
	if !d.Reserves {
		return ""
	}
	var nodes []string
	for _, assignment := range d.Assignments {
		nodes = append(nodes, assignment.Node)
	}
	slices.Sort(nodes)
	what := "of quota"
	if !d.QuotaOnly {
		what = "on " + rough.List(slices.Compact(nodes), maxNamed)
	}
	if d.Expected.IsZero() {
		return what + ", which grows as resources become free"
	}
	return what + ", which is expected to be enough in " + d.until(d.Expected)
}

// until rounds up, so that it never says 0s of a time that is still to come.
func (d details) until(at time.Time) string { return rough.Since(d.now, at.Add(time.Second-1)) }
