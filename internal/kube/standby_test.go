package kube

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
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
