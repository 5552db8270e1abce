package capacity

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

var (
	fifo       = []policy.OrderKey{policy.ByPriority, policy.ByArrival}
	fair       = []policy.OrderKey{policy.ByShare, policy.ByArrival}
	fairBySize = []policy.OrderKey{policy.BySize, policy.ByArrival}

	utilization         = []policy.OrderKey{policy.ByShare}
	priorityUtilization = []policy.OrderKey{policy.ByGuarantee, policy.ByPriority, policy.ByShare}
)

// The ordering policies, by name or by class. The variants of fifo differ only in node labels and in recovery.
var (
	jobOrders = map[string][]policy.OrderKey{
		"fifo": fifo, "FifoOrderingPolicy": fifo,
		"fifo-with-partitions": fifo, "FifoOrderingPolicyWithExclusivePartitions": fifo,
		"fifo-for-pending-apps": fifo, "FifoOrderingPolicyForPendingApps": fifo,
		"fair": fair, "FairOrderingPolicy": fair,
	}
	queueOrders = map[string][]policy.OrderKey{
		"utilization": utilization, "priority-utilization": priorityUtilization,
	}
)

func readQueueOrder(q *queue) {
	v := q.get("ordering-policy")
	if order := queueOrders[v.Trimmed()]; order != nil {
		q.QueueOrder = order
	} else if jobOrders[className(v)] != nil {
		v.WarnOncef("", "%s has no effect: %s is a parent, and only a leaf orders jobs%s", v.Key, q.path, refusedNow)
	} else if v.Set {
		reportUnknownOrder(v, "utilization or priority-utilization")
	}
}

func readJobOrder(q *queue) {
	v := q.get("ordering-policy")
	if order := jobOrders[className(v)]; order != nil {
		q.Order = order
	} else if queueOrders[v.Trimmed()] != nil {
		v.WarnOncef("", "%s has no effect: %s is a leaf, and only a parent orders queues%s", v.Key, q.path, refusedNow)
	} else if v.Set {
		reportUnknownOrder(v, "fifo, fair, fifo-with-partitions or fifo-for-pending-apps")
	}
	if slices.Equal(q.Order, fair) && q.get("ordering-policy.fair.enable-size-based-weight").Bool(false) {
		q.Order = fairBySize
	}

	v = q.get("default-application-priority")
	q.DefaultPriority = int32(v.Int(0))
	if q.DefaultPriority > max(q.MaxPriority, 0) {
		v.WarnOncef("", "%s counts as %d, which is yarn.cluster.max-application-priority", v.Key, q.MaxPriority)
		q.DefaultPriority = q.MaxPriority
	}
}

func reportUnknownOrder(v hadoop.Value, choices string) {
	if strings.Contains(v.Text, ".") {
		v.Warnf("%s has no effect: allot cannot run the Java class %.80s", v.Key, className(v))
	} else {
		v.Errorf("%s must be %s, not %.80q", v.Key, choices, v.Trimmed())
	}
}

// readQueuePriority fences the queue, since its rank among its siblings owes nothing to the priorities of its jobs.
func readQueuePriority(q *queue) {
	if slices.Equal(q.parent.QueueOrder, priorityUtilization) {
		q.PriorityOffset = int32(q.get("priority").Int(0))
		q.PriorityFence = true
	}
}
