package gangspec

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func listOf(text string) v1.ResourceList {
	list := v1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(pair, "=")
		list[v1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func requesting(text string) *v1.Pod {
	return &v1.Pod{Spec: v1.PodSpec{
		NodeSelector: map[string]string{"pool": "drivers"},
		Containers:   []v1.Container{{Resources: v1.ResourceRequirements{Requests: listOf(text)}}},
	}}
}

func TestRemainderIsSplitIntoPiecesLikeTheMembers(t *testing.T) {
	for _, c := range []struct{ total, member, want string }{
		{"cpu=2", "cpu=3", "0"},
		{"cpu=8", "cpu=2 memory=1Gi", "3 [cpu:2000] map[pool:drivers] 0"},
		{"cpu=5 memory=9Gi", "cpu=1 memory=1Gi", "8 [cpu:500 memory:1073741824] map[pool:drivers] 0"},
		{"cpu=4010m", "cpu=10m", "4 [cpu:1000] map[pool:drivers] 0"},
		{"cpu=9 nvidia.com/gpu=2", "cpu=1", "2 [cpu:4000 nvidia.com/gpu:1] map[] 1"},
		{"cpu=100001", "cpu=1", "1000 [cpu:100000] map[pool:drivers] 0"},
	} {
		role := (&Declaration{Total: listOf(c.total)}).Remainder([]*v1.Pod{requesting(c.member)})
		got := fmt.Sprint(role.Minimum)
		if s := role.Shape; s != nil {
			got = fmt.Sprintf("%s %s %v %d", got, sizes(s.Requests), s.NodeSelector, len(s.Tolerations))
		}
		if got != c.want {
			t.Errorf("%s less %s gives %s, not %s", c.total, c.member, got, c.want)
		}
	}
}

func TestPiecesAndPodsTogetherStayWithinTheTotal(t *testing.T) {
	d, pods := &Declaration{Total: listOf("cpu=7")}, []*v1.Pod{requesting("cpu=1")}
	piece := d.Remainder(pods).Shape
	for _, want := range []int{6, 4, 3, 1, 0, 0} {
		if got := d.PiecesBeside(pods, piece); got != want {
			t.Errorf("beside %d pods there are %d pieces, not %d", len(pods), got, want)
		}
		pods = append(pods, requesting("cpu=1500m"))
	}
}

func TestPlaceholdersKeepApartAsTheirMembersWouldWithoutTheirLabels(t *testing.T) {
	term := func(role string) v1.PodAffinityTerm {
		return v1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"role": role}}}
	}
	terms := []v1.PodAffinityTerm{term("worker"), term("database")}
	apart := &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	role := Role{"worker", 2, &Shape{Labels: map[string]string{"role": "worker"}, Affinity: apart}}
	pod := role.Placeholder("team/a", &v1.Pod{})
	aimed := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if len(pod.Labels) != 1 || fmt.Sprint(aimed[0].LabelSelector.MatchLabels) != fmt.Sprint(pod.Labels) ||
		aimed[1].LabelSelector.MatchLabels["role"] != "database" {
		t.Errorf("it has the labels %v and the terms %v", pod.Labels, aimed)
	}
	if terms[0].LabelSelector.MatchLabels["role"] != "worker" {
		t.Error("the declaration has been changed")
	}
	again, other := role.Placeholder("team/a", &v1.Pod{}), role.Placeholder("team/b", &v1.Pod{})
	if again.Name != pod.Name || other.Name == pod.Name {
		t.Errorf("the names are %s, again %s, and for another gang %s", pod.Name, again.Name, other.Name)
	}
}
