package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/dashboard"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// crowded returns a scheduler whose nodes are full and a fifth of whose pods wait, in jobs of 50 and in 100 queues.
// The caller must play its owner.
func crowded(t testing.TB, nodes int) *Offline {
	config := offlineConfig(policy.PerNamespace())
	config.Cluster = &rest.Config{}
	o, err := NewOffline(t.Context(), config, time.Now(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := range nodes {
		o.Cluster.Put(watch.NodeKind, newNode(fmt.Sprint("node-", i), 16))
	}
	for i := range 20 * nodes {
		o.Cluster.Put(watch.PodKind, podOfCrowd(i))
	}
	o.Start()
	for more := true; more; {
		_, more = o.Decide(t.Context())
	}
	o.SyncStatuses(t.Context())
	return o
}

func TestASurveyTakesManyTurnsAndOutlastsPodsThatGoBetweenThem(t *testing.T) {
	o := crowded(t, 200)
	ctx, stop := context.WithCancel(t.Context())
	var surveyed *view.Cluster
	go func() {
		defer stop()
		surveyed, _ = o.scheduler.Cluster(ctx)
	}()
	turns := 0
	for ; ctx.Err() == nil; turns++ {
		o.scheduler.owner.Await(ctx, nil)
		o.Cluster.Delete(watch.PodKind, o.Cluster.Pod(fmt.Sprint("team-0/pod-", turns)))
		o.scheduler.readChanges(o.Now)
	}
	found, waiting := len(surveyed.Pods), surveyed.Reasons[keys.ReasonNeedsNode]
	if turns < 6 || found < 4000-turns || found >= 4000 || waiting < 800-turns {
		t.Errorf("%d turns have found %d pods, of which %v wait", turns, found, surveyed.Reasons)
	}
}

// surveyedOnce answers every page from one survey, as a scheduler does while that is fresh.
type surveyedOnce struct {
	*Scheduler
	cluster *view.Cluster
}

func (s surveyedOnce) Cluster(context.Context) (*view.Cluster, error) { return s.cluster, nil }

// BenchmarkViews has 5,000 nodes and 100,000 pods.
func BenchmarkViews(b *testing.B) {
	o := crowded(b, 5000)
	s := o.scheduler
	pages := dashboard.Handler(surveyedOnce{s, o.View()}, &view.History{})
	go func() {
		for b.Context().Err() == nil {
			s.owner.Await(b.Context(), nil)
		}
	}()
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.survey(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("turn", func(b *testing.B) {
		var longest time.Duration
		timed := func(_ context.Context, read func()) error {
			began := time.Now()
			read()
			longest = max(longest, time.Since(began))
			return nil
		}
		for b.Loop() {
			_, _ = loop.Collect(b.Context(), timed, s.viewer.podViews) // timed cannot fail
		}
		b.ReportMetric(longest.Seconds()*1000, "longest-turn-ms")
	})
	for _, page := range []string{
		"", "jobs", "jobs?search=pod-99999", "job?namespace=team-99&name=job-1999", "nodes", "demand",
	} {
		b.Run("page:"+page, func(b *testing.B) {
			for b.Loop() {
				answer := httptest.NewRecorder()
				pages.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/"+page, nil))
				if answer.Code != http.StatusOK {
					b.Fatal(answer.Body)
				}
				b.ReportMetric(float64(answer.Body.Len())/1024, "KiB")
			}
		})
	}
}

// podOfCrowd returns a one-core pod. Consecutive pods form jobs of 50, which go to 100 namespaces in turn.
func podOfCrowd(i int) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: fmt.Sprint("team-", i/50%100), Name: fmt.Sprint("pod-", i), Generation: 1,
		Labels: map[string]string{keys.JobLabel: fmt.Sprint("job-", i/50)},
	}}
	pod.Spec.SchedulerName = keys.Component
	pod.Spec.Containers = []v1.Container{{Resources: v1.ResourceRequirements{Requests: cpus(1)}}}
	return pod
}
