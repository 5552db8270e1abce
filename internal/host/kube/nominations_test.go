package kube

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/policy"
)

// oneNode is a scheduler without a cluster, with a node n of 4 CPUs. The test plays its informers.
type oneNode struct {
	*forecast
	t *testing.T
}

func newOneNode(t *testing.T, nodeStatus string) *oneNode {
	node, snapshot := &unstructured.Unstructured{}, &Snapshot{At: time.Now()}
	text := "{apiVersion: v1, kind: Node, metadata: {name: 'n', labels: {host: 'n'}}, " +
		"status: {allocatable: {cpu: '4', pods: '9'}, " + nodeStatus + "}}"
	if err := yaml.Unmarshal([]byte(text), node); err != nil {
		t.Fatal(err)
	}
	if err := snapshot.Add(node); err != nil {
		t.Fatal(err)
	}
	trial := Trial{SchedulerNames: []string{keys.Component}, Policy: policy.PerNamespace()}
	f, err := newForecast(t.Context(), snapshot, trial)
	if err != nil {
		t.Fatal(err)
	}
	return &oneNode{f, t}
}

// pod is labelled with its name, and is trimmed as by an informer. Each change is a part of its YAML.
func (c *oneNode) pod(name string, cpus int, changes ...string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), Labels: map[string]string{"app": name},
	}}
	base := fmt.Sprintf("spec: {schedulerName: allot, containers: [{resources: {requests: {cpu: %d}}}]}", cpus)
	for _, text := range append([]string{base}, changes...) {
		if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
			c.t.Fatal(err)
		}
	}
	_, _ = trim(pod)
	return pod
}

// wantStarted steps until all is done, and checks whether the pod called "ours" is bound.
func (c *oneNode) wantStarted(want bool, when string) {
	c.t.Helper()
	for more := true; more; {
		more = c.step()
	}
	if got := c.watch.pod("ns/ours").Spec.NodeName != ""; got != want {
		c.t.Fatalf("%s, allot's pod has started: %t", when, got)
	}
}

const (
	ofAnother = "spec: {schedulerName: another}"
	nominated = "status: {nominatedNodeName: 'n'}"
	onTheNode = "spec: {nodeName: 'n'}"
	deleted   = "metadata: {deletionTimestamp: '2025-01-01T00:00:00Z'}"
	elsewhere = "status: {nominatedNodeName: m}"
	withPort  = "spec: {containers: [{ports: [{hostPort: 80}]}]}"
)

func podRule(kind, app string) string {
	term := fmt.Sprintf("{topologyKey: host, labelSelector: {matchLabels: {app: %s}}}", app)
	return fmt.Sprintf("spec: {affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [%s]}}}", kind, term)
}

func TestWhatAnotherSchedulersNominationKeeps(t *testing.T) {
	for name, test := range map[string]struct {
		cpus         int
		theirs, ours string
		starts       bool
	}{
		"its room":                       {cpus: 3},
		"not the rest of the node":       {cpus: 2, starts: true},
		"its room against any priority":  {cpus: 3, ours: "spec: {priority: 1000}"},
		"its ports":                      {theirs: withPort, ours: withPort},
		"its anti-affinity":              {theirs: podRule("podAntiAffinity", "ours")},
		"anti-affinity to it":            {ours: podRule("podAntiAffinity", "theirs")},
		"it satisfies no affinity":       {ours: podRule("podAffinity", "theirs")},
		"nothing if it can never fit":    {cpus: 5, starts: true},
		"nothing if it is gated":         {cpus: 3, theirs: "spec: {schedulingGates: [{name: a}]}", starts: true},
		"nothing if it is being deleted": {cpus: 3, theirs: deleted, starts: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newOneNode(t, "")
			c.watch.put(c.pod("theirs", test.cpus, ofAnother, nominated, test.theirs))
			c.watch.put(c.pod("ours", 2, test.ours))
			c.wantStarted(test.starts, "beside the nomination")
		})
	}
}

func TestANominationEnds(t *testing.T) {
	for name, end := range map[string]func(c *oneNode){
		"when it is cleared":   func(c *oneNode) { c.watch.put(c.pod("theirs", 3, ofAnother)) },
		"when it moves":        func(c *oneNode) { c.watch.put(c.pod("theirs", 3, ofAnother, elsewhere)) },
		"when its pod is gone": func(c *oneNode) { c.watch.drop(c.pod("theirs", 3)) },
		"when its pod is bound, which is then counted once": func(c *oneNode) {
			c.watch.put(c.pod("theirs", 3, ofAnother, nominated, onTheNode))
			c.wantStarted(false, "beside the bound pod")
			c.watch.put(c.pod("theirs", 2, ofAnother, nominated, onTheNode))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newOneNode(t, "")
			c.watch.put(c.pod("theirs", 3, ofAnother, nominated))
			c.watch.put(c.pod("ours", 2))
			c.wantStarted(false, "beside the nomination")
			end(c)
			c.wantStarted(true, "after it")
		})
	}
}

// full has a victim that fills the node, and a pod that waits for it.
func full(t *testing.T) (c *oneNode, victim *v1.Pod) {
	c = newOneNode(t, "")
	victim = c.pod("victim", 4, onTheNode)
	c.watch.put(victim)
	c.watch.put(c.pod("ours", 2))
	c.wantStarted(false, "on a full node")
	return c, victim
}

func TestANominationCountsBeforeItsMailHasCome(t *testing.T) {
	c, victim := full(t)
	if err := c.watch.pods.GetStore().Add(c.pod("theirs", 4, ofAnother, nominated)); err != nil {
		t.Fatal(err)
	}
	c.watch.drop(victim)
	c.wantStarted(false, "once the victim is gone")
}

func TestAVictimsRoomAwaitsTheNomination(t *testing.T) {
	preempt := func(t *testing.T, scheduler string) *oneNode {
		c, victim := full(t)
		condition := "{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler, " +
			"message: '" + scheduler + ": preempting'}"
		c.watch.podChanged("ns/victim", victim, c.pod("victim", 4, onTheNode, "status: {conditions: ["+condition+"]}"))
		c.watch.drop(victim)
		return c
	}
	t.Run("until it comes", func(t *testing.T) {
		c := preempt(t, "another")
		c.wantStarted(false, "before the nomination")
		c.watch.put(c.pod("theirs", 2, ofAnother, nominated))
		c.wantStarted(true, "beside a nomination that leaves room")
	})
	t.Run("not for ever", func(t *testing.T) {
		c := preempt(t, "another")
		c.wantStarted(false, "before the nomination")
		c.time = time.Now().Add(nominationTimeout)
		c.wantStarted(true, "without a nomination")
	})
	t.Run("not if the victim is allot's own", func(t *testing.T) {
		preempt(t, keys.Component).wantStarted(true, "after allot's own eviction")
	})
}
