package scenario

import (
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

var actions = []Action{Cordon, Uncordon, Drain, Remove, Resize, Fail, SetPolicy}

func (r *reader) readEvent(v yamlfile.Value) {
	fields := v.Fields()
	defer fields.Close()
	event := Event{At: v.At(), Time: yamlfile.Parsed(fields.Require("at"), 0, quantity.ParseTime)}
	given := 0
	for _, action := range actions {
		target := fields.Get(string(action))
		if !target.Present() {
			continue
		}
		given++
		event.Action = action
		r.readTarget(&event, target, fields)
	}
	if given != 1 {
		v.Errorf("an event needs exactly one of %s", joinWords(actions))
	}
	r.Events = append(r.Events, event)
}

// readTarget reads what an event's action applies to.
func (r *reader) readTarget(event *Event, target yamlfile.Value, fields *yamlfile.Fields) {
	switch event.Action {
	case SetPolicy:
		event.Policy = r.readPolicy(target)
		if target.Text("x") == "" {
			target.Errorf("%q names no file", event.Action)
		}
	case Fail:
		event.Job = target.Text("")
		event.Task = fields.Get("task").Text(defaultTaskName)
		target.Spend(comparisonLimit, r.roles)
	case Resize:
		event.Nodes = target.Texts()
		event.Capacity = r.readResources(fields.Require("resources"))
	default:
		event.Nodes = target.Texts()
	}
}
