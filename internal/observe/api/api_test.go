package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// fixed is a source whose cluster a test sets. Without one it stands by.
type fixed struct{ cluster *view.Cluster }

func (*fixed) About() view.About      { return view.About{SchedulerNames: []string{"allot"}} }
func (*fixed) Policy() *policy.Policy { return policy.PerNamespace() }

func (f *fixed) Cluster(context.Context) (*view.Cluster, error) {
	if f.cluster == nil {
		return nil, view.ErrNotScheduling
	}
	return f.cluster, nil
}

func (f *fixed) Tree(context.Context) (*view.Tree, error) { return f.cluster.Tree, nil }

func (*fixed) Plans(context.Context) ([]view.Plan, error) {
	return []view.Plan{{ID: 9, State: view.Kept}, {ID: 16, State: view.Cancelled}}, nil
}

func (*fixed) Ended(context.Context) ([]*view.EndedPod, error) {
	return []*view.EndedPod{{Namespace: "default", Name: "done", Queue: "root.a.b", Outcome: view.Succeeded}}, nil
}

func (f *fixed) Explain(_ context.Context, namespace, name string) (*view.Explanation, error) {
	pod, err := view.Find(f.cluster.Pods, "pod", namespace+"/"+name)
	if err != nil {
		return nil, err
	}
	return &view.Explanation{Pod: pod.Key(), State: pod.State}, nil
}

func (*fixed) Usage(context.Context) (*view.Usage, error) {
	noon := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	batch := usage.Batch{Began: noon.AddDate(0, -1, 0), Through: noon}
	for ago, queue := range map[usage.Day]string{0: "root.a.b", 7: "root.a-b", 8: "root.gone"} {
		row := usage.Row{Key: usage.Key{Queue: queue, User: "ann"}, Used: usage.Seconds{"cpu": 7200}}
		batch.Entries = append(batch.Entries, usage.Entry{Day: usage.DayOf(noon) - ago, Row: row})
	}
	var ledger usage.Ledger
	ledger.Add(batch)
	return view.UsageOf(&ledger), nil
}

// Forecast knows the start of pod-2 alone.
func (*fixed) Forecast(context.Context) view.Forecast {
	return func(pod string) view.Estimate {
		if pod != "default/pod-2" {
			return view.Estimate{Basis: "nothing ends"}
		}
		return view.Estimate{Start: time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC), Basis: "a pod ends", Declared: 1}
	}
}

func (f *fixed) set(first, last int) {
	cpu := resource.Units{"cpu": 1}
	tree := &view.Tree{Capacity: cpu, Used: cpu}
	for _, path := range []string{"root", "root.a", "root.a.b", "root.a-b"} {
		tree.Queues = append(tree.Queues, view.Queue{
			Path: path, State: "active",
			Used: cpu, Terminating: cpu, Waiting: cpu, Demand: cpu, Guarantee: cpu, Share: cpu, Maximum: cpu,
		})
	}
	var pods []*view.Pod
	for i := first; i <= last; i++ {
		pods = append(pods, &view.Pod{
			Namespace: "default", Name: fmt.Sprint("pod-", i), Job: view.JobName{Namespace: "default", Name: "job"},
			Queue: tree.Queues[2+i%2].Path, State: view.Waiting, Reason: "Unschedulable", Request: cpu,
		})
	}
	f.cluster = view.NewCluster(tree, []*view.Node{{Name: "n", Capacity: cpu, Used: cpu, Reserved: cpu}}, pods)
}

func (f *fixed) get(route string) *httptest.ResponseRecorder {
	var history view.History
	if f.cluster != nil {
		history.Record(f.cluster.Tree)
	}
	answer := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(context.Background(), http.MethodGet, Prefix+"/"+route, nil)
	Handler(f, &history).ServeHTTP(answer, request)
	return answer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPagesMissNothingWhileItemsGo(t *testing.T) {
	var f fixed
	var names []string
	for first, after := 10, ""; first == 10 || after != ""; first += 2 {
		var page view.Page[view.Pod]
		f.set(first, 19)
		must(t, json.Unmarshal(f.get("pods?limit=4&after="+after).Body.Bytes(), &page))
		for _, pod := range page.Items {
			names = append(names, pod.Name)
		}
		after = page.Next
	}
	if len(slices.Compact(names)) != 10 || !slices.IsSorted(names) {
		t.Errorf("got %v", names)
	}
}

func TestAnswersAndRefusals(t *testing.T) {
	var f fixed
	if answer := f.get("pods"); answer.Code != http.StatusServiceUnavailable || f.get("about").Code != http.StatusOK {
		t.Errorf("a standby gives %d", answer.Code)
	}
	f.set(1, 5)
	for route, want := range map[string]string{
		"pods?queue=A":                     `200 .*"total":2`,
		"pods?search=POD-3+default":        `200 .*"total":1`,
		"jobs?state=running":               `200 {"items":\[\],"total":0}`,
		"queues":                           `200 .*"root.a".*"root.a.b".*"root.a-b"`,
		"plans":                            `200 .*"id":16.*"id":9`,
		"plans?search=cancelled":           `200 .*"state":"spoiled".*"total":1`,
		"openapi.json":                     `200 .*"#/components/schemas/Holder"`,
		"policy":                           `200 version: 1`,
		"starts":                           `200 .*"name":"job".*"start":"2026-04-01T00:00:00Z","basis":"a pod ends"`,
		"job?name=job":                     `200 .*"waitingPods":5.*"name":"pod-5"`,
		"usage":                            `200 .*"queue":"root.a-b".*"queue":"root.a.b".*"total":{"hours":{"cpu":4}`,
		"usage?by=Users,day&queue=A":       `200 .*"rows":\[{"day":"2026-03-31","user":"ann","hours":{"cpu":2}[^]]*\]`,
		"usage?since=30d&until=2026/3/23":  `200 .*"to":"2026-03-24T00:00:00Z".*"root.gone".*"total":{[^}]*:2}`,
		"usage?since=1w&until=Yesterday":   `200 .*"from":"2026-03-24T00:00:00Z","to":"2026-03-31T00:00:00Z"`,
		"usage?since=7":                    `400 .*since must be a date`,
		"usage?since=1d&until=2d":          `400 .*is after the last`,
		"usage?by=team":                    `400 .*not by .*team`,
		"pods?queue=absent":                `404 .*there is no queue`,
		"pods?limit=1001":                  `422 .*query.limit`,
		"pods?state=odd":                   `422 .*query.state`,
		"pods?serch=x":                     `422 .*unknown query parameter`,
		"pods?after=!":                     `400 .*earlier page`,
		"explain/pod":                      `422 .*query.name`,
		"explain/pod?name=absent":          `404 .*there is no pod`,
		"history?queue=root&resource=gpus": `404 .*there are cpu`,
	} {
		answer := f.get(route)
		if got := fmt.Sprint(answer.Code, " ", answer.Body); !regexp.MustCompile("^" + want).MatchString(got) {
			t.Errorf("%s gives %s", route, got)
		}
	}
}

func TestEveryAnswerFitsTheDescription(t *testing.T) {
	var f fixed
	f.set(1, 2)
	description, err := jsonschema.UnmarshalJSON(f.get("openapi.json").Body)
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("openapi.json", description))
	queries := map[string]string{
		"history": "?queue=root&resource=cpu", "explain/pod": "?name=pod-1", "explain/job": "?name=job",
		"job": "?name=job",
	}
	paths := description.(map[string]any)["paths"].(map[string]any)
	for path := range paths {
		route := strings.TrimPrefix(path, Prefix+"/")
		answer := f.get(route + queries[route])
		if answer.Code != http.StatusOK {
			t.Fatalf("%s gives %s", route, answer.Body)
		}
		if strings.HasPrefix(route, "policy") {
			continue
		}
		const ofAnswer = "/get/responses/200/content/application~1json/schema"
		schema, err := compiler.Compile("openapi.json#/paths/" + strings.ReplaceAll(path, "/", "~1") + ofAnswer)
		must(t, err)
		body, err := jsonschema.UnmarshalJSON(answer.Body)
		must(t, err)
		must(t, schema.Validate(body))
	}
	if len(paths) < 16 {
		t.Errorf("only %d routes are described", len(paths))
	}
}
