package scenario

import (
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

var actions = []Action{Cordon, Uncordon, Drain, Remove, Resize, SetPolicy}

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
		if event.Action = action; action == SetPolicy {
			if event.Policy = r.readPolicy(target); target.Text("x") == "" {
				target.Errorf("%q names no file", action)
			}
		} else {
			event.Nodes = target.Texts()
		}
		if action == Resize {
			event.Capacity = r.readResources(fields.Require("resources"))
		}
	}
	if given != 1 {
		v.Errorf("an event does exactly one of %v", actions)
	}
	r.Events = append(r.Events, event)
}
