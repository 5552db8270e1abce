package capacity

import "github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"

// unread is what to say of a known key that nothing has read.
type unread struct {
	why string
	// idle is the values, besides a blank value, that ask for nothing and so need no warning.
	idle []string
	// cause is the same for the keys that share one warning. Without it, a key shares that only with its like.
	cause string
}

func because(why string, idle ...string) unread { return unread{why: why, idle: idle} }

func (u unread) causedBy(cause string) unread {
	u.cause = cause
	return u
}

// These are the reasons that several keys have, or that are too long for the tables.
const (
	notOnRoot     = "root has the whole cluster"
	leavesOnly    = "it is for leaves, and is not inherited"
	parentsOnly   = "it is for parents"
	notCreating   = "no queue is created there in that way"
	noLabel       = "it names no label"
	noBooking     = "allot does not book capacity in advance"
	noHeartbeats  = "allot does not schedule by heartbeats"
	ownNodeChoice = "allot always chooses among all nodes"
	ownVictims    = "allot does not preempt in that way"
	removedAtOnce = "a created queue goes with its last job"
	noQueueCount  = "allot does not limit the number of created queues"
	noWorkflows   = "pods have no workflow tags"
	formatIsJSON  = "mapping-rule-format is json"
	formatIsOld   = "mapping-rule-format is not json"
	replaced      = "maximum-allocation replaces it"
	ownPriorities = "who may use a priority is up to Kubernetes's priority classes and quotas"
	createdAnyway = "a queue that does not fit in its parent's capacity is created without a guarantee"
)

// queueKeys is every key that may follow a queue's path. A name that the user chooses is written as *.
// The keys without a reason are read wherever they are in their place.
var queueKeys = map[string]unread{
	"queues":                  {},
	"capacity":                because(notOnRoot, "100"),
	"maximum-capacity":        because(notOnRoot, "100", "-1"),
	"allow-zero-capacity-sum": because("it is for the percentages of a parent's children, in legacy mode", "false"),
	"state":                   {},

	"minimum-user-limit-percent":  because(leavesOnly, "100"),
	"user-limit-factor":           because(leavesOnly, "1"),
	"user-settings.*.weight":      because("it names no user"),
	"maximum-am-resource-percent": because(leavesOnly, "0.1"),
	"maximum-applications":        because(leavesOnly, "-1"),
	"max-parallel-apps":           {},
	"maximum-allocation":          {},
	"maximum-allocation-mb":       because(replaced, "-1"),
	"maximum-allocation-vcores":   because(replaced, "-1"),

	"ordering-policy": {},
	"ordering-policy.fair.enable-size-based-weight": because("it is for leaves whose ordering-policy is fair", "false"),
	"priority":                     because("it needs a parent whose ordering-policy is priority-utilization", "0"),
	"default-application-priority": because(leavesOnly, "0"),

	"acl_submit_applications":      {},
	"acl_administer_queue":         {},
	"acl_administer_jobs":          because("YARN does not know it either, and reads acl_administer_queue", "*"),
	"acl_application_max_priority": because(ownPriorities, "*"),

	"disable_preemption":                        {},
	"intra-queue-preemption.disable_preemption": {},

	"maximum-application-lifetime": {},
	"default-application-lifetime": {},

	"accessible-node-labels":                               {},
	"accessible-node-labels.*.capacity":                    because(noLabel, "0"),
	"accessible-node-labels.*.maximum-capacity":            because(noLabel, "100", "-1"),
	"accessible-node-labels.*.maximum-am-resource-percent": because(noLabel),
	"default-node-label-expression":                        {},

	"reservable":                     because(noBooking, "false"),
	"reservation-agent":              because(noBooking),
	"reservation-enforcement-window": because(noBooking),
	"reservation-move-on-expiry":     because(noBooking),
	"reservation-planner":            because(noBooking),
	"reservation-policy":             because(noBooking),
	"reservation-window":             because(noBooking),
	"average-capacity":               because(noBooking),
	"instantaneous-max-capacity":     because(noBooking),
	"show-reservations-as-queues":    because(noBooking, "false"),
	"acl_administer_reservations":    because(noBooking, "*"),
	"acl_list_reservations":          because(noBooking, "*"),
	"acl_submit_reservations":        because(noBooking, "*"),
	"multi-node-sorting.policy":      because(ownNodeChoice),

	managed + "enabled":                           because(parentsOnly, "false"),
	managed + "max-queues":                        because(noQueueCount, "1000"),
	managed + "fail-on-exceeding-parent-capacity": because(createdAnyway, "false"),
	managed + "management-policy":                 because("allot cannot run a Java class", managementPolicy),
	flexible + "enabled":                          because(parentsOnly, "false"),
	flexible + "maximum-queue-depth":              because(notCreating, "2"),
	flexible + "max-queues":                       because(noQueueCount, "1000"),
	flexible + "queue-auto-removal.enable":        because(removedAtOnce, "true"),
}

const managementPolicy = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity." +
	"queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy"

// globalKeys is every key that may follow the scheduler's prefix directly.
var globalKeys = map[string]unread{
	"resource-calculator":            {},
	"legacy-queue-mode.enabled":      {},
	"minimum-user-limit-percent":     {},
	"user-limit-factor":              {},
	"maximum-am-resource-percent":    {},
	"maximum-applications":           {},
	"global-queue-max-application":   {},
	"max-parallel-apps":              {},
	"user.max-parallel-apps":         {},
	"user.*.max-parallel-apps":       because("it names no user"),
	"node-locality-delay":            {},
	"rack-locality-additional-delay": {},
	"queue-mappings-override.enable": {},
	"mapping-rule-format":            {},

	"queue-mappings":         because(formatIsJSON),
	"mapping-rule-json":      because(formatIsOld),
	"mapping-rule-json-file": because(formatIsOld + ", or mapping-rule-json comes first"),

	flexible + "maximum-queue-depth":   because(notCreating, "2"),
	flexible + "queue-expiration-time": because(removedAtOnce, "300"),

	"rack-locality-full-reset":                         because(noHeartbeats, "true"),
	"per-node-heartbeat.multiple-assignments-enabled":  because(noHeartbeats, "true"),
	"per-node-heartbeat.maximum-container-assignments": because(noHeartbeats, "100", "-1"),
	"per-node-heartbeat.maximum-offswitch-assignments": because(noHeartbeats, "1"),
	"schedule-asynchronously.enable":                   because(noHeartbeats, "false"),
	"schedule-asynchronously.maximum-threads":          because(noHeartbeats, "1"),
	"schedule-asynchronously.scheduling-interval-ms":   because(noHeartbeats, "5"),
	"schedule-asynchronously.maximum-pending-backlogs": because(noHeartbeats, "100"),
	"reservations-continue-look-all-nodes":             because(hadoop.OwnReservations, "true"),
	"skip-allocate-on-nodes-with-reserved-containers":  because(hadoop.OwnReservations, "false"),
	"multi-node-placement-enabled":                     because(ownNodeChoice, "false"),
	"multi-node-sorting.policy":                        because(ownNodeChoice),
	"multi-node-sorting.policy.names":                  because(ownNodeChoice),
	"multi-node-sorting.policy.*.class":                because(ownNodeChoice),
	"lazy-preemption-enabled":                          because(ownVictims, "false"),
	underutilized + "enabled":                          because(ownVictims, "false"),
	underutilized + "reserved-container-delay-ms":      because(ownVictims, "60000"),
	underutilized + "allow-move-reservation":           because(ownVictims, "false"),
	"workflow-priority-mappings":                       because(noWorkflows),
	"workflow-priority-mappings-override.enable":       because(noWorkflows, "false"),

	"application.fail-fast": because("a running job is kept even if its queue is gone", "false"),
	"user-metrics.enable":   because("it is about YARN's metrics", "false"),
}

const underutilized = "ordering-policy.priority-utilization.underutilized-preemption."

// preemptionKeys is every key that may follow preemptionPrefix.
var preemptionKeys = map[string]unread{
	"observe_only":               {},
	"monitoring_interval":        {},
	"max_wait_before_kill":       {},
	"total_preemption_per_round": {},
	"max_ignored_over_capacity":  {},
	"natural_termination_factor": {},

	"preemption-to-balance-queue-after-satisfied.enabled":              {},
	"preemption-to-balance-queue-after-satisfied.max-wait-before-kill": {},

	"intra-queue-preemption.enabled":                 {},
	"intra-queue-preemption.minimum-threshold":       {},
	"intra-queue-preemption.max-allowable-limit":     {},
	"intra-queue-preemption.preemption-order-policy": {},

	"select_based_on_reserved_containers":                 because(ownVictims, "false"),
	"additional_res_balance_based_on_reserved_containers": because(ownVictims, "false"),
	"conservative-drf":                                    because(ownVictims, "false"),
	"intra-queue-preemption.conservative-drf":             because(ownVictims, "true"),
}
