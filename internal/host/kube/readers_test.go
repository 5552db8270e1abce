package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/observe/dashboard"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// crowded returns a scheduler without a cluster, whose nodes are full and a fifth of whose pods wait, in jobs of 50 and in
// 100 queues. The caller must play its owner.
func crowded(t testing.TB, nodes int) *Scheduler {
	cpus := func(count string) v1.ResourceList {
		return v1.ResourceList{v1.ResourceCPU: resource.MustParse(count), v1.ResourcePods: resource.MustParse("99")}
	}
	snapshot := &Snapshot{At: time.Now(), objects: map[schema.GroupKind]map[string]metav1.Object{nodeKind: {}, podKind: {}}}
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		snapshot.objects[nodeKind][name] = &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{Allocatable: cpus("16")}}
	}
	for i := range 20 * nodes {
		name := fmt.Sprint("pod-", i)
		snapshot.objects[podKind][name] = &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i/50%100), Name: name, Labels: map[string]string{keys.JobLabel: fmt.Sprint("job-", i/50)}},
			Spec:       v1.PodSpec{SchedulerName: keys.Component, Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: cpus("1")}}}},
		}
	}
	f, err := newForecast(t.Context(), snapshot, Trial{SchedulerNames: []string{keys.Component}, Policy: policy.PerNamespace()})
	if err != nil {
		t.Fatal(err)
	}
	f.run(t.Context())
	f.config.Cluster = &rest.Config{}
	f.synced.Store(true)
	return f.Scheduler
}

func TestASurveyTakesManyTurnsAndOutlastsPodsThatGoBetweenThem(t *testing.T) {
	s, surveyed := crowded(t, 200), make(chan *view.Cluster)
	go func() {
		cluster, _ := s.Cluster(t.Context())
		surveyed <- cluster
	}()
	for turns := 0; ; turns++ {
		select {
		case call := <-s.calls:
			call()
			s.watch.drop(s.watch.pod(fmt.Sprint("team-0/pod-", turns)))
			s.readMail(time.Now())
		case cluster := <-surveyed:
			if pods := len(cluster.Pods); turns < 4000/itemsPerTurn+2 || pods < 4000-turns || pods >= 4000 || cluster.Reasons[keys.ReasonNeedsNode] < 800-turns {
				t.Errorf("%d turns have found %d pods, of which %v wait", turns, pods, cluster.Reasons)
			}
			return
		}
	}
}

func TestJournalIsBoundedAndStillSettlesWhatItHasDropped(t *testing.T) {
	j := newJournal(metrics.NewMeter(nil))
	for i := range mostParties {
		j.add(&view.Plan{State: view.UnderWay, Preemptors: []view.Party{{Pod: fmt.Sprint("for-", i)}}, Victims: []view.Party{{Pod: fmt.Sprint(i)}}})
	}
	for i := range mostParties {
		j.settle(fmt.Sprint("for-", i), view.Kept, "")
	}
	j.spare(fmt.Sprint(mostParties - 2))
	dropped, spared, last := j.victims["0"], j.victims[fmt.Sprint(mostParties-2)], j.victims[fmt.Sprint(mostParties-1)]
	if len(j.plans) != mostParties/2 || len(j.victims) > len(j.plans) || len(j.underWay) > 0 || dropped != nil || spared != nil || last.plan.State != view.Kept {
		t.Errorf("there are %d plans, %d under way, with %v, %v and %v", len(j.plans), len(j.underWay), dropped, spared, last)
	}
}

// BenchmarkViews has 5,000 nodes and 100,000 pods. A page is made from the last survey, unless that is stale.
func BenchmarkViews(b *testing.B) {
	s, turns := crowded(b, 5000), make(chan time.Duration, 1)
	turns <- 0
	go func() {
		for call := range s.calls {
			began := time.Now()
			call()
			turns <- max(<-turns, time.Since(began))
		}
	}()
	defer close(s.calls)
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			s.readers.cluster.last.Store(nil)
			if _, err := s.Cluster(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
		longest := <-turns
		turns <- longest
		b.ReportMetric(longest.Seconds()*1000, "longest-turn-ms")
	})
	s.readers.cluster.last.Load().staleAt = time.Now().Add(time.Hour)
	pages := dashboard.Handler(s, &view.History{})
	for _, page := range []string{"", "jobs", "jobs?search=pod-99999", "job?namespace=team-99&name=job-1999", "nodes", "demand"} {
		b.Run("page:"+page, func(b *testing.B) {
			for b.Loop() {
				answer := httptest.NewRecorder()
				if pages.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/"+page, nil)); answer.Code != http.StatusOK {
					b.Fatal(answer.Body)
				}
				b.ReportMetric(float64(answer.Body.Len())/1024, "KiB")
			}
		})
	}
}
