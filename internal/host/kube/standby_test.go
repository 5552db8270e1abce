package kube

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/policy"
)

// informerWith has seen each pod, named as its version, in turn.
func informerWith(t *testing.T, versions ...string) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(nil, &v1.Pod{}, 0, nil)
	for _, version := range versions {
		if err := informer.GetStore().Add(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: version, UID: types.UID(version), ResourceVersion: version}}); err != nil {
			t.Fatal(err)
		}
	}
	return informer
}

func TestStandbyForgetsThePodsThatHaveGone(t *testing.T) {
	w := &watch{mailbox: newMailbox(), pods: informerWith(t, "2")}
	w.mailbox.putPod("1")
	w.mailbox.putPod("2")
	w.pruneMail()
	w.mailbox.putPod("1")
	if got := w.mailbox.take().pods.keys; !slices.Equal(got, []string{"2", "1"}) {
		t.Errorf("the mailbox has %q", got)
	}
}

func TestWatchHasCaughtUpOnceItShowsTheCensussChangesAndDeletions(t *testing.T) {
	present := &census{version: "20", newest: "10", pods: map[types.UID]bool{"9": true, "10": true}}
	for _, c := range []struct {
		seen []string
		want bool
	}{
		{[]string{"9"}, false},
		{[]string{"9", "10"}, true},
		{[]string{"8", "9", "10"}, false},
		{[]string{"9", "10", "21"}, true},
	} {
		if present.isSeenIn(informerWith(t, c.seen...).GetStore()) != c.want {
			t.Errorf("having seen %q, it should be %t", c.seen, c.want)
		}
	}
}

func TestStandbyKeepsNothingOfThePodGroupsThatHaveGone(t *testing.T) {
	s := emptyForecast(t)
	groups := newPodGroups(nil, s.watch, s.log)
	defer groups.changed.ShutDown()
	for i := range 100 {
		groups.groupChanged(gangspec.Volcano, fmt.Sprint("team/group-", i), nil, nil)
	}
	s.watch.pruneMail()
	groups.pruneChanged()
	if keys, _ := s.mailbox.takeGangs(); len(keys) > 0 || groups.changed.Len() > 0 {
		t.Errorf("%d keys of gangs are left, and %d of groups", len(keys), groups.changed.Len())
	}
}

func TestLeaderKeepsNothingOfTheIncompleteGangsThatHaveGone(t *testing.T) {
	f := emptyForecast(t)
	for i := range 100 {
		name := fmt.Sprint("pod-", i)
		pod := &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "team", Name: name, UID: types.UID(name), Annotations: map[string]string{gangspec.MinimumKey: "2"},
			},
			Spec: v1.PodSpec{SchedulerName: keys.Component},
		}
		f.watch.put(pod)
		f.step()
		if !f.incomplete.has[f.pods["team/"+name].gang.key] {
			t.Fatalf("the gang of %s is not known to be incomplete", name)
		}
		f.watch.drop(pod)
		f.step()
	}
	if len(f.incomplete.keys) > 0 {
		t.Errorf("%d keys are left", len(f.incomplete.keys))
	}
}

func emptyForecast(t *testing.T) *forecast {
	f, err := newForecast(t.Context(), &Snapshot{}, Trial{SchedulerNames: []string{keys.Component}, Policy: policy.PerNamespace()})
	if err != nil {
		t.Fatal(err)
	}
	return f
}
