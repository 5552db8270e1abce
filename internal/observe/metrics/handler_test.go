package metrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

type fixed struct {
	view.Source
	tree view.Tree
}

func (*fixed) About() view.About { return view.About{} }

func (f *fixed) Cluster(context.Context) (*view.Cluster, error) {
	return view.NewCluster(&f.tree, nil, nil), nil
}

func TestLabelsStayBoundedWhateverPodsAndQueuesAreCalled(t *testing.T) {
	source := &fixed{tree: view.Tree{Capacity: resource.Units{"cpu": 1}, Queues: []view.Queue{{Path: "root"}}}}
	meter := NewMeter(nil)
	for i := range 2 * maxQueues {
		path := fmt.Sprint("root.user", i)
		waiting := resource.Units{fmt.Sprint("example.com/r", i): 1}
		source.tree.Queues = append(source.tree.Queues, view.Queue{Path: path, Waiting: waiting})
		meter.Bound(path, time.Second)
	}
	count := func(metric string) int {
		answer := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		Handler(source, meter, false).ServeHTTP(answer, request)
		return strings.Count(answer.Body.String(), "\n"+metric+"{")
	}
	amounts, waits := count("allot_queue_waiting"), count("allot_pod_wait_seconds_count")
	if amounts != maxQueues || waits != maxWaitQueues+1 {
		t.Errorf("there are %d series of amounts, and %d of waits", amounts, waits)
	}
	source.tree.Queues = source.tree.Queues[:2]
	last := count("allot_pod_wait_seconds_count")
	after := count("allot_pod_wait_seconds_count")
	if last != maxWaitQueues+1 || after != 2 {
		t.Errorf("once the queues have gone there are %d series of waits, and then %d", last, after)
	}
}
