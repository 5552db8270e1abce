package bench

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestTheBinderMeetsTheRulesOfEitherLoad(t *testing.T) {
	load := backlog{nodes: 100, constrained: true}
	pods := make([]v1.Pod, load.pods())
	for i := range pods {
		pods[i] = *load.pod(i, binder)
		node, err := load.dealtNode(pods[i].Name)
		if err != nil {
			t.Fatal(err)
		}
		pods[i].Spec.NodeName = node
	}
	if err := load.check(pods); err != nil {
		t.Error(err)
	}
}

func TestCheckRefusesWrongBindings(t *testing.T) {
	for name, c := range map[string]struct {
		nodeOf             func(pod int) int
		plain, constrained bool
	}{
		"dealt out":        {func(pod int) int { return pod % 250 }, true, true},
		"on one node":      {func(int) int { return 0 }, false, false},
		"a job's together": {func(pod int) int { return pod / 5 }, true, false},
		"in one zone":      {func(pod int) int { return pod % 50 * zones }, true, false},
	} {
		var pods []v1.Pod
		for i := range (backlog{nodes: 250}).pods() {
			pods = append(pods, *backlog{}.pod(i, ""))
			pods[i].Spec.NodeName = nodeName(c.nodeOf(i))
		}
		plain, constrained := (backlog{250, false}).check(pods), (backlog{250, true}).check(pods)
		if (plain == nil) != c.plain || (constrained == nil) != c.constrained {
			t.Errorf("%s gives %v, and %v", name, plain, constrained)
		}
	}
}
