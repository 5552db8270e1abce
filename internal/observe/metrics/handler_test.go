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
	source, meter := &fixed{tree: view.Tree{Capacity: resource.Units{"cpu": 1}, Queues: []view.Queue{{Path: "root"}}}}, NewMeter(nil)
	for i := range 2 * mostQueues {
		path := fmt.Sprint("root.user", i)
		source.tree.Queues = append(source.tree.Queues, view.Queue{Path: path, Waiting: resource.Units{fmt.Sprint("example.com/r", i): 1}})
		meter.Bound(path, time.Second)
	}
	count := func(metric string) int {
		answer := httptest.NewRecorder()
		Handler(source, meter, false).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		return strings.Count(answer.Body.String(), "\n"+metric+"{")
	}
	if amounts, waits := count("allot_queue_waiting"), count("allot_pod_wait_seconds_count"); amounts != mostQueues || waits != mostWaitQueues+1 {
		t.Errorf("there are %d series of amounts, and %d of waits", amounts, waits)
	}
	source.tree.Queues = source.tree.Queues[:2]
	if last, after := count("allot_pod_wait_seconds_count"), count("allot_pod_wait_seconds_count"); last != mostWaitQueues+1 || after != 2 {
		t.Errorf("once the queues have gone there are %d series of waits, and then %d", last, after)
	}
}
