package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

func TestOtherSchedulersPodsUseResourcesUntilTheyAreGone(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.addPod("foreign", "3", forScheduler("another"), f.onNode("a"), stopsIn("1h"))
	f.addPod("not-ours", "0", forScheduler("another"))
	f.deletePod("foreign", 3600)
	f.schedule()
	f.addPod("ours", "2")
	f.await("ours", "^Unschedulable: .* it needs 2 cpu, but no node has that much free")
	f.deletePod("foreign", 0)
	f.await("ours", "on a")
	f.awaitEvent("ours", "Scheduled", "in queue root."+f.namespace)
	f.await("not-ours", "nothing")
}

func TestNodesChangeUnderAWaitingPod(t *testing.T) {
	f := newFixture(t)
	f.schedule()
	f.addPod("pod", "2", func(p *v1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "ssd"} })
	f.await("pod", "the cluster has none")
	f.addNode("a", "1")
	f.await("pod", "not selected")
	f.patchNode("a", `{"metadata": {"labels": {"disk": "ssd"}}, "spec": {"unschedulable": true}}`)
	f.await("pod", "cordoned")
	f.patchNode("a", `{"spec": {"unschedulable": false, "taints": [{"key": "reserved", "effect": "NoSchedule"}]}}`)
	f.await("pod", "tainted")
	f.patchPod("pod", `{"spec": {"tolerations": [{"operator": "Exists"},
		{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"},
		{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}]}}`)
	f.await("pod", "it needs 2 cpu, but no node has more than 1, so freeing room cannot help")
	f.patchNode("a", `{"status": {"allocatable": {"cpu": "2"}}}`, "status")
	f.await("pod", "on a")
}

func TestOnlyPodsThatQuotaAdmitsTriggerScaleUp(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {team: {maximum: {cpu: 5}}}")
	f.addNode("a", "2")
	f.schedule()
	for i := range 9 {
		f.addPod(fmt.Sprint("pod-", i), "1", inQueue("team"))
	}
	f.awaitCounts(map[string]int{"on": 2, "Unschedulable": 3, "QueueSpokenFor": 4})
	f.writePolicy("queues: {team: {maximum: {cpu: 3}}}")
	f.awaitCounts(map[string]int{"on": 2, "Unschedulable": 1, "QueueSpokenFor": 6})
	f.addNode("b", "16")
	f.awaitCounts(map[string]int{"on": 3, "QueueFull": 6})
}

func TestPodWithoutAQueueStartsOnceTheCauseIsMended(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {team: {}}")
	f.addNode("a", "4")
	f.schedule()
	f.addPod("misspelt", "1", inQueue("taem"))
	f.addPod("early", "1", inQueue("coming"))
	f.await("misspelt", `^NoQueue: .*"root.taem" is not in the policy`)
	f.awaitEvent("misspelt", "FailedScheduling", "root.taem")
	f.patchPod("misspelt", `{"metadata": {"labels": {"allot.dev/queue": "team"}}}`)
	f.await("misspelt", "on a")

	f.writePolicy("queues: {coming: {wieght: 2}}")
	f.log.await(t, `old policy stays.*queues.yaml:2: unknown key`)
	f.addPod("meanwhile", "1", inQueue("team"))
	f.await("meanwhile", "on a")
	f.await("early", "^NoQueue")
	f.writePolicy("queues: {coming: {weight: 2}}")
	f.await("early", "on a")
}

func TestPodsThatCannotBeAcceptedSayWhy(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.schedule()
	f.addPod("large", "1", withMemory("100E"))
	f.await("large", "^NotAccepted: .*large")
	f.awaitEvent("large", "FailedScheduling", "large")
	f.addPod("scratch", "4", func(p *v1.Pod) {
		p.Spec.Volumes = []v1.Volume{
			{Name: "scratch", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}},
		}
	})
	f.await("scratch", "on a")
}

func TestGatedPodIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "2")
	f.schedule()
	f.addPod("gated", "2", gatedBy("gate"))
	f.addPod("later", "2")
	f.await("later", "on a")
	f.await("gated", "^SchedulingGated")
	f.patchPod("gated", `{"spec": {"schedulingGates": null}}`)
	f.await("gated", "^Unschedulable")
}

func TestQueueComesFromLabelsAnnotationsOrOwners(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {a: {maximum: {cpu: 0}}, b: {maximum: {cpu: 0}}}")
	f.schedule()
	f.addPod("allot", "1", inQueue("a"), withLabel("queue", "b"))
	f.addPod("yunikorn", "1", withLabel("queue", "root.a"))
	f.addPod("annotated", "1", func(p *v1.Pod) { p.Annotations["yunikorn.apache.org/queue"] = "root.a" })
	for _, name := range []string{"allot", "yunikorn", "annotated"} {
		f.await(name, "^TooLargeForQueue: .* root.a$")
		f.deletePod(name, 0)
	}

	template := f.pod("", "1", withLabel("app", "web"))
	deployments := shared.Client.AppsV1().Deployments(f.namespace)
	create(t, deployments, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{keys.QueueLabel: "a"}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
			Template: templateOf(template),
		},
	})
	f.awaitCounts(map[string]int{"TooLargeForQueue": 1})
	pod := f.listPods()[0].Name
	f.await(pod, "root.a$")
	mergePatch(t, deployments, "web", `{"metadata": {"labels": {"allot.dev/queue": "b"}}}`)
	f.await(pod, "root.b$")
}

func TestJobsOfAFairQueueAreToldApartByLabelOrOwner(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {order: fair}}")
	f.addNode("a", "6")
	f.addPod("driver", "0")
	driver := f.listPods()[0]
	jobs := []podChange{
		inJob("first"),
		withLabel("applicationId", "second"),
		ownedByPod(&driver),
	}
	for job, change := range jobs {
		for i := range 4 {
			f.addPod(fmt.Sprint("job", job, "-", i), "1", change)
		}
	}
	f.schedule()
	f.awaitCounts(map[string]int{"on": 7, "Unschedulable": 6})
	for job := range jobs {
		f.await(fmt.Sprint("job", job, "-1"), "on a")
	}
}

func TestQuotaSurvivesRelabellingResizingAndRestarts(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {team: {maximum: {cpu: 3}}, other: {}}")
	f.addNode("a", "16")
	stop := f.schedule()
	f.addPod("first", "2", inQueue("team"))
	f.await("first", "on a")
	stop()

	f.addPod("second", "2", inQueue("team"))
	f.schedule()
	f.await("second", "^QueueFull")
	f.patchPod("first", `{"metadata": {"labels": {"allot.dev/queue": "other"}}}`)
	f.addPod("third", "2", inQueue("team"))
	f.await("third", "^QueueFull")
	f.resize("first", "1")
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})
}

func TestAffinityFollowsTheLabelsOfPodsAndNamespaces(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "4")
	f.addPod("partner", "1")
	f.schedule()
	f.await("partner", "on a")
	f.addPod("follower", "1", near(v1.PodAffinityTerm{
		TopologyKey:       v1.LabelHostname,
		LabelSelector:     selecting("cache"),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "x"}},
	}))
	f.await("follower", "ruled out by its pod affinity")
	f.patchPod("partner", `{"metadata": {"labels": {"app": "cache"}}}`)
	mergePatch(t, core().Namespaces(), f.namespace, `{"metadata": {"labels": {"team": "x"}}}`)
	f.await("follower", "on a")
}

func TestPodsKeepTheirQueueWhenTheirOwnerGoes(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {team: {maximum: {cpu: 1}}, default: {}}")
	f.addNode("a", "16")
	stop := f.schedule()
	f.addPod("owner", "0", inQueue("team"))
	owner := f.listPods()[0]
	for _, name := range []string{"first", "second"} {
		f.addPod(name, "1", inJob(name), ownedByPod(&owner))
	}
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})
	for _, name := range []string{"first", "second"} {
		f.patchPod(name, `{"metadata": {"ownerReferences": null}}`)
	}
	f.addPod("marker", "0")
	f.await("marker", "on a")
	f.await("second", "^QueueFull")

	stop()
	f.deletePod("second", 0)
	f.addPod("third", "1", inQueue("team"))
	f.schedule()
	f.await("third", "^QueueFull")
}

func TestScaleUpRequestOutlastsRelabellingAndRestarts(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 1}}}")
	stop := f.schedule()
	f.addPod("older", "1", gatedBy("gate"))
	f.addPod("requester", "1")
	f.await("requester", "^Unschedulable")
	stop()
	f.patchPod("older", `{"spec": {"schedulingGates": null}}`)
	f.patchPod("requester", `{"metadata": {"labels": {"a": "b"}}}`)
	f.schedule()
	f.await("older", "^QueueSpokenFor")
	f.await("requester", "^Unschedulable")
}
