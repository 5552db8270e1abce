// Package demo is what the sandbox shows: a policy, and the Jobs of three teams that compete under it.
package demo

import (
	"context"
	_ "embed"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/dev/kubelet"
	allotresource "github.com/allot-scheduler/allot/internal/resource"
)

// Policy has a queue for each team of the demo, and a queue to try things in.
//
//go:embed queues.yaml
var Policy []byte

// SchedulerNames are the names that allot answers to in the sandbox. There is no other scheduler, so allot also takes
// the pods that name none, and the pods that operators make for other schedulers.
var SchedulerNames = []string{
	serve.DefaultSchedulerName, v1.DefaultSchedulerName, "yunikorn", "volcano", "scheduler-plugins",
}

// jobs ask for more than their maximums and the GPUs allow, so there is always a wait to look at.
var jobs = []struct {
	team, name               string
	parallelism, completions int32
	cpu, memory, gpus        string
	runFor                   string
}{
	{"analytics", "nightly-etl", 24, 480, "4", "16Gi", "0", "25s"},
	{"analytics", "reports", 12, 240, "2", "4Gi", "0", "15s"},
	{"research", "train", 4, 40, "4", "32Gi", "4", "45s"},
	{"research", "sweep", 10, 200, "2", "8Gi", "1", "20s"},
	{"ci", "builds", 20, 400, "2", "2Gi", "0", "12s"},
}

// Start submits the Jobs of three teams, each in a namespace that is named like its queue.
func Start(ctx context.Context, client kubernetes.Interface) error {
	for _, j := range jobs {
		namespace := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: j.team}}
		_, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("cannot start the demo: %w", err)
		}
		size := v1.ResourceList{
			v1.ResourceCPU:        resource.MustParse(j.cpu),
			v1.ResourceMemory:     resource.MustParse(j.memory),
			allotresource.GPUName: resource.MustParse(j.gpus),
		}
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: j.name}, Spec: batchv1.JobSpec{
			Parallelism: &j.parallelism, Completions: &j.completions,
			// So that the demo outlasts a policy with preemption.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action: batchv1.PodFailurePolicyActionIgnore,
				OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
					{Type: v1.DisruptionTarget, Status: v1.ConditionTrue},
				},
			}}},
			Template: v1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{kubelet.RunForAnnotation: j.runFor}},
				Spec: v1.PodSpec{
					SchedulerName: serve.DefaultSchedulerName,
					RestartPolicy: v1.RestartPolicyNever,
					Containers: []v1.Container{
						{Name: "main", Image: "virtual", Resources: v1.ResourceRequirements{Limits: size}},
					},
				},
			},
		}}
		if _, err := client.BatchV1().Jobs(j.team).Create(ctx, job, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("cannot start the demo: %w", err)
		}
	}
	return nil
}
