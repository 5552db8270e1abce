package capacity

import (
	"cmp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

func readState(q *queue) {
	switch v := q.get("state"); {
	case !v.Set:
	case strings.EqualFold(v.Trimmed(), "STOPPED"):
		q.Stopped = true
		q.stoppedAt = cmp.Or(q.stoppedAt, q.path)
	case !strings.EqualFold(v.Trimmed(), "RUNNING"):
		v.Errorf("%s must be RUNNING or STOPPED, not %.80q", v.Key, v.Trimmed())
	case q.stoppedAt != "":
		v.WarnOncef(q.stoppedAt, "%s takes no new jobs, since %s is stopped%s", q.path, q.stoppedAt, refusedNow)
	}
}

// readACLs lets in whoever may submit to a queue, and whoever may administer it.
func (t *translator) readACLs(q *queue) {
	submit, administer := q.get("acl_submit_applications"), q.get("acl_administer_queue")
	if !t.site.ACLsEnabled {
		for _, v := range []hadoop.Value{submit, administer} {
			if !v.ACL(policy.Everyone()).IsEveryone() {
				v.WarnOncef("", "%s keeps nobody out: ACLs count only with yarn.acl.enable, "+
					"which --settings yarn-site.xml may give", v.Key)
			}
		}
		return
	}
	submitters := readACL(submit, q.Submit)
	q.Submit = submitters.Union(readACL(administer, q.Submit))
	if submit.Set && !submitters.IsEveryone() && q.Submit.IsEveryone() {
		submit.WarnOncef("", "%s keeps nobody out: everyone may administer %s, and so submit to it, "+
			"until acl_administer_queue says otherwise", submit.Key, q.path)
	}
}

func readACL(v hadoop.Value, otherwise policy.ACL) policy.ACL {
	acl := v.CheckedACL(otherwise)
	for _, user := range acl.Users {
		if strings.HasPrefix(user, "~") {
			v.WarnOncef(user,
				"%.80s lets nobody in: it stands for a user behind a proxy, which a pod does not have", user)
		}
	}
	return acl
}
