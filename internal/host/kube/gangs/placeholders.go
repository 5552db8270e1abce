package gangs

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// Placeholders keeps each placeholder's record among those of the pods, under the key of the pod that shows it to
// autoscalers if that pod is ever made.
func (h host) Placeholders(first *gang.Member, described gang.Role) (named []gang.Placeholder, err error) {
	owner := h.Pods.Get(first.ID)
	role := gangspec.Role{Name: described.Name, Minimum: described.Minimum, Shape: described.Shape.(*gangspec.Shape)}
	template := role.Placeholder(first.Job, owner.Pod())
	expected := h.expected(first.Job, role, owner.Pod(), template)
	facts := pods.Facts{Identity: owner.Facts.Identity, Lifetime: owner.Facts.Lifetime}
	// A driver's job ends with it, so its run time bounds that of the pods to come.
	if first.Driver {
		facts.RunTime = owner.Facts.RunTime
	}
	facts.Origin.Requested = cmp.Or(first.Gang().Queue(), facts.Origin.Requested)
	facts.NamespaceLabels = owner.Facts.NamespaceLabels
	spec, err := h.describe(expected, &facts)
	if err != nil {
		return nil, fmt.Errorf("in the task group %.63q, %w", role.Name, err)
	}
	for number := 0; len(named) < role.Minimum; number++ {
		blueprint := *template
		blueprint.Name += strconv.Itoa(number)
		record := h.placeholderRecord(first.Job, &blueprint)
		if record != nil {
			record.Placeholder = &pods.Placeholder{Role: role, Blueprint: &blueprint, Expected: expected}
			record.Spec, record.Facts = spec, &facts
			named = append(named, gang.Placeholder{ID: record.Key, Node: record.Pod().Status.NominatedNodeName})
		}
	}
	return named, nil
}

// describe counts the pod that a placeholder stands for. A placeholder has no claims, so its devices are only counted.
func (g *Gangs) describe(expected *v1.Pod, facts *pods.Facts) (*model.Spec, error) {
	facts.Request, _ = constraint.Request(expected, g.Names) // a shape's amounts are within bounds
	facts.Devices = g.Broker.Estimate(expected)
	spec, err := constraint.Waiting(expected, facts.Request, facts.NamespaceLabels)
	if err == nil {
		g.Broker.Confine(spec)
	}
	return spec, err
}

// RecountPlaceholder follows a change to what devices count as.
func (g *Gangs) RecountPlaceholder(record *pods.Record, now time.Time) {
	record.Spec, _ = g.describe(record.Placeholder.Expected, record.EditFacts()) // it has been described before
	if record.State == gang.Bound {
		task := record.Task(record.Spec, g.Broker)
		task.Gang = true
		if err := g.Loop.Adopt(task, record.Node); err != nil {
			g.Log.Error("cannot count a placeholder", "placeholder", record.Key, "error", err)
		}
	} else if first := g.Manager.Member(record.Key).Gang().First(); first != nil {
		g.Put(g.Pods.Get(first.ID), now) // which has the gang submitted anew
	}
}

// placeholderRecord finds or makes the record of a placeholder. It returns nil if another pod has that name.
func (h host) placeholderRecord(job string, blueprint *v1.Pod) *pods.Record {
	key := translate.Key(blueprint)
	record, pod := h.Pods.Get(key), h.Watch.Pod(key)
	if pod != nil && !h.Schedulers.OwnsPlaceholder(pod) {
		return nil
	}
	if record != nil {
		if record.Placeholder == nil || record.Facts.Job() != job {
			return nil
		}
		return record
	}
	record = pods.NewRecord(key, cmp.Or(pod, blueprint))
	record.State = gang.HeldBack
	h.Pods.Add(record)
	if pod != nil {
		h.stateOf(job).showsPlaceholders = true
	}
	return record
}

// SyncPlaceholder follows the pod that now has a key, which may be nil. It reports whether the key is a placeholder's,
// so that there is no more to do.
func (g *Gangs) SyncPlaceholder(key string, pod *v1.Pod) bool {
	record, isPlaceholder := g.Pods.Get(key), g.Schedulers.OwnsPlaceholder(pod)
	switch {
	case record == nil && isPlaceholder:
		g.Touch(gangspec.PlaceholderJob(pod)) // the pod is to be found or deleted
		return true
	case record == nil || record.Placeholder == nil:
		return false
	case pod != nil && !isPlaceholder:
		g.Manager.Remove(key)
		return false
	}
	before, status := record.Pod(), record.Status()
	record.SetPod(cmp.Or(pod, record.Placeholder.Blueprint))
	if status != (translate.Status{}) {
		g.Pods.SetStatus(record, status)
	}
	// A pod that has gone is made again, and a pod that has come may no longer be wanted.
	if pod == nil || pod.UID != before.UID {
		g.Touch(record.Facts.Job())
	}
	return true
}

// PlaceholderStarted follows the start of a placeholder, which is never bound.
func (g *Gangs) PlaceholderStarted(record *pods.Record, node string) {
	record.SetState(gang.Bound, node)
	message := "allot reserves resources on node " + node + " for a pod that its job has yet to make"
	g.SetStatus(record, translate.Status{Reason: keys.ReasonPlaced, Message: message, Node: node})
}

// SetStatus is [pods.Table.SetStatus] for a record that may be a placeholder's. A gang's placeholders get their pods
// once one of them has something to tell an autoscaler.
func (g *Gangs) SetStatus(record *pods.Record, status translate.Status) {
	g.Pods.SetStatus(record, status)
	if record.Placeholder == nil || !status.NeedsNode() && status.Node == "" {
		return
	}
	owner := g.Manager.Member(record.Key).Gang()
	state := g.stateOf(owner.Job())
	if !state.showsPlaceholders {
		state.showsPlaceholders = true
		g.Manager.Touch(owner)
	}
}

// showPlaceholders has the pods of a gang's placeholders made and deleted.
func (g *Gangs) showPlaceholders(tended *gang.Gang) {
	state := g.stateOf(tended.Job())
	state.showsPlaceholders = state.showsPlaceholders && len(tended.Placeholders()) > 0
	var blueprints []*v1.Pod
	for _, member := range tended.Placeholders() {
		placeholder := g.Pods.Get(member.ID).Placeholder
		// The pods of an owner that has gone would be collected as garbage as fast as they are made.
		if first := tended.First(); first != nil && string(translate.OwnerOf(placeholder.Blueprint).UID) != first.UID {
			name := placeholder.Blueprint.Name
			placeholder.Blueprint = placeholder.Role.Placeholder(tended.Job(), g.Pods.Get(first.ID).Pod())
			placeholder.Blueprint.Name = name
		}
		if state.showsPlaceholders {
			blueprints = append(blueprints, placeholder.Blueprint)
		}
	}
	g.Writer.SetPlaceholders(tended.Job(), blueprints, func(refusal error) {
		owner, about := translate.OwnerOf(blueprints[0]), write.ReferenceTo(blueprints[0])
		about.Name, about.UID = owner.Name, owner.UID
		message := "allot still schedules its gang, but autoscalers do not see the members that do not exist yet, " +
			"since their placeholder pods were refused: " + refusal.Error()
		g.Writer.Event(write.NewEvent(about, v1.EventTypeWarning, keys.EventPlaceholdersRefused, message))
	})
}
