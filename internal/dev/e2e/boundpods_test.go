package e2e

import (
	"testing"
)

func TestRelabelledPodStaysInItsQueueAndJobAfterARestart(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 3}}, roomy: {}}")
	f.addNode("a", "16")
	stop := f.schedule()
	f.addPod("host", "1", inQueue("roomy"), inJob("host"))
	f.addPod("requeued", "1")
	f.addPod("guest", "1")
	f.addPod("forger", "1", withAnnotation("allot.dev/requested-queue", "roomy"))
	f.awaitCounts(map[string]int{"on": 4})
	stop()
	f.patchPod("requeued", `{"metadata": {"labels": {"allot.dev/queue": "roomy"}}}`)
	f.patchPod("guest", `{"metadata": {"labels": {"allot.dev/job": "host"}}}`)
	f.schedule()
	f.addPod("next", "1")
	f.await("next", "^(on|QueueFull)")
	f.awaitCounts(map[string]int{"on": 4, "QueueFull": 1})
}

func TestBoundPodFollowsNoOlderPodOfItsJobAfterARestart(t *testing.T) {
	for older, cpu := range map[string]string{"waiting": "99", "bound": "1"} {
		t.Run(older, func(t *testing.T) {
			f := newFixture(t)
			f.writePolicy("queues: {default: {maximum: {cpu: 2}}, roomy: {}}")
			f.addNode("a", "16")
			stop := f.schedule()
			job := inJob("etl")
			f.addPod("first", "1", job)
			f.await("first", "on a")
			f.addPod("older", cpu, job, inQueue("roomy"))
			f.await("older", "^(on|Unschedulable)")
			f.addPod("runner", "1", job)
			f.awaitEvent("runner", "Scheduled", "in queue root.default")
			stop()
			f.deletePod("first", 0)
			f.schedule()
			f.addPod("next", "2")
			f.await("next", "^QueueFull")
		})
	}
}

func TestPodKeepsItsJobsQueueAndUserAfterTheFirstPodHasGone(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {}, team: {limits: [{users: [ann], maximum: {cpu: 2}}]}}")
	f.addNode("a", "16")
	allot := f.serve("--queues", f.policyPath, "--trust-user-annotation")
	job := inJob("etl")
	f.addPod("driver", "1", job, inQueue("team"), submittedBy("ann"))
	f.await("driver", "on a")
	f.addPod("executor", "1", job, submittedBy("system:serviceaccount:"+f.namespace+":default"))
	f.await("executor", "on a")
	allot.stop(t)
	f.deletePod("driver", 0)
	defer f.serve("--queues", f.policyPath, "--trust-user-annotation").stop(t)
	f.addPod("next", "2", inQueue("team"), submittedBy("ann"))
	f.await("next", `^QueueFull: .* user "ann" in queue root.team`)
}

func TestPodCannotJoinAnotherNamespacesJob(t *testing.T) {
	f, other := newFixture(t), newFixture(t)
	f.writePolicy("queues: {default: {}, closed: {}}")
	f.addNode("a", "16")
	f.schedule()
	job := inJob("etl")
	f.addPod("host", "1", job, inQueue("closed"))
	f.await("host", "on a")
	other.addPod("guest", "1", job, forScheduler(f.namespace))
	other.awaitEvent("guest", "Scheduled", "in queue root.default")
}
