package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// yuniKornQueues returns the data of a ConfigMap with some queues that are open to everyone.
func yuniKornQueues(queues string) map[string]string {
	const policy = "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [%s]}]}]"
	return map[string]string{"queues.yaml": fmt.Sprintf(policy, queues)}
}

func TestYuniKornsConfigMapIsFollowedAndADroppedQueueDrains(t *testing.T) {
	f := newFixture(t)
	configMaps := core().ConfigMaps(f.namespace)
	withQueues := func(queues string) *v1.ConfigMap {
		return &v1.ConfigMap{ObjectMeta: named("yunikorn-configs"), Data: yuniKornQueues(queues)}
	}
	update := func(queues string) {
		_, err := configMaps.Update(t.Context(), withQueues(queues), metav1.UpdateOptions{})
		must(t, err)
	}
	create(t, configMaps, withQueues("{name: a, limits: [{users: ['*'], maxresources: {vcore: 1}}]}"))
	f.addNode("a", "16")
	f.grantInNamespace("", "configmaps", "get")
	allot := f.serve("--queues-configmap", f.namespace+"/absent,"+f.namespace+"/yunikorn-configs",
		"--trust-user-annotation")
	defer allot.stop(t)

	job := withLabel("applicationId", "etl")
	f.addPod("driver", "1", withLabel("queue", "root.a"), job, submittedBy("ann"))
	f.await("driver", "on a")
	f.addPod("executor", "1", job)
	f.await("executor", `^QueueFull: .* user "ann" in queue root.a`)
	f.addPod("bobs", "1", inQueue("a"), submittedBy("bob"))
	f.await("bobs", "on a")

	update("{name: b, resources: {max: {vcore: x}}}")
	allot.await(t, `old policy stays.*yunikorn-configs/queues.yaml:1`)
	update("{name: b}")
	allot.await(t, "the policy has been replaced")
	f.addPod("late", "1", inQueue("a"))
	f.await("late", "^NoQueue")
	f.await("executor", "^QueueFull")
	f.deletePod("driver", 0)
	f.awaitEvent("executor", "Scheduled", "in queue root.a")
}

func TestFairSchedulersFileAndItsSettingsAreFollowed(t *testing.T) {
	f := newFixture(t)
	directory := t.TempDir()
	write := func(name, content string) string {
		must(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
		return filepath.Join(directory, name)
	}
	largestTask := func(cores int) string {
		const property = `<property name="yarn.scheduler.maximum-allocation-vcores" value="%d"/>`
		return write("yarn-site.xml", fmt.Sprintf("<configuration>"+property+"</configuration>", cores))
	}
	policy := write("policy", `<allocations><queue name="root">
		<aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>
		<queue name="team"><aclSubmitApps>system:serviceaccount:`+f.namespace+`:spark</aclSubmitApps>
		<maxAMShare>0.25</maxAMShare>
		<schedulingPolicy>drf</schedulingPolicy></queue></queue>
		<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy></allocations>`)
	f.addNode("a", "4")
	allot := f.serve("--queues", policy, "--settings", largestTask(1))
	defer allot.stop(t)

	for _, name := range []string{"first", "second"} {
		f.addPod(name, "1", inQueue("team"), withLabel("spark-role", "driver"), asAccount("spark"))
	}
	f.addPod("forger", "1", inQueue("team"), submittedBy("system:serviceaccount:"+f.namespace+":spark"))
	f.addPod("large", "2", inQueue("team"), asAccount("spark"))
	f.await("large", "^TooLarge")
	f.awaitCounts(map[string]int{"on": 1, "TooManyDrivers": 1, "NoQueue": 1, "TooLargeForQueue": 1})
	f.await("forger", ":default\" may not submit")
	f.addNode("b", "4")
	largestTask(2)
	f.awaitCounts(map[string]int{"on": 3, "NoQueue": 1})
}

func TestNamespaceAnnotationsLimitItsQueue(t *testing.T) {
	f := newFixture(t)
	annotate := func(quota string) {
		patch := fmt.Sprintf(`{"metadata": {"annotations": {"yunikorn.apache.org/namespace.quota": %s}}}`, quota)
		mergePatch(t, core().Namespaces(), f.namespace, patch)
	}
	annotate(`"{\"cpu\": \"1\"}"`)
	f.addNode("a", "16")
	f.schedule()
	for i := range 4 {
		f.addPod(fmt.Sprint("pod-", i), "1")
	}
	f.awaitCounts(map[string]int{"on": 1, "QueueFull": 3})
	annotate(`"{\"cpu\": \"2\"}"`)
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 2})
	annotate("null")
	f.awaitCounts(map[string]int{"on": 4})
}

func TestPreferredNodeAffinityIsLocality(t *testing.T) {
	f := newFixture(t)
	f.writePolicy("nodes: {nodeDelay: 3s}")
	f.addNode("large", "16")
	f.addNode("wanted", "1")
	f.schedule()
	prefer := f.preferring("wanted")
	f.addPod("first", "1", prefer)
	f.await("first", "on wanted")
	f.addPod("second", "1", prefer)
	f.awaitEvent("second", "FailedScheduling", "nodes that it prefers")
	f.await("second", "on large")
	f.log.wantNoWarning(t)
}
