package yunikorn_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These wrap a part of a file in the rest, in flow style, so that the part's lines are the file's.

func inPartition(keys string) string { return "partitions: [{name: default, " + keys + "}]" }
func inRoot(keys string) string {
	return inPartition(`queues: [{name: root, submitacl: "*", ` + keys + "}]")
}
func belowRoot(queues string) string { return inRoot("queues: [" + queues + "]") }
func inLeaf(keys string) string      { return belowRoot("{name: a, " + keys + "}") }

func withRules(rules, queues string) string {
	return inPartition("placementrules: [" + rules + `], queues: [{name: root, submitacl: "*", queues: [` + queues + "]}]")
}

// creating has a rule that creates queues, which templates need in order to matter.
func creating(queues string) string { return withRules("{name: provided, create: true}", queues) }

// withACL has one leaf, root.a, which only the given ACL opens.
func withACL(acl string) string {
	return inPartition(fmt.Sprintf("queues: [{name: a, submitacl: %q}]", acl))
}

func read(t testing.TB, text string) (*policy.Policy, *diag.Report) {
	t.Helper()
	return policytest.Read(t, map[string]string{"policy": text})
}

func mustRead(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, report := read(t, text)
	if p == nil {
		t.Fatalf("%s\nis refused: %v", text, report.Err())
	}
	return p
}

// wantProblems requires exactly the wanted problems, in order. Each is "LINE: a part of the message".
func wantProblems(t *testing.T, got, want []string) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		line, part, _ := strings.Cut(want[i], ": ")
		same = strings.HasPrefix(got[i], "policy:"+line+": ") && strings.Contains(got[i], part)
	}
	if !same {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func wantWarnings(t *testing.T, text string, want ...string) *policy.Policy {
	t.Helper()
	p, report := read(t, text)
	if p == nil {
		t.Fatalf("%s\nis refused: %v", text, report.Err())
	}
	var got []string
	for _, warning := range report.Warnings() {
		got = append(got, warning.Error())
	}
	wantProblems(t, got, want)
	return p
}

func wantErrors(t *testing.T, text string, want ...string) {
	t.Helper()
	p, report := read(t, text)
	if p != nil {
		t.Fatalf("%s\nis accepted", text)
	}
	wantProblems(t, strings.Split(report.Err().Error(), "\n"), want)
}

// queueAt returns a declared queue or, for PATH.*, the leaves that are created there.
func queueAt(t *testing.T, p *policy.Policy, path string) *policy.Queue {
	t.Helper()
	path, isTemplate := strings.CutSuffix(path, ".*")
	q := maps.Collect(p.Queues())[path]
	if q != nil && isTemplate {
		q = q.Template
	}
	if q == nil {
		t.Fatalf("there is no such queue or template: %s", path)
	}
	return q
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
	add(q.Preemption.MaximumDelay != policy.Never && q.Preemption.MaximumDelay != 30*time.Second, "quotaDelay=%v", q.Preemption.MaximumDelay)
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
		if got := settings(queueAt(t, p, path)); got != want {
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
