package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

var pairInZone = inGang("allot.dev/gang-minimum: '2', allot.dev/gang-within: zone")

const twoRequests = "a:AwaitingScaleUp b:AwaitingScaleUp ~:Unschedulable ~:Unschedulable"

func (c *cluster) putLabelled(name string, cpuCount int, key, value string) {
	node := newNode(name, cpuCount)
	node.Labels[key] = value
	c.Cluster.Put(watch.NodeKind, node)
}

func (c *cluster) placeholders() []*v1.Pod {
	return slices.DeleteFunc(c.pods(), func(pod *v1.Pod) bool { return !gangspec.IsPlaceholder(pod) })
}

// wantAsked checks for which of some nodes, each given by its labels, the placeholders ask.
func (c *cluster) wantAsked(want string, nodes ...string) {
	c.t.Helper()
	for _, pod := range c.placeholders() {
		isRefused := func(text string) bool {
			node := &v1.Node{}
			node.Labels, _ = labels.ConvertSelectorToLabelsMap(strings.Replace(text, "zone", v1.LabelTopologyZone, 1))
			matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
			return !matches
		}
		if got := strings.Join(slices.DeleteFunc(slices.Clone(nodes), isRefused), " "); got != want {
			c.t.Errorf("a placeholder asks for %q, not %q", got, want)
		}
	}
}

// selected counts the placeholders that a term selects.
func (c *cluster) selected(term v1.PodAffinityTerm) (count int) {
	selector, _ := metav1.LabelSelectorAsSelector(term.LabelSelector)
	for _, pod := range c.placeholders() {
		if selector.Matches(labels.Set(pod.Labels)) {
			count++
		}
	}
	return count
}

func TestPlaceholdersAskForAGangsNodesInOneZone(t *testing.T) {
	c := newCluster(t)
	c.add("a", 3, pairInZone)
	c.add("b", 3, pairInZone)
	c.want(twoRequests)
	for _, pod := range c.placeholders() {
		terms := pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		cpu := pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
		if len(terms) != 1 || terms[0].TopologyKey != v1.LabelTopologyZone || c.selected(terms[0]) != 2 || cpu != 3 {
			t.Errorf("a placeholder asks for %d CPUs, with %v", cpu, terms)
		}
	}
	if demand := c.View().Demand; len(demand) != 1 || demand[0].Pods != 2 {
		t.Errorf("the demand is shown as %+v", demand)
	}
	before := c.placeholders()[0].Name
	c = c.restart()
	c.want(twoRequests)
	if after := c.placeholders()[0].Name; after != before {
		t.Errorf("a restart has replaced %s by %s", before, after)
	}
	c.putLabelled("x", 3, v1.LabelTopologyZone, "one")
	c.putLabelled("y", 3, v1.LabelTopologyZone, "one")
	c.want("a:bound b:bound")

	c.remove("b")
	c.Cluster.Delete(watch.NodeKind, newNode("x", 0))
	c.Cluster.Delete(watch.NodeKind, newNode("y", 0))
	c.putLabelled(c.get("a").Spec.NodeName, 3, v1.LabelTopologyZone, "one")
	c.add("c", 3, pairInZone)
	c.want("a:bound c:AwaitingScaleUp ~:Unschedulable")
	c.wantAsked("zone=one", "zone=one", "zone=two")
	c.remove("c")
	c.want("a:bound")
}

func TestAGangThatNoAutoscalerCompletesTriesElsewhereAndThenPauses(t *testing.T) {
	c := newCluster(t)
	c.add("a", 5, pairInZone)
	c.add("b", 5, pairInZone)
	c.putLabelled("x", 5, v1.LabelTopologyZone, "one")
	c.want(twoRequests)
	c.wantAsked("zone=one zone=two", "zone=one", "zone=two")
	c.run(model.ScaleUpTimeout)
	c.want(twoRequests)
	c.wantAsked("zone=two", "zone=one", "zone=two")
	c.run(model.ScaleUpTimeout)
	c.want("a:ScaleUpPaused b:ScaleUpPaused")
	c.run(model.FirstScaleUpPause)
	c.want(twoRequests)
	c.run(2 * model.ScaleUpTimeout)
	c.want("a:ScaleUpPaused b:ScaleUpPaused")
	c.putLabelled("y", 5, v1.LabelTopologyZone, "one")
	c.want("a:bound b:bound")
}

func TestPodsAskForThemselvesIfPlaceholdersAreRefused(t *testing.T) {
	c := newCluster(t)
	c.Writer.RefusePlaceholders = errors.New("exceeded quota")
	c.add("a", 3, pairInZone)
	c.add("b", 3, pairInZone)
	c.run(0)
	c.want("a:Unschedulable b:Unschedulable")
	c.wantEvent("a", keys.EventPlaceholdersRefused, "exceeded quota")
}

const closedPool = `pools:
  gold: {selector: {tier: gold}, access: exclusive}
  spot: {selector: {spot: "yes"}}
`

func TestAPlaceholderAsksOnlyForThePoolsThatAPodMayUse(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, closedPool))
	c.putLabelled("gold", 8, "tier", "gold")
	const apart = `{metadata: {labels: {app: web}}, spec: {affinity: {podAntiAffinity: {
		requiredDuringSchedulingIgnoredDuringExecution: [
			{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}}}`
	c.add("a", 5, apart)
	c.add("b", 5, apart)
	c.want(twoRequests)
	c.wantAsked("tier=plain spot=yes", "tier=gold", "tier=gold,spot=yes", "tier=plain", "spot=yes")
	terms := c.placeholders()[0].Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if len(terms) != 2 || terms[0].LabelSelector.MatchLabels["app"] != "web" || c.selected(terms[1]) != 2 {
		t.Errorf("a placeholder keeps apart by %v", terms)
	}

	// A taint tells an autoscaler as much.
	gold := *c.Cluster.Node("gold")
	gold.Spec.Taints = []v1.Taint{{Key: "gold", Effect: v1.TaintEffectNoSchedule}}
	c.Cluster.Put(watch.NodeKind, &gold)
	c.want("a:Unschedulable b:Unschedulable")
}

func TestScaleDownDoesNotMoveAPodTowardAClosedPool(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, closedPool))
	c.add("before", 1)
	c.run(0)
	c.putLabelled("gold", 8, "tier", "gold")
	c.add("barred", 1)
	c.add("elsewhere", 1, "spec: {nodeSelector: {host: 'n'}}")
	c.add("gold", 1, "spec: {nodeSelector: {tier: gold}}")
	c.want("barred:bound before:bound elsewhere:bound gold:bound")
	for _, pod := range c.pods() {
		if isKept := pod.Annotations[keys.SafeToEvictAnnotation] == "false"; isKept != (pod.Name == "barred") {
			t.Errorf("%s has %v", pod.Name, pod.Annotations)
		}
	}
}

func TestANamespaceHasABoundedNumberOfPlaceholders(t *testing.T) {
	c := newClusterUnder(t, readPolicy(t, closedPool))
	for i := range gangspec.MaxPlaceholders + 5 {
		c.add(fmt.Sprint("p", i), 5)
	}
	c.add("other", 5, "metadata: {namespace: other}")
	c.run(0)
	if got := len(c.placeholders()); got != gangspec.MaxPlaceholders+1 {
		t.Errorf("there are %d placeholders", got)
	}
}

// wantMark checks the keys of the annotations and then of the taints of the node n.
func (c *cluster) wantMark(want ...string) {
	c.t.Helper()
	node := c.Cluster.Node("n")
	got := slices.Sorted(maps.Keys(node.Annotations))
	for _, taint := range node.Spec.Taints {
		got = append(got, taint.ToString())
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the node has %q, not %q", got, want)
	}
}

var closedMark = []string{
	keys.ReservedMark, keys.ScaleDownDisabledAnnotation, keys.DoNotDisruptAnnotation,
	keys.ReservedMark + ":PreferNoSchedule",
}

func TestANodeIsMarkedWhilePlaceholdersAreOnIt(t *testing.T) {
	c := newCluster(t)
	own := *c.Cluster.Node("n")
	own.Annotations = map[string]string{keys.DoNotDisruptAnnotation: "true"}
	c.Cluster.Put(watch.NodeKind, &own)
	c.add("driver", 1, driver)
	c.want("driver:bound ~:RoomHeld ~:RoomHeld")
	c.wantMark(closedMark...)

	// The taint is not for allot, which packs.
	c.Cluster.Put(watch.NodeKind, newNode("empty", 4))
	c.add("plain", 1)
	c.run(0)
	if node := c.get("plain").Spec.NodeName; node != "n" {
		t.Errorf("a pod has avoided the marked node for %s", node)
	}
	c = c.restart()
	c.add("w1", 1, worker)
	c.run(0)
	c.wantMark(closedMark...)
	c.add("w2", 1, worker)
	c.want("driver:bound plain:bound w1:bound w2:bound")
	c.wantMark(keys.DoNotDisruptAnnotation)
}

func TestANodeIsMarkedForAPreemptor(t *testing.T) {
	c := behindASlowVictim(t, 4)
	c.run(4 * time.Minute)
	c.wantMark(closedMark...)
	c.remove("slow")
	c.run(0)
	c.wantMark()
}

func TestAReservedNodeIsClosedOnceItsPodsRequestGoesUnanswered(t *testing.T) {
	c := newCluster(t)
	c.add("running", 2)
	c.run(time.Second)
	c.add("large", 4)
	c.run(time.Second)
	c.add("small", 1)
	c.want("large:Unschedulable running:bound small:Unschedulable")
	c.wantMark()
	c.run(model.ScaleUpTimeout)
	c.wantMark(closedMark...)
}

func TestAnotherSchedulersMarkStays(t *testing.T) {
	theirs, _ := translate.SchedulerNames{"other"}.Marked(newNode("n", 4), model.Closed)
	c := newCluster(t)
	c.Cluster.Put(watch.NodeKind, theirs)
	c.run(0)
	c.wantMark(closedMark...)
}

func TestScaleDownIsKeptFromAGangsMinimum(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, pair)
	c.add("b", 1, inGang("allot.dev/gang-minimum: '2', karpenter.sh/do-not-disrupt: 1h"))
	c.add("extra", 1, pair)
	c.add("plain", 1)
	c.want("a:bound b:bound extra:bound plain:bound")
	for name, want := range map[string]string{"a": "true false", "b": "1h false", "extra": " ", "plain": " "} {
		has := c.get(name).Annotations
		if got := has[keys.DoNotDisruptAnnotation] + " " + has[keys.SafeToEvictAnnotation]; got != want {
			t.Errorf("%s has %q, not %q", name, got, want)
		}
	}
}
