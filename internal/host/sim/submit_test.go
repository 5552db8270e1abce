package sim

import (
	"os"
	"path/filepath"
	"testing"
)

const twoTeams = "version: 1\nqueues: {research: {guarantee: {cpu: 4}}, ml: {}, locked: {submit: {users: [ann]}}}"

func TestAQueueTakesOnlyItsOwnNamespace(t *testing.T) {
	tell(t, story{"by name", twoTeams, "", `jobs:
  - {name: own, namespace: research, queue: research, tasks: [{ONE}]}
  - {name: foreign, namespace: ml, queue: research, tasks: [{ONE}]}
  - {name: in-default, namespace: default, queue: research, tasks: [{ONE}]}
  - {name: anywhere, queue: research, tasks: [{ONE}]}
  - {name: not-ann, queue: locked, tasks: [{ONE}]}
expect: [{job: own, running: 1}, {job: anywhere, running: 1}, {running: 2, pending: 3}]`,
	}, story{"found running", twoTeams, "", `jobs:
  - {name: foreign, namespace: ml, queue: research, tasks: [{name: old, startOn: node, ONE}, {name: new, ONE}]}
expect: [{queue: root.research, task: old, running: 1}, {task: new, pending: 1}]`,
	})
}

func TestAPolicyThatClosesAQueueLetsNothingMoreStartThere(t *testing.T) {
	const jobs = `jobs:
  - {name: runs, namespace: ml, queue: research, tasks: [{count: 10, duration: 10m, ONE}, {name: later, count: 2, ONE}]}
  - {name: waits, namespace: ml, queue: research, gang: true, at: 1s, tasks: [{count: 2, ONE}]}
until: 1h
`
	for name, rest := range map[string]string{
		"closed": "events: [{at: 1m, queues: closed}]\n" +
			"expect: [{finished: 10, evicted: 0, running: 0, pending: 4}]",
		"opened again": "events: [{at: 1m, queues: closed}, {at: 2m, queues: policy}]\n" +
			"expect: [{finished: 10, running: 4}]",
	} {
		t.Run(name, func(t *testing.T) {
			path := story{policy: twoTeams + "\nsubmit: everyone", scenario: jobs + rest}.write(t)
			if err := os.WriteFile(filepath.Join(filepath.Dir(path), "closed"), []byte(twoTeams), 0o600); err != nil {
				t.Fatal(err)
			}
			meetExpectations(t, path)
		})
	}
}

func TestNoDetourKeepsAJobGrowingInAClosedQueue(t *testing.T) {
	const (
		queues = `version: 1
queues:
  research: {}
  halted: {stopped: true}
  lab: {guarantee: {cpu: 4}, queues: {a: {}}}
  ml: {}
`
		fallsBack = "placement: [{queue: '{requested}'}, {queue: '{namespace}'}]\n"
		// Under this policy the scenario is valid, whatever its job asks for.
		lenient = "version: 1\nsubmit: everyone\nqueues: {research: {}}\nplacement: [{queue: research}]"
	)
	run := func(t *testing.T, first, second, scenario string) {
		path := story{policy: first, scenario: scenario}.write(t)
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), "second"), []byte(second), 0o600); err != nil {
			t.Fatal(err)
		}
		meetExpectations(t, path)
	}
	for _, queue := range []string{"research.absent", "halted", "lab", "lab.ml"} {
		t.Run("a task put on a node by hand asks for "+queue, func(t *testing.T) {
			run(t, queues, lenient, `until: 1h
events: [{at: 1m, queues: policy}, {at: 2h, queues: second}]
jobs: [{name: j, namespace: ml, queue: `+queue+`, tasks: [{name: old, startOn: node, ONE}, {name: new, ONE}]}]
expect: [{task: old, running: 1}, {task: new, pending: 1}]`)
		})
	}
	t.Run("a later rule takes the job", func(t *testing.T) {
		run(t, queues+fallsBack+"submit: everyone", queues+fallsBack, `until: 15m
events: [{at: 1m, queues: second}]
jobs: [{name: j, namespace: ml, queue: research, tasks: [{count: 10, duration: 10m, ONE}, {name: later, ONE}]}]
expect: [{queue: root.ml, running: 1}, {queue: root.research, running: 0}]`)
	})
}
