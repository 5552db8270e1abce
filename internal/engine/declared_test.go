package engine_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// The engine takes a description apart, and alike tasks share some of the parts.
func TestTaskKeepsEachFieldOfItsDescription(t *testing.T) {
	at := time.Unix(7, 0)
	full := model.Task{
		Job: "other", Origin: policy.Origin{User: "ann"}, Priority: 1, Spec: asks(2, 0, 0), Created: at, Submitted: at,
		Started: at, Fallbacks: []model.Option{{Spec: asks(3, 0, 0)}}, Topology: inZone(true),
		Timeout: 1, RunTime: 2, Lifetime: 3, Grace: 4, ReplacementNode: "n0",
		Gang: true, Separable: true, Replacement: true, IsGrowth: true, IsPreempted: true, NeedsNode: true,
	}
	// An export gives these another meaning.
	isLeftOut := map[string]bool{"ID": true, "Claims": true, "Successor": true, "Resumes": true}
	for field, value := range reflect.ValueOf(full).Fields() {
		if isLeftOut[field.Name] {
			continue
		}
		if value.IsZero() {
			t.Fatalf("the test leaves %s unset", field.Name)
		}
		tasks := newCluster(t, tree(leaf("a"))).engine.State().Tasks
		description := model.Task{ID: "first", Job: "job", Spec: asks(1, 0, 0)}
		tasks.Add(&description, nil)
		description.ID = "second"
		reflect.ValueOf(&description).Elem().FieldByIndex(field.Index).Set(value)
		added, _ := tasks.Add(&description, nil)
		if got := added.Export(); !reflect.DeepEqual(got, description) {
			t.Errorf("%s is lost: the task is %+v", field.Name, got)
		}
	}
}
