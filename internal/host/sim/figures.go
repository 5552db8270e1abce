package sim

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Effect is what the compared policy means for a figure or a queue. It is empty if that is neither good nor bad.
type Effect string

// These are the effects. Only a queue's can be mixed.
const (
	Better Effect = "better"
	Worse  Effect = "worse"
	Mixed  Effect = "mixed"
)

// The names of figures are those of the same fields in a result's JSON.
const (
	MeanUse    = "meanUse"
	Running    = "running"
	Finished   = "finished"
	Pending    = "pending"
	LastFinish = "lastFinish"
	MeanWait   = "meanWait"
	WaitP50    = "waitP50"
	WaitP95    = "waitP95"
	Evicted    = "evicted"
	LostWork   = "lostWork"
	NodeHours  = "nodeHours"
)

// A time or an amount must change by minChange of the larger value to have an effect, and a time by a second too.
const minChange = 0.01

// Figure is one number under the scenario's own policy and under the compared one. It is nil where a run has none.
type Figure struct {
	Name     string   `json:"name"`
	Resource string   `json:"resource,omitempty"`
	Own      *float64 `json:"own"`
	Compared *float64 `json:"compared"`
	Effect   Effect   `json:"effect,omitempty"`
}

// IsCount reports whether the figure is a number of tasks.
func (f Figure) IsCount() bool {
	return slices.Contains([]string{Running, Finished, Pending, Evicted}, f.Name)
}

func (f Figure) isTime() bool {
	return slices.Contains([]string{LastFinish, MeanWait, WaitP50, WaitP95}, f.Name)
}

// Format shows a value of the figure, with lost work in hours. It shows nil as "".
func (f Figure) Format(value *float64) string {
	switch {
	case value == nil:
		return ""
	case f.isTime():
		return rough.Seconds(*value)
	case f.Name == LostWork:
		return rough.Amount(f.Resource, *value/time.Hour.Seconds())
	default:
		return rough.Mean(f.Resource, *value)
	}
}

// Difference shows how far apart the two values are. It is for a figure that has an effect.
func (f Figure) Difference() string { return f.Format(new(math.Abs(*f.Compared - *f.Own))) }

// trend is 1 if the compared value is notably higher, -1 if it is notably lower, and else 0.
func (f Figure) trend() int {
	if f.Own == nil || f.Compared == nil {
		return 0
	}
	size := math.Abs(*f.Compared - *f.Own)
	if !f.IsCount() && size < minChange*max(*f.Own, *f.Compared) || f.isTime() && size < 1 {
		return 0
	}
	return cmp.Compare(*f.Compared, *f.Own)
}

func effectOf(gain int) Effect { return [...]Effect{Worse, "", Better}[gain+1] }

func (f Figure) effectIfLessIsBetter() Effect { return effectOf(-f.trend()) }

func overallEffect(figures []Figure) (overall Effect) {
	for _, f := range figures {
		if f.Effect != "" && overall != "" && f.Effect != overall {
			return Mixed
		}
		overall = cmp.Or(overall, f.Effect)
	}
	return overall
}

// judgement gives effects to the figures of the same tasks in two runs. Many figures improve when less gets done: a
// queue that finishes half of its tasks finishes early, and the tasks of a driver that never starts are not pending.
// So a figure has an effect only where the numbers of tasks bear it out.
type judgement struct{ own, compared Counts }

// started is 1 if more tasks run or have finished under the compared policy, -1 if fewer do, and else 0.
func (j judgement) started() int {
	return cmp.Compare(j.compared.Running+j.compared.Finished, j.own.Running+j.own.Finished)
}

func (j judgement) finishesAsMany() bool { return j.own.Finished == j.compared.Finished }

func (j judgement) counts() []Figure {
	count := func(name string, own, compared int) Figure {
		return Figure{Name: name, Own: new(float64(own)), Compared: new(float64(compared))}
	}
	running := count(Running, j.own.Running, j.compared.Running)
	if j.finishesAsMany() {
		running.Effect = effectOf(running.trend())
	}
	finished := count(Finished, j.own.Finished, j.compared.Finished)
	finished.Effect = effectOf(finished.trend())
	pending := count(Pending, j.own.Pending, j.compared.Pending)
	if pending.trend() == -j.started() {
		pending.Effect = pending.effectIfLessIsBetter()
	}
	evicted := count(Evicted, j.own.Evicted, j.compared.Evicted)
	evicted.Effect = evicted.effectIfLessIsBetter()
	return []Figure{running, finished, pending, evicted}
}

// wait has no effect if the run with the shorter wait has started fewer tasks.
func (j judgement) wait(name string, own, compared *float64) Figure {
	f := Figure{Name: name, Own: own, Compared: compared}
	if f.trend() != j.started() {
		f.Effect = f.effectIfLessIsBetter()
	}
	return f
}

func (j judgement) lastFinish(own, compared *float64) Figure {
	f := Figure{Name: LastFinish, Own: own, Compared: compared}
	if j.finishesAsMany() {
		f.Effect = f.effectIfLessIsBetter()
	}
	return f
}

// use counts more as better only while work is left. The same finished work takes the same resources, so any more went
// to waste. Nor is it better in the run that has lost more work, or has started fewer tasks.
func (j judgement) use(use, lost Figure) Effect {
	isWorkLeft := j.own.Running+j.own.Pending+j.compared.Running+j.compared.Pending > 0
	if !isWorkLeft || use.trend() == lost.trend() || use.trend() == -j.started() {
		return ""
	}
	return effectOf(use.trend())
}

// QueueFigures sets two results of a queue side by side. A nil result is that of a queue without jobs.
func QueueFigures(own, compared *QueueResult) []Figure {
	own, compared = cmp.Or(own, &QueueResult{}), cmp.Or(compared, &QueueResult{})
	j := judgement{own.Counts, compared.Counts}
	figures := append(j.counts(), j.lastFinish(own.LastFinish, compared.LastFinish),
		j.wait(WaitP50, own.WaitP50, compared.WaitP50), j.wait(WaitP95, own.WaitP95, compared.WaitP95))
	var losses []Figure
	for _, name := range ResourcesIn(own.MeanUse, compared.MeanUse) {
		use := Figure{Name: MeanUse, Resource: name, Own: new(own.MeanUse[name]), Compared: new(compared.MeanUse[name])}
		lost := Figure{
			Name: LostWork, Resource: name, Own: new(own.LostWork[name]), Compared: new(compared.LostWork[name]),
		}
		use.Effect = j.use(use, lost)
		lost.Effect = lost.effectIfLessIsBetter()
		figures = append(figures, use)
		if *lost.Own+*lost.Compared > 0 {
			losses = append(losses, lost)
		}
	}
	return append(figures, losses...)
}

// ResourcesIn returns the resources of some amounts, the usual ones first. It has pods only if there is nothing else.
func ResourcesIn(amounts ...map[string]float64) []string {
	all := resource.Units{}
	for _, some := range amounts {
		maps.Copy(all, some)
	}
	names := view.InOrder(all)
	isPods := func(name string) bool {
		plain, _ := resource.SplitPool(name)
		return plain == resource.PodsName
	}
	if others := slices.DeleteFunc(slices.Clone(names), isPods); len(others) > 0 {
		return others
	}
	return names
}

// rowSum sums up some rows of a result.
type rowSum struct {
	Counts
	// waited is in seconds. Each of the tasks counts with the mean wait of its row.
	waited float64
	tasks  int
}

func (o *rowSum) add(row *TaskResult) {
	tasks := row.Running + row.Finished + row.Pending
	o.Counts = o.plus(row.Counts)
	o.waited += row.MeanWait * float64(tasks)
	o.tasks += tasks
}

func (o *rowSum) meanWait() *float64 {
	if o.tasks == 0 {
		return nil
	}
	return new(o.waited / float64(o.tasks))
}

func compareSums(own, compared rowSum) []Figure {
	j := judgement{own.Counts, compared.Counts}
	return append(j.counts(), j.wait(MeanWait, own.meanWait(), compared.meanWait()))
}
