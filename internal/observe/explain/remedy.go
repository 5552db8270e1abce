package explain

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// lack returns how much of its limit must come free.
func (a account) lack() int64 {
	taken := a.Quota.Used + a.Quota.Reserved
	if a.Reason.QuotaCommitted {
		taken += a.Quota.Demand
	}
	return max(taken+a.Quota.Asked-a.Reason.Bound, 1)
}

var remedies = map[model.ReasonKind]string{
	model.Queued:           "nothing is in its way",
	model.NoQueue:          "name a queue that takes it, with the label allot.dev/queue, or change the policy",
	model.BackingOff:       "the API server must accept its binding",
	model.TooLarge:         "ask for less, use another queue, or raise that limit",
	model.TaskTooLarge:     "ask for less, use another queue, or raise largestTask",
	model.UserShareFull:    "pods of its user must end, or other users must take their parts or stop waiting",
	model.DriversFull:      "a driver there must end, or the share of drivers be raised",
	model.AwaitingLocality: "a node that it prefers must take it, or the policy's nodeDelay or rackDelay end",
	model.LifetimeOver:     "submit the job again",
	model.NoPool:           "select the nodes of another pool, use another queue, or add the pool to allowedPools",
	model.AwaitingVictims:  "nothing more is needed",
	model.NoNodesForGang:   "room for all of its gang must come free, or nodes be added",
}

func (a account) remedy() string {
	kind := a.Reason.Kind
	text := remedies[kind]
	switch {
	case kind == model.NoNode || kind == model.OwnNodeBusy:
		return a.nodeRemedy()
	case a.Quota == nil:
		return text
	case kind == model.JobsFull && a.Reason.Bound == 0:
		text = "that limit must be raised"
	case kind == model.JobsFull:
		text = a.amount(a.lack()) + " must end there, or the limit be raised to " + a.number(a.Reason.Bound+a.lack())
	case kind == model.QueueFull:
		text = a.amount(a.lack()) + " must come free under that limit, or the limit be raised to " + a.number(a.Reason.Bound+a.lack())
	}
	return text + a.afterTheLimit()
}

// afterTheLimit says what would stop it next.
func (a account) afterTheLimit() (text string) {
	for _, reason := range a.Further {
		text += "; " + limit(reason, a.names) + " stops it too"
	}
	refusing, lasting := 0, 0
	for _, o := range a.Obstacles {
		if refusing += o.Nodes; o.Lasting {
			lasting += o.Nodes
		}
	}
	if lasting == a.Nodes {
		text += "; it then needs a node of a kind that the cluster lacks"
	} else if refusing == a.Nodes {
		text += "; it then needs room on a node"
	}
	return text
}

// nodeRemedy goes by the nodes that would take the task when empty, if there are any.
func (a account) nodeRemedy() string {
	orAdd := ", or a node be added that takes it"
	if a.Reason.Kind == model.OwnNodeBusy {
		orAdd = ""
	}
	i := slices.IndexFunc(a.Obstacles, func(o model.Obstacle) bool { return !o.Lasting })
	if i < 0 {
		return "a node must be added or changed so that it takes it, or the pod ask for less or for other nodes"
	}
	reason := a.Obstacles[i].Reason
	return cmp.Or(map[model.ReasonKind]string{
		model.Insufficient:      "enough " + a.names.Name(reason.Resource) + " must come free on one node",
		model.NodeReserved:      "the work ahead of it must start, and more room come free",
		model.BreaksReservation: "the work ahead of it must start",
		model.Affinity:          "a pod that its affinity selects must run where there is room",
		model.Spread:            "room must come free in the domain that has fewest of its kind",
		model.UnmetClaims:       "its volumes or devices must become available on a node with room",
	}[reason.Kind], "a pod that it conflicts with must end") + orAdd
}
