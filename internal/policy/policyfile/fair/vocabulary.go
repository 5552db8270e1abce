package fair

import "strings"

// homes says where each tag of the format belongs. It serves only to advise on a tag that stands elsewhere.
var homes = func() map[string]string {
	homes := map[string]string{}
	for home, tags := range map[string][]string{
		"<allocations>": {
			"user", "userMaxAppsDefault", "queueMaxAppsDefault", "queueMaxResourcesDefault", "queueMaxAMShareDefault",
			"defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode", "defaultMinSharePreemptionTimeout",
			"defaultFairSharePreemptionTimeout", "defaultFairSharePreemptionThreshold", "queuePlacementPolicy",
			"reservation-agent", "reservation-policy", "reservation-planner",
		},
		"<queue>": {
			"weight", "minResources", "maxResources", "maxChildResources", "maxContainerAllocation", "maxAMShare",
			"schedulingPolicy", "schedulingMode", "minSharePreemptionTimeout", "fairSharePreemptionTimeout",
			"fairSharePreemptionThreshold", "allowPreemptionFrom", "aclSubmitApps", "aclAdministerApps",
			"reservation", "aclSubmitReservations", "aclListReservations", "aclAdministerReservations",
		},
		"<allocations> or <queue>": {"queue", "pool"},
		"<queue> or <user>":        {"maxRunningApps"},
		"<queuePlacementPolicy>":   {"rule"},
	} {
		for _, tag := range tags {
			homes[tag] = home
		}
	}
	return homes
}()

// successors maps the tags of MapReduce 1's fair scheduler, which linger in real files, to YARN's.
var successors = map[string]string{
	"minMaps":                   "minResources",
	"minReduces":                "minResources",
	"maxMaps":                   "maxResources",
	"maxReduces":                "maxResources",
	"maxRunningJobs":            "maxRunningApps",
	"userMaxJobsDefault":        "userMaxAppsDefault",
	"poolMaxJobsDefault":        "queueMaxAppsDefault",
	"defaultPoolSchedulingMode": "defaultQueueSchedulingPolicy",
}

func adviceOnStray(tag string) string {
	if home, known := homes[tag]; known {
		return "it belongs directly in " + home
	}
	if successor, known := successors[tag]; known {
		return "it is from MapReduce 1, and YARN has <" + successor + "> in " + homes[successor]
	}
	for known := range homes {
		if strings.EqualFold(known, tag) {
			return "did you mean <" + known + ">?"
		}
	}
	return "the Fair Scheduler has no such element"
}

func remedyForEmpty(tag string) string {
	if strings.HasPrefix(tag, "acl") {
		return "write one space for nobody, or * for everyone"
	}
	return "give it a value, or leave it out"
}
