package capacity

import (
	"cmp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// queue is a queue or a template, with what its descendants need to know beyond the model.
type queue struct {
	*policy.Queue
	settings
	// path ends in * for a template.
	path   string
	parent *queue
	// parts is what the queue has in the partitions of node labels. Each of those has the queue as its whole.
	parts map[string]*queue
	whole *queue

	kind capacityKind
	// share and reach are the guarantee and the maximum as fractions of the cluster, as far as percentages tell them.
	// Where they do not, share is 0 and reach is too high.
	share, reach float64
	// dividesAmounts is whether some children have absolute amounts, so that the others' percentages are of the rest.
	dividesAmounts bool
	// stoppedAt is the path of the queue that stops this one, if any.
	stoppedAt string
	// sparedWithin is the inherited intra-queue-preemption.disable_preemption.
	sparedWithin bool
}

func (t *translator) readRoot(root *policy.Queue, at diag.Place) {
	q := &queue{Queue: root, settings: t.settingsOf(policy.RootName), path: policy.RootName, kind: percentage, share: 1, reach: 1}
	t.queues[q.path] = q
	q.At, q.Parent = cmp.Or(q.get("queues").At, at), true
	// Parents hand the defaults of leaves down, so that a conversion names only what differs.
	q.ShareOn, q.ShareBy, q.CreateDepth = t.shared, policy.ShareByCapacity, 0
	if len(t.shared) > 1 {
		q.JobsShareOn = []string{resource.MemoryName} // whatever the calculator
	}
	q.LargestTask = t.site.LargestTask
	q.MaxPriority = int32(t.site.Get("yarn.cluster.max-application-priority").Int(0))
	t.readUsualLimits(q)

	t.readSubtreeSettings(q)
	t.readRootParts(q)
	t.capAllJobs(q)
	if t.listed = 1; !isParent(q.settings) {
		t.report.Errorf(q.At, "root has no queues: list them in %sroot.queues", prefix)
	}
	t.readChildren(q)
}

func (t *translator) settingsOf(path string) settings {
	return settings{t.site.Config, []string{prefix + path + "."}}
}

func isParent(s settings) bool {
	return len(s.get("queues").List()) > 0 || s.get(managed+"enabled").Bool(false) || s.get(flexible+"enabled").Bool(false)
}

// child returns a queue below q that has nothing but what it inherits.
func (q *queue) child(name string, s settings, isParent bool) *queue {
	c := &queue{
		Queue:    &policy.Queue{Name: name, At: q.At, Weight: 1, Inherited: q.Inherited, Parent: isParent},
		settings: s, path: q.path + "." + cmp.Or(name, wildcard), parent: q,
		reach: q.reach, stoppedAt: q.stoppedAt, sparedWithin: q.sparedWithin,
	}
	c.CreateDepth = 0
	return c
}

// readChildren reads all that is below a declared parent.
func (t *translator) readChildren(q *queue) {
	list := q.get("queues")
	names := list.List()
	if t.listed += len(names); t.listed > policy.MaxQueues {
		t.refuseSize(list.At, "more than %d queues", policy.MaxQueues)
	} else if len(names) > 0 && strings.Count(q.path, ".") == policy.MaxDepth {
		t.refuseSize(list.At, "queues are nested more than %d deep", policy.MaxDepth)
	}
	if t.tooLarge {
		return
	}

	complete := true
	children := make([]*queue, 0, len(names))
	for _, name := range names {
		path := q.path + "." + name
		if err := policy.CheckName(name); err != nil {
			list.Errorf("%v", err)
			complete = false
			continue
		}
		if t.queues[path] != nil {
			list.Errorf("%s lists %s twice", list.Key, name)
			continue
		}
		s := t.settingsOf(path)
		child := q.child(name, s, isParent(s))
		child.At = cmp.Or(s.get("capacity").At, list.At)
		t.readCapacities(child)
		t.queues[path], children, q.Children = child, append(children, child), append(q.Children, child.Queue)
	}
	if complete && len(children) > 0 {
		t.checkCapacities(q, children, list)
		t.checkPartitions(q, children)
	}
	t.readAutoCreation(q, children)
	for _, child := range children {
		t.readQueue(child)
		if child.Parent {
			t.readChildren(child)
		}
	}
}

func (t *translator) refuseSize(at diag.Place, format string, limit int) {
	if !t.tooLarge {
		t.tooLarge = true
		t.report.Errorf(at, format, limit)
	}
}

// readQueue reads the own settings of a template, or of any queue but root, once its siblings' capacities are known.
func (t *translator) readQueue(q *queue) {
	t.readShare(q)
	readQueuePriority(q)
	t.readSubtreeSettings(q)
	if !q.Parent {
		readJobOrder(q)
		readLeafLimits(q)
		t.capLeafJobs(q)
	}
	t.joinParts(q)
}

// readShare works out the guarantee as a fraction of the cluster, and reads the maximum, which is checked against it.
func (t *translator) readShare(q *queue) {
	if q.kind == percentage && !q.parent.dividesAmounts {
		q.share = q.parent.share * q.Guarantee[resource.MemoryName].Value / 100
	}
	t.readMaximum(q)
}

// readSubtreeSettings reads what root has too.
func (t *translator) readSubtreeSettings(q *queue) {
	readState(q)
	t.readACLs(q)
	t.readLargestTask(q)
	t.readUserWeights(q)
	t.readProtection(q)
	t.readLabelAccess(q)
	readLifetimes(q)
	q.MaxJobs = readJobCap(q.get("max-parallel-apps").Or(t.jobCaps.parallel))
	if q.Parent {
		readQueueOrder(q)
	}
}

func readState(q *queue) {
	switch v := q.get("state"); {
	case !v.Set:
	case strings.EqualFold(v.Trimmed(), "STOPPED"):
		q.Stopped, q.stoppedAt = true, cmp.Or(q.stoppedAt, q.path)
	case !strings.EqualFold(v.Trimmed(), "RUNNING"):
		v.Errorf("%s must be RUNNING or STOPPED, not %.80q", v.Key, v.Trimmed())
	case q.stoppedAt != "":
		v.Warnf("%s takes no new jobs, since %s is stopped%s", q.path, q.stoppedAt, refusedNow)
	}
}

// refusedNow ends the warning for what only older releases accept.
const refusedNow = " (recent releases of Hadoop refuse this)"

// readACLs lets in those who may submit and those who may administer.
func (t *translator) readACLs(q *queue) {
	submit, administer := q.get("acl_submit_applications"), q.get("acl_administer_queue")
	if !t.site.ACLsEnabled {
		for _, v := range []hadoop.Value{submit, administer} {
			if !v.ACL(policy.Everyone()).IsEveryone() {
				v.Warnf("%s keeps nobody out: ACLs count only with yarn.acl.enable, which --settings yarn-site.xml may give", v.Key)
			}
		}
		return
	}
	submitters := readACL(submit, q.Submit)
	if q.Submit = submitters.Union(readACL(administer, q.Submit)); submit.Set && !submitters.IsEveryone() && q.Submit.IsEveryone() {
		submit.Warnf("%s keeps nobody out: everyone may administer %s, and so submit to it, until acl_administer_queue says otherwise", submit.Key, q.path)
	}
}

func readACL(v hadoop.Value, otherwise policy.ACL) policy.ACL {
	acl := v.ACL(otherwise)
	for _, user := range acl.Users {
		if strings.HasPrefix(user, "~") {
			v.Warnf("%.80s lets nobody in: it stands for a user behind a proxy, which a pod does not have", user)
		}
	}
	return acl
}
