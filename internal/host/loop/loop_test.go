package loop

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

var epoch = time.Unix(0, 0)

func TestDemandIsUpdatedAfterEventsAndNotTooOften(t *testing.T) {
	names, p := resource.NewNames(), policy.PerNamespace()
	l := New(audit.New(engine.New(names, p), names, p))
	submit := func(id string) {
		spec := &model.Spec{Request: resource.Vector{}.With(resource.CPU, 1)}
		if err := l.Submit(model.Task{ID: id, Job: id, Origin: policy.Origin{Namespace: "a"}, Spec: spec}); err != nil {
			t.Fatal(err)
		}
		l.Step(epoch, 1)
	}
	if l.IsDemandDue(epoch) {
		t.Error("demand is due before any event")
	}
	submit("first")
	if !l.IsDemandDue(epoch) || len(l.UpdateDemand(epoch)) != 1 {
		t.Error("the first task is not reported at once")
	}
	if at, pending := l.Next(Demand); pending {
		t.Errorf("without an event, demand is due again at %s", at)
	}
	submit("second")
	if at, _ := l.Next(Demand); l.IsDemandDue(epoch) || at.Sub(epoch) != DemandInterval {
		t.Errorf("the second update is due after %s", at.Sub(epoch))
	}
	l.PostponeDemand(epoch.Add(time.Minute))
	l.Agenda.Add(epoch.Add(time.Second), func() {})
	if at, _ := l.Next(Demand); l.IsDemandDue(at) || at.Sub(epoch) != time.Second {
		t.Errorf("the next work is due after %s", at.Sub(epoch))
	}
}

func TestTimersFireByTimeAndThenInOrder(t *testing.T) {
	var agenda Agenda
	var fired []string
	note := func(name string) func() { return func() { fired = append(fired, name) } }
	agenda.Add(epoch.Add(time.Hour), note("not due"))
	agenda.AddLast(epoch, note("last"))
	cancelled := agenda.Add(epoch, note("cancelled"))
	first := agenda.Add(epoch, func() { agenda.Add(epoch, note("added")) })
	agenda.Add(epoch, note("second"))
	agenda.Cancel(cancelled)
	agenda.Run(epoch)
	agenda.Cancel(first)
	next, _ := agenda.Next()
	if !slices.Equal(fired, []string{"second", "added", "last"}) || next.Sub(epoch) != time.Hour {
		t.Errorf("%q have fired, and the next timer is at %s", fired, next)
	}
}

func TestCollectTakesManyTurnsOfTheOwner(t *testing.T) {
	owner, items := NewOwner(), make([]int, 2*itemsPerTurn+1)
	ctx, stop := context.WithCancel(t.Context())
	var collected []int
	go func() {
		collected, _ = Collect(ctx, owner.Read, slices.Values(items))
		owner.Post(stop)
	}()
	turns := 0
	for ; ctx.Err() == nil; turns++ {
		owner.Await(ctx, nil)
	}
	if len(collected) != len(items) || turns < 3 {
		t.Errorf("%d turns have collected %d items", turns, len(collected))
	}
	if err := owner.Read(ctx, func() { t.Error("it has read without the owner") }); err == nil {
		t.Error("a reader does not hear that the owner has stopped")
	}
}

func TestARecentViewServesTheNextReader(t *testing.T) {
	var recent Recent[int]
	surveys := 0
	survey := func(context.Context) (*int, error) {
		surveys++
		if surveys == 1 {
			return nil, context.Canceled
		}
		return new(surveys), nil
	}
	if _, err := recent.Get(t.Context(), survey); err == nil {
		t.Error("the failure of a survey is lost")
	}
	for range 2 {
		if got, err := recent.Get(t.Context(), survey); err != nil || *got != 2 {
			t.Errorf("after %d surveys the error is %v", surveys, err)
		}
	}
}

func TestJournalIsBoundedAndStillEndsWhatItHasDropped(t *testing.T) {
	j, kept := NewJournal(), 0
	j.OnEnd = func(plan *view.Plan) {
		if plan.State == view.Kept {
			kept++
		}
	}
	for i := range maxParties {
		preemptors, victims := []view.Party{{Pod: fmt.Sprint("for-", i)}}, []view.Party{{Pod: fmt.Sprint(i)}}
		j.Add(&view.Plan{State: view.UnderWay, Preemptors: preemptors, Victims: victims})
	}
	j.Cancelled(fmt.Sprint("for-", maxParties-1), "why")
	for i := range maxParties {
		j.Started(fmt.Sprint("for-", i))
	}
	spared := fmt.Sprint(maxParties - 2)
	j.Spared(spared)
	plans := j.NewestFirst()
	if len(plans) != maxParties/2 || kept != maxParties-1 || len(j.underWay) > 0 || j.EvictionOf("0") != nil {
		t.Errorf("there are %d plans, %d kept and %d under way", len(plans), kept, len(j.underWay))
	}
	if plans[0].CancelReason != "why" || !plans[1].Victims[0].Spared || j.EvictionOf(spared) != nil {
		t.Errorf("the newest plans are %+v", plans[:2])
	}
}
