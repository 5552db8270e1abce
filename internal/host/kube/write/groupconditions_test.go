package write

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

func TestConditionsOfAGroupOf136(t *testing.T) {
	const started = "{type: PodGroupScheduled, status: 'True', reason: Scheduled}"
	bound, waiting := &v1.Pod{Spec: v1.PodSpec{NodeName: "n"}}, &v1.Pod{}
	waiting.Status.Conditions = []v1.PodCondition{
		{Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: "QueueFull"},
	}
	for _, c := range []struct {
		mode, shown, preemption string
		live                    []*v1.Pod
		want                    string
	}{
		{"Pod", "", "", nil, ""},
		{"Pod", "", "", []*v1.Pod{bound, waiting}, "PodGroupScheduled=False/Unschedulable"},
		{"Pod", "", "", []*v1.Pod{bound, bound, waiting}, "PodGroupScheduled=True/Scheduled"},
		{"Pod", started, "", []*v1.Pod{waiting, waiting}, ""},
		{"Pod", started, "allot: why", []*v1.Pod{bound}, ""},
		{"Pod", started, "allot: why", nil,
			"PodGroupScheduled=True/Scheduled DisruptionTarget=True/PreemptionByScheduler"},
		{"PodGroup", started, "allot: why", []*v1.Pod{bound},
			"PodGroupScheduled=True/Scheduled DisruptionTarget=True/PreemptionByScheduler"},
		{"PodGroup", started + ", {type: DisruptionTarget, status: 'True', message: not by allot}", "",
			[]*v1.Pod{bound, bound}, ""},
	} {
		group := &gangspec.PodGroup{API: gangspec.Native, Unstructured: &unstructured.Unstructured{}}
		text := fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, status: {conditions: [%s]}, "+
			"spec: {schedulingPolicy: {gang: {minCount: 2}}, disruptionMode: %s}}", c.shown, c.mode)
		if err := yaml.Unmarshal([]byte(text), &group.Object); err != nil {
			t.Fatal(err)
		}
		var got []string
		if conditions, hasChanged := conditionsOf(group, c.live, c.preemption); hasChanged {
			for _, condition := range conditions {
				got = append(got, fmt.Sprint(condition.Type, "=", condition.Status, "/", condition.Reason))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s with %d pods gives %q, not %q", text, len(c.live), got, c.want)
		}
	}
}
