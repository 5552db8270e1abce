package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// readNearness returns the zero value if neither key is there.
func readNearness(fields *yamlfile.Fields) (near Nearness) {
	read := func(key string) string {
		v := fields.Get(key)
		if !v.Present() {
			return ""
		}
		near.At = v.At()
		failed := v.Watch()
		label := strings.TrimSpace(v.Text(""))
		if err := policy.CheckLabel(label, ""); err != nil && !failed() {
			v.Errorf("%v", err)
		}
		return label
	}
	preferred := read("preferTogether")
	required := read("together")
	near.Required, near.Preferred = required, preferred
	return near
}

// readParts returns nil if there are none.
func readParts(v yamlfile.Value) *Parts {
	if !v.Present() {
		return nil
	}
	failed := v.Watch()
	fields := v.Fields()
	parts := &Parts{Nearness: readNearness(fields), Size: fields.Require("size").Int(1, 1, MaxTasks)}
	fields.Close()
	if parts.Nearness == (Nearness{}) && !failed() {
		v.Errorf(`"parts" needs "together" or "preferTogether"`)
	}
	parts.At = v.At()
	return parts
}

// checkLayout resolves a job's labels, and reports parts that do not come out even.
func (r *reader) checkLayout(job *Job) {
	r.resolve(&job.Together)
	divided := 0
	groups := map[string][]*Role{}
	for _, role := range job.Roles {
		r.resolve(&role.Together)
		switch {
		case job.TaskGroups != nil:
			groups[role.Name] = append(groups[role.Name], role)
		case job.Divides(role):
			divided += role.Count
		default:
			r.checkParts(job, role.Parts, role.Count)
		}
	}
	for _, group := range job.TaskGroups {
		divided += r.checkGroupLayout(job, group, groups[group.Name])
	}
	if job.Parts != nil && divided == 0 {
		r.warnOnce(job.Parts.At, `"parts" has no effect, since every task is a driver or has a layout of its own`)
	}
	r.checkParts(job, job.Parts, divided)
}

// checkGroupLayout returns how many of a task group's members the job's parts divide. Each group is divided by itself.
func (r *reader) checkGroupLayout(job *Job, group *TaskGroup, entries []*Role) (divided int) {
	count := 0
	for i, entry := range entries {
		count += entry.Count
		if i > 0 && (entry.Parts != nil || entry.Together != Nearness{}) {
			r.report.Errorf(entry.At, "the layout of the task group %q belongs in its first entry", group.Name)
		}
	}
	count = max(count, group.MinMember)
	if !job.Divides(entries[0]) {
		r.checkParts(job, entries[0].Parts, count)
		return 0
	}
	if count%job.Parts.Size != 0 {
		r.checkParts(job, job.Parts, count)
		return job.Parts.Size // so that it is reported once
	}
	return count
}

// checkParts takes nil for no parts.
func (r *reader) checkParts(job *Job, parts *Parts, count int) {
	if parts == nil {
		return
	}
	r.resolve(&parts.Nearness)
	if count%parts.Size != 0 && job.Gang {
		r.report.Errorf(parts.At, "job %q has %d tasks to divide, which is not a multiple of the size %d",
			job.Name, count, parts.Size)
	}
}

func (r *reader) resolve(near *Nearness) {
	for _, label := range []*string{&near.Required, &near.Preferred} {
		if *label == "" {
			continue
		}
		// A short name is a label of its own if some node has it. The key "rack" of a node makes the label in full.
		full := policy.FullLabel(*label)
		if !r.hasNodeLabel(*label) || full == policy.RackLabel && r.hasNodeLabel(full) {
			*label = full
		}
		if r.Policy != nil && r.hasNodeLabel(r.Policy.Nodes.Topology.Spelling(*label)) {
			continue
		}
		if !r.hasNodeLabel(*label) {
			r.warnOnce(near.At, fmt.Sprintf("no node has the label %s", *label))
		}
	}
}

func (r *reader) hasNodeLabel(key string) bool {
	if r.isNodeLabel == nil {
		r.isNodeLabel = map[string]bool{}
		nodes := slices.Clone(r.Nodes)
		for _, g := range r.NodeGroups {
			nodes = append(nodes, g.NodeNamed(g.Template.Name))
		}
		for _, n := range nodes {
			for label := range n.Labels {
				r.isNodeLabel[label] = true
			}
		}
	}
	return r.isNodeLabel[key]
}
