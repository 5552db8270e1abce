package controlplane

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/statefulset"
)

// maxDaemonBackoff is kube-controller-manager's.
const maxDaemonBackoff = 15 * time.Minute

// workloadControllers returns the controllers that make pods.
func workloadControllers(
	ctx context.Context, client kubernetes.Interface, typed informers.SharedInformerFactory,
) ([]controller, error) {
	core, apps, batch := typed.Core().V1(), typed.Apps().V1(), typed.Batch().V1()
	jobs, jobErr := job.NewController(ctx, client, core.Pods(), batch.Jobs(), nil, nil)
	cronJobs, cronJobErr := cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), client)
	deployments, deploymentErr := deployment.NewDeploymentController(ctx,
		apps.Deployments(), apps.ReplicaSets(), core.Pods(), client)
	daemonSets, daemonSetErr := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(),
		core.Pods(), core.Nodes(), client, flowcontrol.NewBackOff(time.Second, maxDaemonBackoff))
	replicaSets := replicaset.NewReplicaSetController(ctx,
		apps.ReplicaSets(), core.Pods(), client, replicaset.BurstReplicas)
	statefulSets := statefulset.NewStatefulSetController(ctx,
		core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), client)
	all := []controller{jobs, cronJobs, deployments, daemonSets, replicaSets, statefulSets}
	return all, errors.Join(jobErr, cronJobErr, deploymentErr, daemonSetErr)
}
