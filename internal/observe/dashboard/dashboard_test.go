package dashboard

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// fixed is a source with a pod in each state, and a cancelled preemption.
type fixed struct{ view.Source }

var job = view.JobName{Namespace: "ml", Name: "train"}

var cancelled = view.Plan{
	State: view.Cancelled, Reason: "queue root.a is below its guarantee", CancelReason: "its node is cordoned",
	Preemptors: []view.Party{{Pod: "ml/waits", Job: job, Node: "n"}}, OtherPreemptors: 2,
	Victims: []view.Party{{Pod: "ml/victim", Job: job, Node: "n", Spared: true}}, OtherVictims: 1,
}

func (fixed) About() view.About { return view.About{Ready: true} }

func (fixed) Plans(context.Context) ([]view.Plan, error) { return []view.Plan{cancelled}, nil }

func (fixed) Policy() *policy.Policy { return policy.PerNamespace() }

func (fixed) Ended(context.Context) ([]*view.EndedPod, error) {
	return []*view.EndedPod{{
		Namespace: "ml", Name: "gone", Job: view.JobName{Namespace: "ml", Name: "old"}, Outcome: view.Evicted,
		At: time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC), Message: "Preempted long ago", Preemption: "5-1",
	}}, nil
}

func (fixed) Cluster(context.Context) (*view.Cluster, error) {
	cpu := func(cores float64) resource.Units { return resource.Units{"cpu": cores} }
	tree := &view.Tree{Capacity: cpu(8), Used: cpu(2)}
	for _, path := range []string{"root", "root.a"} {
		tree.Queues = append(tree.Queues, view.Queue{
			Path: path, State: "active", Used: cpu(2), Waiting: cpu(1), Demand: cpu(1), Guarantee: cpu(4), Jobs: 1,
		})
	}
	tree.Queues[1].Budgets = []view.Budget{
		{Queue: "root.a", User: "bob", Resource: "cpu", Period: "month", Hours: 10, Spent: 11, IsSpent: true},
	}
	pods := []*view.Pod{
		{Name: "waits", State: view.Waiting, Reason: "Unschedulable", Message: "no node can take it"},
		{Name: "victim", State: view.Terminating, Node: "n"},
		{Name: "member", State: view.Running, Node: "n", Placeholder: true},
	}
	for _, p := range pods {
		p.Namespace, p.Job, p.Queue, p.Request = "ml", job, "root.a", cpu(1)
	}
	node := &view.Node{Name: "n", Capacity: cpu(8), Used: cpu(2), Reserved: cpu(3)}
	node.Taints = []view.Taint{{Key: "gpu", Value: "yes", Effect: "NoSchedule"}}
	return view.NewCluster(tree, []*view.Node{node}, pods), nil
}

func (fixed) Explain(_ context.Context, namespace, name string) (*view.Explanation, error) {
	return &view.Explanation{
		Pod: namespace + "/" + name, State: view.Terminating, Job: &job, Queue: "root.a", Eviction: &cancelled,
		Lines: []view.Line{{Topic: "Evicted", Text: "at 2026-03-31T12:30:55Z, or so"}},
	}, nil
}

func (fixed) Usage(context.Context) (*view.Usage, error) {
	noon := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	row := usage.Row{
		Key:  usage.Key{Queue: "root.a", User: "<b>ann"},
		Used: usage.Seconds{"cpu": 7200}, Lost: usage.Seconds{"cpu": 1800},
	}
	var ledger usage.Ledger
	ledger.Add(usage.Batch{
		Began: noon.Add(-time.Hour), Through: noon, Entries: []usage.Entry{{Day: usage.DayOf(noon), Row: row}},
	})
	return view.UsageOf(&ledger), nil
}

func (fixed) Forecast(context.Context) view.Forecast {
	return func(string) view.Estimate { return view.Estimate{Basis: "nothing ends"} }
}

// Templates name Go fields, so only making each page shows that the fields exist.
func TestEveryPageShowsItsView(t *testing.T) {
	const preemption = "ml/waits on n 2 pods in other namespaces"
	markup := regexp.MustCompile(`(<[^>]*>|\s)+`)
	for route, wants := range map[string][]string{
		"":                             {"CPU 2 of 8 Running 1 pod Waiting 1 pod Asking for a node 1", "a 2 4 – – 1 1"},
		"queue?path=a":                 {"root.a weight 0", "used 2 waiting 1 guarantee 4"},
		"jobs":                         {"ml/ train root.a 1 1 unknown", "Unschedulable no node can take it"},
		"job?namespace=ml&name=train":  {"and 1 placeholder", "member placeholder running", "victim terminating"},
		"pod?namespace=ml&name=victim": {"ml/victim terminating", "2026, 12:30:55 UTC , or so", preemption},
		"nodes":                        {"n gpu=yes:NoSchedule CPU 2 of 8"},
		"node?name=n":                  {"2 of 8, 3 reserved"},
		"node?name=absent":             {"Not Found there is no node"},
		"demand":                       {"CPU 1 of 1 waiting", "ml/waits root.a 1"},
		"usage":                        {"CPU hours a day", "root.a 2 0.5 lost", "bob in root.a spent month CPU 11"},
		"usage?by=user&since=396d":     {"&lt;b&gt;ann 2"},
		"usage?by=day":                 {"Bad Request"},

		"jobs?state=ended":              {"1 ended pod ", "ml/ gone evicted 31 Mar 2026, 12:00:00 UTC"},
		"job?namespace=ml&name=old":     {"ml/old no pods left", "evicted 1 pod "},
		"plan?name=" + cancelled.Name(): {"3 preemptors including 2 pods in other namespaces", "ml/victim spared"},
		"plan?name=5-1":                 {"1 victim ", "Preempted long ago"},
		"plan":                          {"Not Found"},
		"policy":                        {"version: 1"},
		"absent":                        {"there is no page"},
		"plans?search=cancelled": {
			preemption, "ml/victim on n, spared a pod in another namespace",
			"cancelled queue root.a is below its guarantee; cancelled: its node is cordoned",
		},
	} {
		answer := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/"+route, nil)
		Handler(fixed{}, &view.History{}).ServeHTTP(answer, request)
		text := markup.ReplaceAllString(answer.Body.String(), " ")
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("/%s lacks %q: %s", route, want, text)
			}
		}
	}
}
