package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/queues"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// controlSync tells the engine what people have set on Queue objects, and on pods and their owners.
type controlSync struct {
	*env
	queues queues.Controls
	// byJob counts the pods that say each thing, for the jobs of which some pod says anything.
	byJob map[string]map[pods.Controls]int
}

func (c *controlSync) setQueues(controls queues.Controls) {
	before := c.queues
	c.queues = controls
	for path := range before.States {
		c.loop.SetQueueState(path, controls.States[path])
	}
	for path, state := range controls.States {
		c.loop.SetQueueState(path, state)
	}
	c.gangs.Manager.PausesHaveChanged()
	changed := map[string]bool{}
	for _, jobs := range []map[string]model.QueueNices{before.Nice, controls.Nice} {
		for job := range jobs {
			if namespace, _, _ := strings.Cut(job, "/"); !maps.Equal(before.Nice[job], controls.Nice[job]) {
				changed[namespace] = true
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(changed)) {
		c.watch.RequeueNamespace(namespace)
	}
}

// note follows a reading of one of allot's pods, whose record has its job.
func (c *controlSync) note(record *pods.Record, steering translate.Steering) {
	if fault := steering.Fault; fault != "" && fault != record.Steering.Get().Fault {
		c.writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventInvalidAnnotation, fault))
	}
	record.Steering = alike.Of(steering)
	says := pods.Controls{IsPaused: steering.IsPaused, Nice: steering.Nice}
	says.IsNamedByQueue = len(c.queues.Nice) > 0 && c.queues.Nice[record.JobName().String()] != nil
	if says != (pods.Controls{}) {
		says.Job = record.Facts.Job()
	}
	c.replace(record, says)
}

func (c *controlSync) forget(record *pods.Record) { c.replace(record, pods.Controls{}) }

func (c *controlSync) replace(record *pods.Record, says pods.Controls) {
	if before := record.Controls.Get(); before != says {
		record.Controls = alike.Of(says)
		c.count(says, 1)
		c.count(before, -1)
	}
	// The value in a Queue object can change while the pod stays the same, so the engine is told again.
	if says.IsNamedByQueue {
		c.count(says, 0)
	}
}

func (c *controlSync) count(says pods.Controls, delta int) {
	if says.Job == "" {
		return
	}
	if c.byJob[says.Job] == nil {
		c.byJob[says.Job] = map[pods.Controls]int{}
	}
	counts := c.byJob[says.Job]
	counts[says] += delta
	if counts[says] == 0 {
		delete(counts, says)
	}
	controls := combine(counts)
	if nices := c.queues.Nice[pods.JobName(says.Job).String()]; nices != nil && len(counts) > 0 {
		controls.QueueNices = &nices
	}
	c.loop.SetJobControls(says.Job, controls)
	if g := c.gangs.Manager.Gang(says.Job); g != nil && says.IsPaused {
		c.gangs.Manager.Touch(g)
	}
	if len(counts) == 0 {
		delete(c.byJob, says.Job)
	}
}

// combine has a job paused if any of its pods is. Of several nice values that are not 0, the lowest counts.
func combine(all map[pods.Controls]int) (job model.JobControls) {
	for pod := range all {
		job.IsPaused = job.IsPaused || pod.IsPaused
		job.Nice = min(cmp.Or(job.Nice, pod.Nice), cmp.Or(pod.Nice, job.Nice))
	}
	return job
}

// niceJobs returns the jobs that have pods and controls, by the names that a Queue object has for them.
func (c *controlSync) niceJobs() map[string]bool {
	jobs := map[string]bool{}
	for job := range c.byJob {
		jobs[pods.JobName(job).String()] = true
	}
	return jobs
}
