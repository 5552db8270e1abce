package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

var agreementCases = flag.Int("agreement-cases", 25, "on how many random pods allot and kube-scheduler must agree")

// island is a few random nodes with their pods, volumes and devices, and one random pod that may use only those.
type island struct {
	*fixture
	*rand.Rand
	name  string
	nodes []string
}

const islandLabel = "island"

func (w *island) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *island) someNode() string { return w.nodes[w.IntN(len(w.nodes))] }

// zone is the island's own, since the rules between pods look beyond a node selector.
func (w *island) zone() string { return w.nodeName(fmt.Sprint(w.name, "-", w.IntN(2))) }

func (w *island) addNodes() {
	for i := range 1 + w.IntN(3) {
		name := fmt.Sprint(w.name, "-", i)
		node := cluster.NewNode(w.nodeName(name), 0, cpus(fmt.Sprint(2+w.IntN(3))))
		node.Labels[islandLabel] = w.nodeName(w.name)
		node.Labels[v1.LabelTopologyZone] = w.zone()
		if w.oneIn(3) {
			// The kube-scheduler of 1.34 takes a count of none for a device plugin, unlike later ones.
			if count := w.Int64N(3); count > 0 || otherRelease() != 34 {
				node.Status.Allocatable[gpuName] = *resource.NewQuantity(count, resource.DecimalSI)
			}
		}
		node.Spec.Unschedulable = w.oneIn(12)
		if w.oneIn(8) {
			node.Spec.Taints = []v1.Taint{{Key: "special", Effect: v1.TaintEffectNoSchedule}}
		}
		must(w.t, shared.AddNodes(w.t.Context(), node))
		w.nodes = append(w.nodes, name)
		if w.oneIn(2) {
			w.limitAttachments(name, w.Int32N(2))
		}
		if !w.oneIn(3) {
			w.addDevices(name, 1+w.IntN(2))
		}
	}
}

// addBoundClaim returns the name of a claim whose volume has a node or a zone, or neither.
func (w *island) addBoundClaim(name string) string {
	name = w.name + "-" + name
	spec := w.claimSpec("none")
	node := []string{"", w.someNode()}[w.IntN(2)]
	spec.VolumeName = w.nodeName(name)
	if w.oneIn(2) {
		spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteOncePod}
	}
	w.addVolume(name, "none", node, func(pv *v1.PersistentVolume) {
		pv.Spec.AccessModes = spec.AccessModes
		if w.oneIn(3) {
			pv.Labels = map[string]string{v1.LabelTopologyZone: w.zone()}
		}
	})
	w.addVolumeClaim(name, spec)
	return name
}

func (w *island) addOpenClaim() string {
	name := w.name + "-open"
	spec := w.claimSpec(w.name)
	if w.oneIn(2) {
		zones := []v1.TopologySelectorLabelRequirement{{Key: v1.LabelTopologyZone, Values: []string{w.zone()}}}
		w.addStorageClass(w.name, w.driver(), v1.TopologySelectorTerm{MatchLabelExpressions: zones})
	} else {
		w.addStorageClass(w.name, noProvisioner)
		w.addVolume(name, w.name, w.someNode(), func(pv *v1.PersistentVolume) {
			pv.Spec.Capacity = gibibytes(1 + w.IntN(3))
		})
		spec.Resources.Requests = gibibytes(2)
	}
	w.addVolumeClaim(name, spec)
	return name
}

// shape gives any pod of the island its labels and requests.
func (w *island) shape(p *v1.Pod) {
	p.Labels["app"] = fmt.Sprint(w.name, "-", w.IntN(2))
	if w.oneIn(4) {
		p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	for i := range w.IntN(3) {
		c := v1.Container{Name: fmt.Sprint("init-", i), Image: "virtual"}
		c.Resources.Requests = cpus(fmt.Sprint(500*(1+w.IntN(3)), "m"))
		if w.oneIn(2) {
			c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		}
		p.Spec.InitContainers = append(p.Spec.InitContainers, c)
	}
	if w.oneIn(4) {
		p.Spec.RuntimeClassName = &w.namespace
	}
	if w.oneIn(6) {
		awayFrom(w.term())(p)
	}
}

func (w *island) term() v1.PodAffinityTerm {
	return v1.PodAffinityTerm{
		LabelSelector: selecting(fmt.Sprint(w.name, "-", w.IntN(2))),
		TopologyKey:   []string{v1.LabelHostname, v1.LabelTopologyZone}[w.IntN(2)],
	}
}

func (w *island) populate() {
	w.addNodes()
	inUse := w.addBoundClaim("used")
	for i := range w.IntN(3) {
		w.addPod(fmt.Sprint("bound-", w.name, "-", i), "500m", w.shape, func(p *v1.Pod) {
			p.Spec.NodeName = w.nodeName(w.someNode())
			p.Spec.SchedulerName = "another"
			if i == 0 {
				mounting(inUse)(p)
			}
		})
	}
	w.addPod(w.name, "500m", w.shape, func(p *v1.Pod) {
		p.Spec.NodeSelector = map[string]string{islandLabel: w.nodeName(w.name)}
		if w.oneIn(2) {
			p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
		}
		term := w.term()
		if w.oneIn(8) {
			near(w.term())(p)
		} else if w.oneIn(4) {
			spreadOver(term.TopologyKey, term.LabelSelector)(p)
		}
		switch w.IntN(8) {
		case 0, 1:
			mounting(w.addOpenClaim())(p)
		case 2:
			mounting(w.addBoundClaim("own"))(p)
		case 3:
			mounting([]string{inUse, inUse, "missing"}[w.IntN(3)])(p)
		}
		if w.oneIn(3) {
			claiming(w.addDeviceClaim(w.name, 1+w.IntN(2)).Name)(p)
		} else if w.oneIn(2) {
			w.requestExtended(p)
		}
	})
}

// requestExtended asks for what a class serves, and some nodes' device plugins too. Init containers may reuse devices.
func (w *island) requestExtended(p *v1.Pod) {
	name := []string{gpuName, gpuName, resourcev1.ResourceDeviceClassPrefix + w.namespace}[w.IntN(3)]
	request(&p.Spec.Containers[0], name, 1+w.IntN(2)*w.IntN(2))
	for i := range p.Spec.InitContainers {
		if w.oneIn(2) {
			request(&p.Spec.InitContainers[i], name, 1+w.IntN(2))
		}
	}
}

// judgeIslands makes the same islands each time. It returns "" for each pod that is placed, or else the reason.
func judgeIslands(t *testing.T, startScheduler func(*fixture)) map[string]string {
	part := &scope{TB: t}
	defer part.close()
	f := newFixture(part)
	f.addDeviceClass()
	f.servePlainRequests()
	f.addRuntimeClass("500m")
	for seed := range *agreementCases {
		(&island{fixture: f, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), name: fmt.Sprint("i", seed)}).populate()
	}
	listClaims := func() []v1.PersistentVolumeClaim {
		claims, err := core().PersistentVolumeClaims(f.namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		return claims.Items
	}
	eventually(t, func() string {
		for _, claim := range listClaims() {
			if claim.Spec.VolumeName != "" && claim.Status.Phase != v1.ClaimBound {
				return claim.Name + " is not bound"
			}
		}
		return ""
	})
	startScheduler(f)
	verdicts := map[string]string{}
	eventually(t, func() string {
		for _, pod := range f.listPods() {
			if state := f.state(&pod); strings.HasPrefix(state, "on ") && !strings.HasPrefix(pod.Name, "bound-") {
				verdicts[pod.Name] = ""
			} else if strings.HasPrefix(state, "Unschedulable") || strings.HasPrefix(state, "ClaimsNotReady") {
				verdicts[pod.Name] = state
			}
		}
		for _, claim := range listClaims() {
			if claim.Annotations[volume.AnnSelectedNode] != "" { // and nothing here provisions it
				verdicts[strings.TrimSuffix(claim.Name, "-open")] = ""
			}
		}
		return unless(len(verdicts) == *agreementCases, "only %d pods have been judged", len(verdicts))
	})
	return verdicts
}

func TestAgreesWithKubeSchedulerOnWhatCanBeScheduled(t *testing.T) {
	theirs := judgeIslands(t, (*fixture).startKubeScheduler)
	ours := judgeIslands(t, func(f *fixture) { f.schedule() })
	placed := 0
	for name, their := range theirs {
		if our := ours[name]; (our == "") != (their == "") {
			t.Errorf("of %s, allot says %q and kube-scheduler %q", name, our, their)
		} else if our == "" {
			placed++
		}
	}
	t.Logf("both place %d pods of %d", placed, len(theirs))
	if placed < len(theirs)/5 || placed > len(theirs)*4/5 {
		t.Error("the cases prove little")
	}
}

func (f *fixture) addRuntimeClass(overhead string) {
	createTemporary(f, shared.Client.NodeV1().RuntimeClasses(), &nodev1.RuntimeClass{
		ObjectMeta: named(f.namespace), Handler: "virtual", Overhead: &nodev1.Overhead{PodFixed: cpus(overhead)},
	})
}
