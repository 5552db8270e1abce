package fair

import (
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// readAccess returns who may submit to a queue, which includes whoever may administer it.
func (r *reader) readAccess(s *section, isRoot bool) policy.ACL {
	var usual policy.ACL
	if isRoot {
		usual = policy.Everyone()
	}
	submit, administer := s.value("aclSubmitApps"), s.value("aclAdministerApps")
	submitters, administrators := submit.CheckedACL(usual), administer.CheckedACL(usual)
	switch {
	case administrators.IsEveryone() && !submitters.IsEveryone():
		submit.WarnOfNoEffect("everyone may administer this queue, and so submit to it, " +
			"until <aclAdministerApps> says otherwise")
	case submitters.IsEveryone() && !administrators.IsEveryone():
		administer.WarnOfNoEffect("in allot it only lets users submit, which everyone may do here")
	}
	allowed := submitters.Union(administrators)
	if isRoot && !allowed.IsEveryone() && !r.site.ACLsEnabled {
		submit.Warnf("the ACLs keep users out though yarn.acl.enable is not true, as they do in the Fair Scheduler")
	}
	return allowed
}

// readUserLimits returns the caps on each user's running jobs, for root.
func (r *reader) readUserLimits(top *section) (limits []policy.Limit) {
	indexOf := map[string]int{}
	add := func(user string, v hadoop.Value) {
		if !v.Set {
			return
		}
		limit := policy.Limit{At: v.At, Users: []string{user}, MaxJobs: readJobCap(v, nil)}
		if i, repeated := indexOf[user]; repeated {
			r.report.Warnf(limits[i].At, "this limit on %.80q has no effect: the one on line %d replaces it",
				user, v.At.Line)
			limits[i] = limit
		} else {
			indexOf[user] = len(limits)
			limits = append(limits, limit)
		}
	}
	for _, e := range top.all("user") {
		s := r.open(e, "name")
		user := r.attribute(e, "name").Trimmed()
		maxJobs := s.value("maxRunningApps")
		s.close()
		if user == "" || user == policy.Anyone {
			r.report.Warnf(e.At,
				"<user> has no effect without one user's name: for everyone there is <userMaxAppsDefault>")
		} else {
			add(user, maxJobs)
		}
	}
	add(policy.Anyone, top.value("userMaxAppsDefault"))
	return limits
}
