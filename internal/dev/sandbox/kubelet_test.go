package sandbox

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestDeploymentRunsIsBudgetedAndIsClearedAway(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.schedule()
	template := f.pod("", "1", withLabel("app", "web"))
	meta, selector := metav1.ObjectMeta{Name: "web"}, &metav1.LabelSelector{MatchLabels: template.Labels}
	deployments, budgets := shared.Client.AppsV1().Deployments(f.namespace), shared.Client.PolicyV1().PodDisruptionBudgets(f.namespace)
	_, err := deployments.Create(t.Context(), &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(3)), Selector: selector, Template: v1.PodTemplateSpec{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
	}}, metav1.CreateOptions{})
	must(t, err)
	_, err = budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, MaxUnavailable: new(intstr.FromInt32(1)),
	}}, metav1.CreateOptions{})
	must(t, err)
	eventually(t, func() string {
		budget, err := budgets.Get(t.Context(), meta.Name, metav1.GetOptions{})
		must(t, err)
		return unless(budget.Status.CurrentHealthy == 3 && budget.Status.DisruptionsAllowed == 1, "the budget has %+v", budget.Status)
	})
	must(t, deployments.Delete(t.Context(), meta.Name, metav1.DeleteOptions{}))
	f.awaitCounts(map[string]int{})
}

func TestScriptOfAVirtualPod(t *testing.T) {
	for name, test := range map[string]struct {
		restart  v1.RestartPolicy
		command  string
		runFor   string
		deadline *int64
		want     time.Duration // 0 for ever
	}{
		"default":             {want: defaultRunTime},
		"sleep":               {command: "echo hello; sleep 90", want: 90 * time.Second},
		"sleep with a unit":   {command: "sleep 2m", want: 2 * time.Minute},
		"sleep for ever":      {command: "sleep infinity"},
		"sleep for a day":     {command: "sleep 1d", want: 24 * time.Hour},
		"sleep for ages":      {command: "sleep 99999999999"},
		"annotation":          {command: "sleep 90", runFor: "1h", want: time.Hour},
		"server":              {restart: v1.RestartPolicyAlways, command: "sleep 5"},
		"annotated server":    {restart: v1.RestartPolicyAlways, runFor: "5", want: 5 * time.Second},
		"cut short":           {runFor: "1h", deadline: new(int64(7)), want: 7 * time.Second},
		"within its deadline": {runFor: "3s", deadline: new(int64(7)), want: 3 * time.Second},
	} {
		s, err := readScript(&v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{RunForAnnotation: test.runFor}},
			Spec: v1.PodSpec{
				RestartPolicy: test.restart, ActiveDeadlineSeconds: test.deadline,
				Containers: []v1.Container{{Command: []string{"sh", "-c"}, Args: []string{test.command}}},
			},
		})
		if err != nil || s.ends != (test.want > 0) || s.ends && s.runsFor != test.want {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}
