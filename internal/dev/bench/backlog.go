package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// The loads.
const (
	plain       = "plain"
	constrained = "constrained"
)

const (
	zones, queues, podsPerJob = 5, 5, 50
	// The CPUs of a node are enough for maxPerNode pods.
	podsPerNode, maxPerNode = 5, 64
	jobLabel                = "applicationId"
	allotPolicy             = "allot-queues"
	yuniKornPolicy          = "yunikorn-configs"
	podPrefix               = "pod-"
	callsInFlight           = 64
)

// policies has the same queues twice, by the name of their ConfigMap. allot's are in its own format, since YuniKorn's
// would give it YuniKorn's defaults. The last three keys lift limits that allot does not have.
var policies = map[string]map[string]string{
	allotPolicy: {"queues.yaml": "version: 1\nsubmit: everyone\nqueues: {q0: {}, q1: {}, q2: {}, q3: {}, q4: {}}"},
	yuniKornPolicy: {
		"queues.yaml": `partitions: [{name: default, queues: [{name: root, submitacl: "*", ` +
			`queues: [{name: q0}, {name: q1}, {name: q2}, {name: q3}, {name: q4}]}]}]`,
		"kubernetes.qps": "100000", "kubernetes.burst": "100000", "log.level": "WARN",
	},
}

type backlog struct {
	nodes       int
	constrained bool
}

func (b backlog) pods() int { return b.nodes * podsPerNode }

func nodeName(i int) string { return fmt.Sprint("node-", i) }

func size(cpu, memory string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu), v1.ResourceMemory: resource.MustParse(memory)}
}

func (b backlog) create(ctx context.Context, c *cluster.Cluster, schedulerName string) error {
	core := c.Client.CoreV1()
	var nodes []*v1.Node
	for i := range b.nodes {
		nodes = append(nodes, cluster.NewNode(nodeName(i), i%zones, size("16", "64Gi")))
	}
	var creating errgroup.Group
	creating.SetLimit(callsInFlight)
	creating.Go(func() error { return c.AddNodes(ctx, nodes...) })
	for name, data := range policies {
		creating.Go(func() error {
			configMap := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
			_, err := core.ConfigMaps(metav1.NamespaceDefault).Create(ctx, configMap, metav1.CreateOptions{})
			return err
		})
	}
	for i := range b.pods() {
		creating.Go(func() error {
			_, err := core.Pods(metav1.NamespaceDefault).Create(ctx, b.pod(i, schedulerName), metav1.CreateOptions{})
			return err
		})
	}
	return creating.Wait()
}

func (b backlog) pod(i int, schedulerName string) *v1.Pod {
	job := fmt.Sprint("job-", i/podsPerJob)
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprint(podPrefix, i),
			Labels: map[string]string{jobLabel: job, "queue": fmt.Sprint("root.q", i/podsPerJob%queues)},
		},
		Spec: v1.PodSpec{
			SchedulerName: schedulerName,
			Containers: []v1.Container{
				{Name: "main", Image: "virtual", Resources: v1.ResourceRequirements{Requests: size("250m", "256Mi")}},
			},
		},
	}
	if b.constrained {
		ofJob := &metav1.LabelSelector{MatchLabels: map[string]string{jobLabel: job}}
		pod.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
				{TopologyKey: v1.LabelHostname, LabelSelector: ofJob},
			},
		}}
		pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
			{TopologyKey: v1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: ofJob},
		}
	}
	return pod
}

// dealtNode returns a node for a pod by its name alone. Dealing the pods out in turn meets the rules of either load.
func (b backlog) dealtNode(podName string) (string, error) {
	i, err := strconv.Atoi(strings.TrimPrefix(podName, podPrefix))
	return nodeName(i % b.nodes), err
}

// check sees that speed has not been bought with wrong bindings.
func (b backlog) check(pods []v1.Pod) error {
	zoneOf, counts := map[string]int{}, map[string]int{}
	for i := range b.nodes {
		zoneOf[nodeName(i)] = i % zones
	}
	for _, pod := range pods {
		node, job := pod.Spec.NodeName, pod.Labels[jobLabel]
		limits := map[string]int{"on " + node: maxPerNode}
		if b.constrained {
			limits["of "+job+" on "+node] = 1
			limits[fmt.Sprint("of ", job, " in zone ", zoneOf[node])] = podsPerJob / zones
		}
		for where, limit := range limits {
			counts[where]++
			if counts[where] > limit {
				return fmt.Errorf("there are more than %d pods %s", limit, where)
			}
		}
	}
	return nil
}
