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

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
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

func (f *fixed) Explain(_ context.Context, namespace, name string) (*view.Explanation, error) {
	pod, err := view.Find(f.cluster.Pods, "pod", namespace+"/"+name)
	if err != nil {
		return nil, err
	}
	return &view.Explanation{Pod: pod.Key(), State: pod.State}, nil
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
	if len(paths) < 13 {
		t.Errorf("only %d routes are described", len(paths))
	}
}
