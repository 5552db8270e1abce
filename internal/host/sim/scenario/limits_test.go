package scenario

import (
	"fmt"
	"strings"
	"testing"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestCountsThatMultiplyAreRefused(t *testing.T) {
	const table = "{csv: t.csv, columns: {resources: {cpu: cpu}}"
	labels := "labels: {" + numbered("l%d: a,", 1000) + "}"
	for _, c := range []struct{ text, want string }{
		{"jobs: [" + table + ", count: 1000}]", "t.csv:1502: the scenario has more than 1500000 tasks"},
		{"jobs: [" + table + ", splitAt: {cpu: 2m}}]", "t.csv:1502: the scenario has more than 1500000 tasks"},
		{"jobs: [" + strings.Repeat(table+", count: 250},", 4) + "]",
			"t.csv:2: the scenario has more than 1500000 tasks"},
		{"jobs: [" + table + ", tasks: [" + strings.Repeat("{count: 0},", 1000) + "]}]",
			"t.csv:1502: the scenario has more than 1500000 tasks"},
		{"jobs: []\nnodes: [" + table + ", count: 200}]", "t.csv:1002: the scenario has more than 200000 nodes"},
		{"jobs: []\nnodes: [{count: 100000, resources: {}, " + labels + "}]",
			"s.yaml:2: the resources, labels and rules come to more than"},
		{"jobs: [" + strings.Repeat(table+", "+labels+"},", 10) + "]",
			"the resources, labels and rules come to more than"},
		{"jobs: [{name: " + strings.Repeat("n", 300) + ", tasks: [{}]}]", "is longer than 253 bytes"},
		{"jobs: [{name: j, namespace: " + strings.Repeat("n", 300) + ", tasks: [{}]}]", "is longer than 253 bytes"},
		{"jobs: [{name: j, tasks: [{service: " + strings.Repeat("s", 300) + "}]}]", "is longer than 253 bytes"},
		{"jobs: [{name: j, queue: " + strings.Repeat("q", 5000) + ", tasks: [{}]}]", "is longer than 4096 bytes"},
		{"jobs: [{name: j, tasks: [{resources: {" + numbered("a.b/r%d: 1,", 300) + "}}]}]",
			"s.yaml:1: the scenario has more than 100 different resources"},
		{"jobs: [{name: j, tasks: [{tolerations: [" + numbered("{key: k%d},", 4000) + "]}]}]",
			"s.yaml:1: this setting has more than 10000 values"},
	} {
		s, report := read(t, c.text, "t.csv", "cpu\n"+strings.Repeat("2\n", 2000))
		if got := fmt.Sprint(report.Err()); s != nil || !strings.Contains(got, c.want) || len(got) > 200 {
			t.Errorf("%.100s\ngot %.300s", c.text, got)
		}
	}
}

func TestAPolicyThatManyEventsNameIsReadOnce(t *testing.T) {
	s, report := read(t, "jobs: []\nevents: ["+numbered("{at: %d, queues: q.yaml},", 200)+"]", "q.yaml", "version: 1")
	if s == nil || s.Events[0].Policy != s.Events[199].Policy {
		t.Errorf("got %v", report.Err())
	}
}
