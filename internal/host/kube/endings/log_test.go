package endings

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

func TestReportsOfOnePodJoinInAnyOrder(t *testing.T) {
	at := time.Unix(100, 0)
	evicted := view.EndedPod{Name: "p", Outcome: view.Evicted, At: at, Message: "why"}
	gone := view.EndedPod{Name: "p", Outcome: view.Deleted, At: at.Add(time.Minute), User: "ann"}
	exited := view.EndedPod{Name: "p", Outcome: view.Succeeded}
	want := view.EndedPod{Name: "p", Outcome: view.Evicted, At: at, Message: "why", User: "ann"}
	orders := [][]view.EndedPod{{evicted, gone, exited}, {exited, gone, evicted}, {gone, evicted, exited}}
	for _, reports := range orders {
		var log Log
		for _, report := range reports {
			log.Add("uid", report)
		}
		if got := log.NewestFirst(); len(got) != 1 || *got[0] != want {
			t.Errorf("%+v give %d pods, the first being %+v", reports, len(got), got[0])
		}
	}
}

func TestShortJobsPushOutNoEviction(t *testing.T) {
	var log Log
	log.Add("victim", view.EndedPod{Name: "victim", Outcome: view.Deleted, At: time.Unix(1, 0)})
	log.Add("victim", view.EndedPod{Name: "victim", Outcome: view.Evicted})
	for i := range 2 * maxPods {
		name := fmt.Sprint(i)
		log.Add(types.UID(name), view.EndedPod{Name: name, Outcome: view.Succeeded, At: time.Unix(int64(2+i), 0)})
	}
	got := log.NewestFirst()
	if len(got) != maxPods+1 || got[0].Name != fmt.Sprint(2*maxPods-1) || got[maxPods].Name != "victim" {
		t.Errorf("there are %d pods, from %s to %s", len(got), got[0].Name, got[len(got)-1].Name)
	}
}

func TestEventWithoutTheAnnotationStillNamesItsPod(t *testing.T) {
	event := &v1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: "ml"}, InvolvedObject: v1.ObjectReference{Name: "p"}}
	ownJob := view.JobName{Namespace: "ml", Kind: "Pod", Name: "p"}
	if got := OfEvent(event); got.Pod() != "ml/p" || got.Job != ownJob {
		t.Errorf("the pod is %+v", got)
	}
}
