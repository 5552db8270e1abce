package kube

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// newRacks returns a cluster whose racks a, b and so on each have one node, with some CPUs.
func newRacks(t *testing.T, cpuCounts ...int) *cluster {
	c := emptyCluster(t, readPolicy(t, "submit: everyone\nnodes: {topology: [rack]}\n"+rivals), time.Unix(1_000_000, 0))
	for i, count := range cpuCounts {
		c.putRack(string(rune('a'+i)), count)
	}
	c.Start()
	return c
}

const rivals = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
placement: [{queue: "{requested}"}, {queue: batch}]
queues: {batch: {}, prod: {guarantee: {cpu: 1}}}`

func (c *cluster) putRack(name string, cpuCount int) {
	node := newNode(name, cpuCount)
	node.Labels["rack"] = name
	c.Cluster.Put(watch.NodeKind, node)
}

func (c *cluster) putGroup(api gangspec.API, metadata, spec string) {
	group := &unstructured.Unstructured{}
	text := "{metadata: {namespace: ns, name: g, " + metadata + "}, spec: {" + spec + "}}"
	if err := yaml.Unmarshal([]byte(text), &group.Object); err != nil {
		c.t.Fatal(err)
	}
	c.Cluster.Put(watch.PodGroupKind(api), group)
}

// addEach adds a pod of one CPU for each of some names.
func (c *cluster) addEach(names string, changes ...string) {
	for name := range strings.FieldsSeq(names) {
		c.add(name, 1, changes...)
	}
}

// wantRacks lets some seconds pass, and checks the rack of each pod in the order of their names. A pod that waits has
// "-", and a pod that is being deleted has "x".
func (c *cluster) wantRacks(want string) {
	c.t.Helper()
	c.run(5 * time.Second)
	got := ""
	for _, pod := range c.pods() {
		switch {
		case gangspec.IsPlaceholder(pod):
		case pod.DeletionTimestamp != nil:
			got += "x"
		case pod.Spec.NodeName == "":
			got += "-"
		default:
			got += pod.Spec.NodeName
		}
	}
	if got != want {
		c.t.Fatalf("the racks are %s, and not %s", got, want)
	}
}

func annotations(text string) string { return "metadata: {annotations: {" + text + "}}" }

func labelled(text string) string { return "metadata: {labels: {" + text + "}}" }

func ownedBy(kind, name string) string {
	version := map[string]string{"Job": "batch/v1", "PyTorchJob": "kubeflow.org/v1"}[kind]
	const text = "metadata: {ownerReferences: [{apiVersion: %q, kind: %s, name: %s, uid: %[3]s, controller: true}]}"
	return fmt.Sprintf(text, version, kind, name)
}

func (c *cluster) putJob(parallelism int32, annotations map[string]string) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "job", UID: "job"}}
	job.Annotations = annotations
	job.Spec.Parallelism = &parallelism
	watch.Trim(job)
	c.Cluster.Put(watch.JobKind, job)
}

const (
	inPairs     = "allot.dev/gang-part-size: '2', allot.dev/gang-part-within: Rack"
	kueuesRack  = "kueue.x-k8s.io/podset-required-topology: rack"
	nativeGroup = "spec: {schedulingGroup: {podGroupName: g}}"
	nativeRack  = "schedulingConstraints: {topology: [{key: rack}]}"
)

func TestAReplacementFillsTheVacancyInItsPartAfterARestart(t *testing.T) {
	c := newRacks(t, 2, 3)
	member := inGang("allot.dev/gang-minimum: '4', " + inPairs)
	c.addEach("p0 p1 p2 p3", member)
	c.wantRacks("aabb")
	// Without the recorded ranks, the oldest two that are left would seem to be a part.
	c.remove("p0")
	c = c.restart()
	c.addEach("p4", member)
	c.wantRacks("abba")
	c.remove("p1")
	c.putRack("a", 1)
	c.addEach("p5", member)
	c.wantRacks("bba-")
	c.wantMessage("p5", "in a part of 2 within one allot.dev/rack")
}

func TestTheMinimumIsTheFirstPartsByIndex(t *testing.T) {
	c := newRacks(t, 2, 1)
	for name, index := range map[string]int{"p0": 3, "p1": 0, "p2": 2, "p3": 1} {
		c.add(name, 1, inGang("allot.dev/gang-minimum: '2', "+inPairs),
			labelled(fmt.Sprintf("apps.kubernetes.io/pod-index: '%d'", index)))
	}
	c.wantRacks("-a-a")
	c.putRack("b", 2)
	c.wantRacks("baba")
}

func TestAPartAboveTheMinimumWaitsForItsPodsAndIsEvictedAlone(t *testing.T) {
	c := newRacks(t, 2, 1, 3)
	member := inGang("allot.dev/gang-minimum: '2', " + inPairs)
	c.addEach("p0 p1", member)
	c.wantRacks("aa")
	c.addEach("p2", member)
	c.run(300 * time.Millisecond)
	c.addEach("p3", member)
	c.wantRacks("aacc")
	c.putRack("b", 0)
	c.putRack("c", 2)
	c.add("rival", 1, labelled("allot.dev/queue: prod"))
	c.wantRacks("aacx-")
}

func TestWrongPartsHoldOnlyWhereTheyAreAllotsOwn(t *testing.T) {
	c := newRacks(t, 4)
	c.add("own", 1, annotations("allot.dev/gang-part-size: two, allot.dev/gang-part-within: rack"))
	c.add("theirs", 1, annotations("kueue.x-k8s.io/podset-slice-size: two"))
	c.run(time.Second)
	c.want("own:InvalidGang theirs:bound")
	c.wantEvent("theirs", keys.EventNoEffect, "Kueue's slices have no effect")
}

func TestAJobWithOnlyATopologyIsAGangOfItsParallelism(t *testing.T) {
	c := newRacks(t, 1, 2, 4)
	c.putJob(3, map[string]string{gangspec.KAIRequiredKey: "rack"})
	c.addEach("p0 p1", ownedBy("Job", "job"))
	c.wantRacks("--")
	c.addEach("p2", ownedBy("Job", "job"))
	c.wantRacks("ccc")
}

func TestAnImpliedMinimumGivesWayIfItsPodsDoNotCome(t *testing.T) {
	c := newRacks(t, 1, 2)
	c.putJob(3, nil)
	c.addEach("p0 p1", ownedBy("Job", "job"), annotations(kueuesRack))
	c.run(gang.ImpliedTimeout)
	c.wantRacks("bb")
}

func TestKueuesPodGroupIsAGangOfThePodsThatAskForATopology(t *testing.T) {
	c := newRacks(t, 1, 2)
	group := []string{
		labelled("kueue.x-k8s.io/pod-group-name: g"), annotations("kueue.x-k8s.io/pod-group-total-count: '3'"),
	}
	c.addEach("p0 p1", group[0], group[1], annotations(kueuesRack))
	c.wantRacks("--")
	c.add("watcher", 0, group[0], group[1], "spec: {nodeSelector: {rack: a}}")
	c.wantRacks("bba")
}

func TestKueuesPodSetsEachHaveADomainUnlessTheyShareAName(t *testing.T) {
	for name, want := range map[string]string{"": "abb", "all": "ccc"} {
		c := newRacks(t, 1, 2, 3)
		terms := annotations(kueuesRack + ", kueue.x-k8s.io/podset-group-name: '" + name + "'")
		c.addEach("m0", ownedBy("PyTorchJob", "t"), terms, labelled("training.kubeflow.org/replica-type: master"))
		c.addEach("w0 w1", ownedBy("PyTorchJob", "t"), terms, labelled("training.kubeflow.org/replica-type: worker"))
		c.wantRacks(want)
	}
}

func TestPodsWithoutAMinimumTakeADomainForAsManyAsTheyCan(t *testing.T) {
	c := newRacks(t, 1, 3)
	c.addEach("w0 w1 w2 w3", ownedBy("PyTorchJob", "t"), annotations(kueuesRack))
	c.wantRacks("bbb-")
}

func TestKueuesTopologyHasNoEffectOnADeploymentsReplicas(t *testing.T) {
	c := newRacks(t, 1, 1)
	c.addEach("p0 p1", ownedBy("ReplicaSet", "web"), annotations(kueuesRack))
	c.wantRacks("ab")
	c.wantEvent("p0", keys.EventNoEffect, "no effect on replicas")
}

func TestVolcanosSubGroupsEachHaveADomain(t *testing.T) {
	c := newRacks(t, 1, 2, 3)
	c.putGroup(gangspec.Volcano, "", "minMember: 1, subGroupPolicy: [{name: s, subGroupSize: 2, minSubGroups: 1, "+
		"matchLabelKeys: [part], networkTopology: {highestTierName: Rack}}]")
	for i, part := range []string{"x", "y", "x", "y"} {
		c.add(fmt.Sprint("p", i), 1, annotations("scheduling.k8s.io/group-name: g"), labelled("part: '"+part+"'"))
	}
	c.wantRacks("bcbc")
}

func TestPlaceholdersAreInTheDomainOfTheirGroup(t *testing.T) {
	c := newRacks(t, 2, 2, 3)
	c.putGroup(gangspec.Volcano, "", "minMember: 1, minResources: {cpu: '3'}, networkTopology: {highestTierAllowed: 1}")
	c.addEach("driver", annotations("scheduling.k8s.io/group-name: g"))
	c.wantRacks("c")
	c.addEach("e0 e1 e2", annotations("scheduling.k8s.io/group-name: g"))
	c.wantRacks("ccc-")
}

func TestExecutorsTakeThePartsOfTheirPlaceholders(t *testing.T) {
	c := newRacks(t, 1, 3, 3)
	c.add("driver", 0, "spec: {nodeSelector: {rack: a}}", labelled("spark-role: driver"),
		inGang(inPairs+", yunikorn.apache.org/task-group-name: driver, yunikorn.apache.org/task-groups: '"+
			`[{"name": "driver", "minMember": 1}, {"name": "worker", "minMember": 4, "minResource": {"cpu": 1}}]'`))
	c.wantRacks("a")
	c.addEach("e0", worker, labelled("spark-role: executor"))
	c.wantRacks("ac")
	c = c.restart()
	c.addEach("e1 e2 e3", worker, labelled("spark-role: executor"))
	c.wantRacks("accbb")
}

func TestANativeMinimumTakesADomainWithRoomForItsOtherPods(t *testing.T) {
	c := newRacks(t, 2, 4)
	c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 2}}, "+nativeRack)
	c.addEach("p0 p1", nativeGroup)
	c.run(300 * time.Millisecond)
	c.addEach("p2 p3 p4", nativeGroup)
	c.wantRacks("bbbb-")
	if next := c.get("p2").Annotations[keys.GangMemberAnnotation]; next != "" {
		t.Errorf("a pod above the minimum names %q", next)
	}
}

func TestReplacementsBringANativeGangBackTogether(t *testing.T) {
	c := newRacks(t, 3)
	c.putJob(3, nil)
	c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 3}}")
	member := []string{nativeGroup, ownedBy("Job", "job")}
	c.addEach("p0 p1 p2", member...)
	c.wantRacks("aaa")
	job := c.Cluster.Job("ns/job").DeepCopy()
	job.Status.Succeeded = 1
	c.Cluster.Put(watch.JobKind, job)
	c.remove("p0")
	c.remove("p1")
	c.addEach("p3", member...)
	c.wantRacks("a-")
	c.wantMessage("p3", "its gang needs 3 pods")
	c.putRack("a", 2)
	c.addEach("p4", member...)
	c.run(2 * gang.DefaultTimeout)
	c.wantRacks("a--")
	c.putRack("a", 3)
	c.wantRacks("aaa")
}

func TestOnlyAMemberThatWasNotPreemptedIsReplacedFirst(t *testing.T) {
	for loss, want := range map[string]string{"failure": "aaa-", "preemption": "aa-aa", "restart": "aa-aa"} {
		t.Run(loss, func(t *testing.T) {
			c := newRacks(t, 3)
			c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 3}}")
			c.addEach("p0 p1 p2", nativeGroup)
			c.wantRacks("aaa")
			if loss != "failure" {
				c.add("rival", 1, labelled("allot.dev/queue: prod"))
				c.wantRacks("aax-")
			}
			c.add("urgent", 1, "spec: {priority: 9, preemptionPolicy: Never}")
			c.remove("p2")
			c.addEach("p3", nativeGroup)
			if loss == "restart" {
				c = c.restart()
				c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 3}}")
			}
			if loss != "failure" {
				c.wantRacks("aa-a-")
				c.putRack("a", 4)
			}
			c.wantRacks(want)
		})
	}
}

func TestABasicGroupLeavesItsPodsAlone(t *testing.T) {
	c := newRacks(t, 1)
	c.addEach("p0 p1", nativeGroup)
	c.wantRacks("--")
	c.putGroup(gangspec.Native, "", "schedulingPolicy: {basic: {}}, disruptionMode: {single: {}}")
	c.want("p0:bound p1:Unschedulable")
	if job := c.scheduler.pods.Get("ns/p0").JobName(); job.Kind != "Pod" {
		t.Errorf("the job is %v", job)
	}
}

func TestABasicGroupsTopologyAndModeCount(t *testing.T) {
	c := newRacks(t, 1, 2)
	c.putJob(3, nil)
	c.putGroup(gangspec.Native, "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: job, uid: job}]",
		"schedulingPolicy: {basic: {}}, disruptionMode: PodGroup, "+nativeRack)
	c.addEach("p0 p1 p2 p3", nativeGroup, ownedBy("Job", "job"))
	c.wantRacks("bb--")
	if job := c.scheduler.pods.Get("ns/p0").JobName(); job.Kind != "Job" {
		t.Errorf("the job is %v", job)
	}
	c.putRack("a", 0)
	c.add("rival", 1, labelled("allot.dev/queue: prod"))
	c.wantRacks("xx---")
}

func TestARunningNativeGangStartsNoPodWithoutItsGroup(t *testing.T) {
	c := newRacks(t, 1, 1)
	c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 1}}, "+nativeRack)
	c.addEach("p0", nativeGroup)
	c.wantRacks("a")
	c = c.restart()
	c.addEach("p1", nativeGroup)
	c.wantRacks("a-")
	c.wantMessage("p1", "to be made")
}

func TestPodsThatWereBoundWithoutRegardToTheirNativeGroupCountInIt(t *testing.T) {
	c := newRacks(t, 2)
	c.putGroup(gangspec.Native, "", "schedulingPolicy: {gang: {minCount: 2}}")
	c.addEach("p0", nativeGroup, "spec: {nodeName: a}", annotations(`allot.dev/bound-job: '{"job": "Pod/p0"}'`))
	c.addEach("p1", nativeGroup)
	c.wantRacks("aa")
}

func TestTermsWithoutEffectMakeNoGangOfAJob(t *testing.T) {
	c := newRacks(t, 1)
	c.putJob(2, map[string]string{gangspec.KAIRequiredKey: "one rack"})
	c.addEach("p0 p1", ownedBy("Job", "job"))
	c.wantRacks("a-")
	c.wantEvent("p0", keys.EventNoEffect, "not the key of a node label")
}
