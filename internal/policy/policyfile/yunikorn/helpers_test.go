package yunikorn_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// These wrap a part of a file in the rest, in flow style, so that the part's lines are the file's.

func inPartition(keys string) string { return "partitions: [{name: default, " + keys + "}]" }
func inRoot(keys string) string {
	return inPartition(`queues: [{name: root, submitacl: "*", ` + keys + "}]")
}
func belowRoot(queues string) string { return inRoot("queues: [" + queues + "]") }
func inLeaf(keys string) string      { return belowRoot("{name: a, " + keys + "}") }

func withRules(rules, queues string) string {
	root := `{name: root, submitacl: "*", queues: [` + queues + "]}"
	return inPartition("placementrules: [" + rules + "], queues: [" + root + "]")
}

// creating has a rule that creates queues, which templates need in order to matter.
func creating(queues string) string { return withRules("{name: provided, create: true}", queues) }

// withACL has one leaf, root.a, which only the given ACL opens.
func withACL(acl string) string {
	return inPartition(fmt.Sprintf("queues: [{name: a, submitacl: %q}]", acl))
}

func mustRead(t testing.TB, text string) *policy.Policy {
	t.Helper()
	return policytest.MustRead(t, map[string]string{"policy": text})
}

// inPolicy completes problems that are written as "LINE: a part of the message".
func inPolicy(problems []string) (completed []string) {
	for _, problem := range problems {
		completed = append(completed, "policy:"+problem)
	}
	return completed
}

func wantWarnings(t *testing.T, text string, want ...string) *policy.Policy {
	t.Helper()
	p, report := policytest.ReadText(t, text)
	if p == nil {
		t.Fatalf("%s\nis refused: %v", text, report.Err())
	}
	policytest.Want(t, policytest.Warnings(report), inPolicy(want)...)
	return p
}

func wantErrors(t *testing.T, text string, want ...string) {
	t.Helper()
	_, report := policytest.ReadText(t, text)
	policytest.Want(t, policytest.Errors(report), inPolicy(want)...)
}

// settings writes down what a queue has beyond YuniKorn's defaults, except for who may submit.
func settings(q *policy.Queue) string {
	var parts []string
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	addCaps := func(maximum policy.Size, jobs *int) {
		add(maximum != nil, "max(%v)", maximum)
		if jobs != nil {
			add(true, "jobs=%d", *jobs)
		}
	}
	add(q.Parent, "parent")
	add(q.Guarantee != nil, "guarantee(%v)", q.Guarantee)
	addCaps(q.Maximum, q.MaxJobs)
	add(!q.Parent && fmt.Sprint(q.Order) != "[priority fifo]", "order%v", q.Order)
	add(q.Parent && fmt.Sprint(q.QueueOrder) != "[priority fair]", "queueOrder%v", q.QueueOrder)
	add(q.PriorityOffset != 0, "offset=%d", q.PriorityOffset)
	add(q.PriorityFence, "priorityFence")
	add(q.Preemption.Fence, "preemptionFence")
	add(q.Preemption.Protected, "protected")
	add(q.Preemption.GuaranteeDelay != 30*time.Second, "delay=%v", q.Preemption.GuaranteeDelay)
	add(q.Preemption.MaximumDelay != policy.Never && q.Preemption.MaximumDelay != 30*time.Second, "quotaDelay=%v",
		q.Preemption.MaximumDelay)
	for _, l := range q.Limits {
		add(true, "limit%v%v", l.Users, l.Groups)
		addCaps(policy.FixedSize(l.Maximum), l.MaxJobs)
	}
	return strings.Join(parts, " ")
}

// queues is the settings that some queues should have, by path.
type queues map[string]string

func wantQueues(t *testing.T, p *policy.Policy, want queues) {
	t.Helper()
	for path, want := range want {
		if got := settings(policytest.Find(t, p, path)); got != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}
}

// job is a job with the leaf that should take it.
type job struct {
	user, groups, queue, namespace, parentQueue string
	want                                        string
}

// refused is what a job wants that no queue should take.
const refused = "no queue"

func wantPlaced(t *testing.T, p *policy.Policy, jobs ...job) {
	t.Helper()
	placer := policy.NewPlacer(p)
	for _, j := range jobs {
		got, refusal := placer.Place(policy.Origin{
			User: j.user, Groups: strings.Fields(j.groups), Requested: j.queue, Namespace: j.namespace,
			Quota: &policy.NamespaceQuota{ParentQueue: j.parentQueue},
		}, nil)
		if refusal != nil {
			got = refused
		}
		if got != j.want {
			t.Errorf("%+v goes to %s (%v)", j, got, refusal)
		}
	}
}
