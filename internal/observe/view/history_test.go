package view

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

func TestHistoryKeepsAnHourAndStaysBoundedAsQueuesComeAndGo(t *testing.T) {
	var h History
	const samples, perHour = 800, int(HistoryLength / SampleInterval)
	for i := range samples {
		tree := &Tree{At: time.Unix(0, 0).Add(time.Duration(i) * SampleInterval), Capacity: resource.Units{"cpu": 1}}
		tree.Queues = []Queue{{Path: "root", Used: resource.Units{"cpu": float64(i / 3)}}}
		for j := range 20 {
			path := fmt.Sprint("root.user", i, "-", j)
			tree.Queues = append(tree.Queues, Queue{Path: path, Used: resource.Units{"cpu": 1}})
		}
		h.Record(tree)
		if len(h.changes) > maxSeries+len(tree.Queues) {
			t.Fatalf("after %d samples there are %d series", i, len(h.changes))
		}
	}
	root := h.Samples("root", "cpu")
	if len(root) != perHour+1 || len(h.changes[seriesID{"root", "cpu"}]) > perHour/3+2 {
		t.Fatalf("root has %d samples", len(root))
	}
	for i, s := range root {
		if want := (samples - len(root) + i) / 3; int(s.Used) != want || s.Maximum != -1 {
			t.Fatalf("sample %d is %+v, not %d", i, s, want)
		}
	}
	gone := h.Samples(fmt.Sprint("root.user", samples-2, "-0"), "cpu")
	if gone[perHour-1].Used != 1 || gone[perHour].Used != 0 || gone[0].Used != 0 {
		t.Errorf("a queue that has lived for one sample ends with %+v", gone[perHour-1:])
	}
}
