package explain

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// shortfall returns how much of the task's limit must become free.
func (d details) shortfall() int64 {
	taken := d.Quota.Used + d.Quota.Reserved
	if d.Reason.QuotaCommitted {
		taken += d.Quota.Demand
	}
	return max(taken+d.Quota.Asked-d.Reason.Bound, 1)
}

var remedies = map[model.ReasonKind]string{
	model.Queued:           "nothing is in its way",
	model.NoQueue:          "use a queue that takes it (the label allot.dev/queue names one), or change the policy",
	model.BackingOff:       "the API server must accept its binding",
	model.TooLarge:         "ask for less, use another queue, or raise that limit",
	model.TaskTooLarge:     "ask for less, use another queue, or raise largestTask",
	model.UserShareFull:    "pods of its user must end, or other users must use their shares or stop waiting",
	model.DriversFull:      "a driver there must end, or the drivers' share must be raised",
	model.AwaitingLocality: "a node that it prefers must take it, or the policy's nodeDelay or rackDelay must pass",
	model.LifetimeOver:     "submit the job again, or have its queue's lifetime raised",
	model.NoPool:           "select the nodes of another pool, use another queue, or add the pool to allowedPools",
	model.QueuePaused:      "an operator must resume that queue",
	model.JobPaused:        "resume the job with allot resume, or remove the annotation allot.dev/paused",
	model.BudgetSpent:      "the budget must renew or be raised, or the pod must use another queue",
	model.AwaitingVictims:  "nothing more is needed",
}

func (d details) remedy() string {
	why := d.Ineligibility.Kind
	isAboutToPreempt := d.Queued > 0 && d.Failure == 0 && (why == 0 || why == model.Delayed)
	if isAboutToPreempt && d.Reason.Kind != model.Queued && !isHopeless(d.Reason, d.Diagnosis) {
		return "wait for it to preempt; if it finds no victims, " + d.remedyWithoutPreemption()
	}
	if d.Blocker.Kind == model.BlockedByPriority {
		return d.priorityRemedy() + "; otherwise " + d.remedyWithoutPreemption()
	}
	return d.remedyWithoutPreemption()
}

// priorityRemedy names the fence only for another leaf, since it does not count within one.
func (d details) priorityRemedy() string {
	if d.Blocker.Queue == d.Queue {
		return "give it a higher priority"
	}
	return "give it a higher priority, or have priorityFence set on queue " + d.Blocker.Queue
}

func (d details) remedyWithoutPreemption() string {
	kind := d.Reason.Kind
	text := remedies[kind]
	switch {
	case kind == model.ScaleUpPaused:
		return d.nodeRemedy() + "; it asks for nodes again in " + d.until(d.PausedUntil)
	case d.Reason.IsAboutNodes():
		return d.nodeRemedy()
	case d.Reason.IsSlow:
		return text + ", but a new node would let it start sooner"
	case d.Quota == nil:
		return text
	case kind == model.JobsFull && d.Reason.Bound == 0:
		text = "that limit must be raised"
	case d.Reason.QuotaCommitted && (kind == model.QueueFull || kind == model.JobsFull):
		return "the pods ahead of it must get their nodes, and " + d.amount(d.shortfall()) +
			" must then become free under that limit" + d.orRaise()
	case kind == model.JobsFull:
		text = d.amount(d.shortfall()) + " must end there" + d.orRaise()
	case kind == model.QueueFull || kind == model.SharedClaimsFull:
		text = d.amount(d.shortfall()) + " must become free under that limit" + d.orRaise()
	}
	return text + d.afterTheLimit()
}

func (d details) orRaise() string {
	// A policy names whole pieces.
	name, _ := d.measure()
	piece := d.names.Divided().Count(name, 1)
	return ", or the limit must be raised to " + d.number((d.Reason.Bound+d.shortfall()+piece-1)/piece*piece)
}

// afterTheLimit says what would stop the task next.
func (d details) afterTheLimit() (text string) {
	for _, reason := range d.Further {
		text += "; " + limit(reason, d.names) + " stops it too"
	}
	refusing, lasting := 0, 0
	for _, o := range d.Obstacles {
		refusing += o.Nodes
		if o.Lasting {
			lasting += o.Nodes
		}
	}
	if lasting == d.Nodes {
		text += "; it then needs a node of a kind that the cluster lacks"
	} else if refusing == d.Nodes {
		text += "; it then needs free resources on a node"
	}
	return text
}

// nodeRemedy goes by the shortage, or else by the nodes that would take the task when empty.
func (d details) nodeRemedy() string {
	isDaemon, obstacles := d.Reason.Kind == model.OwnNodeBusy, d.Obstacles
	switch {
	case d.Shortage.Kind != 0 && !isDaemon:
		return shortage{d.Shortage, d.names}.remedy()
	case d.Misfit.Obstacles != nil:
		obstacles = d.Misfit.Obstacles
	case d.Members > 1 && d.Reason.Detail != "":
		return "room for its gang must become free within the " + d.Reason.Detail + " that it requires, " +
			"or nodes must be added there"
	}
	orAdd := ", or a node that takes it must be added"
	if isDaemon {
		orAdd = ""
	}
	i := slices.IndexFunc(obstacles, func(o model.Obstacle) bool { return !o.Lasting })
	switch {
	case len(obstacles) == 0 && d.Nodes > 0:
		return "the pods ahead of it must start first"
	case len(obstacles) == 0:
		return "a node must be added"
	case i < 0:
		return "freeing room cannot help; add a node that takes it, or change which nodes the pod accepts"
	}
	reason := obstacles[i].Reason
	isConflict := slices.Contains([]model.ReasonKind{model.AntiAffinity, model.Repelled, model.Exclusive}, reason.Kind)
	if isConflict && d.Misfit.Placed > 0 {
		return "add nodes on which no pod conflicts with its gang's, or relax the gang's rules"
	}
	return cmp.Or(map[model.ReasonKind]string{
		model.Insufficient:      "enough " + d.names.Name(reason.Resource) + " must become free on one node",
		model.NodeReserved:      "the pods ahead of it must start, and more resources must become free",
		model.BreaksReservation: "the pods ahead of it must start",
		model.Affinity:          "a pod that its affinity selects must run where there are free resources",
		model.Spread:            "resources must become free in the domain that has the fewest pods like it",
		model.UnmetClaims:       "its volumes or devices must become available on a node with free resources",
	}[reason.Kind], "a pod that it conflicts with must end") + orAdd
}
