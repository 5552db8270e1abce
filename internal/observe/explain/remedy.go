package explain

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine"
)

// lack returns how much of its limit must come free.
func (a account) lack() int64 {
	taken := a.Quota.Used + a.Quota.Held
	if a.Reason.SpokenFor {
		taken += a.Quota.Demand
	}
	return max(taken+a.Quota.Asked-a.Reason.Bound, 1)
}

var remedies = map[engine.ReasonKind]string{
	engine.InLine:           "nothing is in its way",
	engine.NoQueue:          "name a queue that takes it, with the label allot.dev/queue, or change the policy",
	engine.BackingOff:       "the API server must accept its binding",
	engine.TooLarge:         "ask for less, use another queue, or raise that limit",
	engine.TaskTooLarge:     "ask for less, use another queue, or raise largestTask",
	engine.UserShareFull:    "pods of its user must end, or other users must take their parts or stop waiting",
	engine.DriversFull:      "a driver there must end, or the share of drivers be raised",
	engine.AwaitingLocality: "a node that it prefers must take it, or the policy's nodeDelay or rackDelay end",
	engine.LifetimeOver:     "submit the job again",
	engine.NoPool:           "select the nodes of another pool, use another queue, or add the pool to allowedPools",
	engine.AwaitingVictims:  "nothing more is needed",
	engine.NoNodesForGang:   "room for all of its gang must come free, or nodes be added",
}

func (a account) remedy() string {
	kind := a.Reason.Kind
	text := remedies[kind]
	switch {
	case kind == engine.NoNode || kind == engine.OwnNodeBusy:
		return a.nodeRemedy()
	case a.Quota == nil:
		return text
	case kind == engine.JobsFull && a.Reason.Bound == 0:
		text = "that limit must be raised"
	case kind == engine.JobsFull:
		text = a.amount(a.lack()) + " must end there, or the limit be raised to " + a.number(a.Reason.Bound+a.lack())
	case kind == engine.QueueFull:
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
	if a.Reason.Kind == engine.OwnNodeBusy {
		orAdd = ""
	}
	i := slices.IndexFunc(a.Obstacles, func(o engine.Obstacle) bool { return !o.Lasting })
	if i < 0 {
		return "a node must be added or changed so that it takes it, or the pod ask for less or for other nodes"
	}
	reason := a.Obstacles[i].Reason
	return cmp.Or(map[engine.ReasonKind]string{
		engine.NoRoom:       "enough " + a.names.Name(reason.Resource) + " must come free on one node",
		engine.RoomHeld:     "the work ahead of it must start, and more room come free",
		engine.SpoilsHold:   "the work ahead of it must start",
		engine.Affinity:     "a pod that its affinity selects must run where there is room",
		engine.Spread:       "room must come free in the domain that has fewest of its kind",
		engine.Unattachable: "its volumes or devices must become available on a node with room",
	}[reason.Kind], "a pod that it conflicts with must end") + orAdd
}
