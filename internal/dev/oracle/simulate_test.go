package oracle

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// outcome is what allot has made of a case.
type outcome struct {
	// policy is nil if it has not loaded, and refusal then says why.
	policy   *policy.Policy
	refusal  string
	warnings []diag.Problem
	names    *resource.Names
	looks    []ownLook
}

type ownLook struct {
	// queues is by the path in lower case.
	queues map[string]model.QueueStatus
	jobs   []jobState
	// lastEviction is in seconds.
	lastEviction int
}

// configuration writes properties as Hadoop's XML.
func configuration(properties map[string]string) string {
	lines := []string{"<configuration>"}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		const property = "<property><name>%s</name><value>%s</value></property>"
		lines = append(lines, fmt.Sprintf(property, key, html.EscapeString(properties[key])))
	}
	return strings.Join(append(lines, "</configuration>"), "\n")
}

// load reads a case's policy as allot's commands do.
func load(c *testCase) *outcome {
	settings := map[string]string{}
	maps.Copy(settings, c.Settings)
	for _, group := range c.Nodes {
		if group.Lent {
			settings["allot.node-labels."+group.Label+".exclusive"] = "false"
		}
	}
	files := map[string]string{"policy.xml": c.Policy, "yarn-site.xml": configuration(settings)}
	report := &diag.Report{Files: diag.Memory(files)}
	o := &outcome{policy: policyfile.Read(policyfile.Source{Path: "policy.xml", Settings: "yarn-site.xml"}, report)}
	o.warnings = report.Warnings()
	if o.policy == nil {
		o.refusal = report.Err().Error()
	}
	return o
}

// simulate runs a case up to each of its looks, with the audit on.
func (o *outcome) simulate(t testing.TB, c *testCase) {
	o.looks = nil
	for _, at := range c.Looks {
		s := scenarioOf(t, c).Under(o.policy)
		s.Until = time.Duration(at) * time.Second
		result, err := sim.Run(t.Context(), s, sim.Options{Audit: true})
		if err != nil {
			t.Fatalf("%s: %v", c.Name, err)
		}
		o.names = s.Names
		o.looks = append(o.looks, lookAt(c, result))
	}
}

func lookAt(c *testCase, result *sim.Result) ownLook {
	l := ownLook{queues: map[string]model.QueueStatus{}, jobs: make([]jobState, len(c.Jobs))}
	for _, status := range result.Statuses {
		l.queues[strings.ToLower(status.Path)] = status
	}
	for _, row := range result.Tasks {
		i := slices.IndexFunc(c.Jobs, func(j job) bool { return j.Name == row.Job })
		state := &l.jobs[i]
		state.Killed += row.Evicted
		if row.Task == "master" {
			state.Masters, state.Restarts = row.Running, row.Evicted
		} else {
			state.Running = row.Running
		}
		if !row.IsRefused {
			state.Queue = row.Queue
		}
		if row.Reason != "" {
			state.Refusal = row.Reason
		}
	}
	for _, plan := range result.Plans {
		l.lastEviction = int(plan.At)
	}
	return l
}

type object = map[string]any

// scenarioOf returns a case as a scenario that has no policy yet.
func scenarioOf(t testing.TB, c *testCase) *scenario.Scenario {
	var nodes, jobs []object
	for _, group := range c.Nodes {
		for range group.Count {
			node := object{"name": nodeName(len(nodes)), "resources": group.Size.quantities()}
			if group.Label != "" {
				node["labels"] = object{"allot.dev/pool": group.Label}
			}
			nodes = append(nodes, node)
		}
	}
	for _, j := range c.Jobs {
		jobs = append(jobs, object{
			"name": j.Name, "user": j.User, "at": j.At, "priority": j.Priority, "tasks": tasksOf(j),
		})
	}
	text, err := json.Marshal(object{"nodes": nodes, "jobs": jobs})
	check(t, err)
	report := &diag.Report{Files: diag.Memory(map[string]string{"scenario.yaml": string(text)})}
	s := scenario.Read("scenario.yaml", report)
	check(t, report.Err())
	// A scenario's file may not name a queue that does not exist, which some of these jobs are meant to do.
	for i, j := range c.Jobs {
		s.Jobs[i].Origin.Requested, s.Jobs[i].Origin.Groups = j.Queue, j.Groups
	}
	return s
}

func nodeName(number int) string { return fmt.Sprintf("node-%04d", number) }

// tasksOf gives no grace period, since YARN kills at once.
func tasksOf(j job) []object {
	workers := object{"name": "container", "count": j.Count, "resources": j.Size.quantities()}
	if j.Duration > 0 {
		workers["duration"] = j.Duration
	}
	if j.Prefers != nil {
		workers["prefer"] = object{"nodes": []string{nodeName(*j.Prefers)}, "relax": true}
	}
	tasks := []object{workers}
	if j.Master != nil {
		workers["delay"] = 1
		tasks = append(tasks, object{"name": "master", "driver": true, "resources": j.Master.quantities()})
	}
	for _, task := range tasks {
		task["gracePeriod"] = 0
		if j.Label != "" {
			task["nodeSelector"] = object{"allot.dev/pool": j.Label}
		}
	}
	return tasks
}

func (s size) quantities() object {
	quantities := object{resource.MemoryName: fmt.Sprint(s.Memory, "Mi"), resource.CPUName: s.Cores}
	if s.GPUs > 0 {
		quantities[resource.GPUName] = s.GPUs
	}
	return quantities
}
