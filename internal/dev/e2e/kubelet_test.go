package e2e

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

func TestDeploymentRunsIsBudgetedAndIsClearedAway(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.schedule()
	template := f.pod("", "1", withLabel("app", "web"))
	meta := named("web")
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	deployments := shared.Client.AppsV1().Deployments(f.namespace)
	budgets := shared.Client.PolicyV1().PodDisruptionBudgets(f.namespace)
	create(t, deployments, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(3)), Selector: selector, Template: templateOf(template),
	}})
	create(t, budgets, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, MaxUnavailable: new(intstr.FromInt32(1)),
	}})
	eventually(t, func() string {
		budget, err := budgets.Get(t.Context(), meta.Name, metav1.GetOptions{})
		must(t, err)
		return unless(budget.Status.CurrentHealthy == 3 && budget.Status.DisruptionsAllowed == 1,
			"the budget has %+v", budget.Status)
	})
	must(t, deployments.Delete(t.Context(), meta.Name, metav1.DeleteOptions{}))
	f.awaitCounts(map[string]int{})
}

func TestNodeThatAnAutoscalerMakesBecomesReadyAndRunsAStatefulSet(t *testing.T) {
	f := newFixture(t)
	node := cluster.NewNode(f.nodeName("bought"), 0, cpus("4"))
	node.Status.Conditions = nil
	node.Spec.Taints = []v1.Taint{{Key: v1.TaintNodeNotReady, Effect: v1.TaintEffectNoSchedule}}
	create(t, core().Nodes(), node)
	f.schedule()
	create(t, shared.Client.AppsV1().StatefulSets(f.namespace), &appsv1.StatefulSet{
		ObjectMeta: named("db"),
		Spec: appsv1.StatefulSetSpec{
			Selector: selecting("db"), Template: templateOf(f.pod("", "1", withLabel(appLabel, "db"))),
		},
	})
	f.awaitCounts(map[string]int{"on": 1})
	node, err := core().Nodes().Get(t.Context(), node.Name, metav1.GetOptions{})
	must(t, err)
	if c := node.Status.Conditions; len(c) != 1 || c[0].Type != v1.NodeReady || c[0].Status != v1.ConditionTrue {
		t.Errorf("the node has the conditions %v", c)
	}
	_, err = shared.Client.StorageV1().CSINodes().Get(t.Context(), node.Name, metav1.GetOptions{})
	must(t, err)
}
