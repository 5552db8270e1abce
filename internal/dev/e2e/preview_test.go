package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/kube/preview"
)

// readOnly returns a kubeconfig with which any call but a GET fails the test.
func (f *fixture) readOnly() string {
	proxy := newForwarder(f.t, shared.Config)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			f.t.Errorf("a preview has sent %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	f.t.Cleanup(server.Close)
	return f.writeKubeconfig(&rest.Config{Host: server.URL})
}

func (f *fixture) preview(policy string, args ...string) (r preview.Result) {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "proposed.yaml")
	must(f.t, os.WriteFile(path, policyText(policy), 0o600))
	printed := allot(f.t, append([]string{"preview", path, "--output", "json"}, args...)...)
	_, object, _ := strings.Cut(printed, "{") // warnings come before it
	must(f.t, json.Unmarshal([]byte("{"+object), &r))
	return r
}

func TestPreviewNamesThePodsThatAreThenEvicted(t *testing.T) {
	const others = "eviction: {guaranteeDelay: 0s, fairShareDelay: 0s, maximumDelay: 0s}\n"
	for name, proposed := range map[string]string{
		"guarantee": "preemption: {reclaim: guarantee}\n" +
			"queues: {a: {}, b: {guarantee: {cpu: 9}}, c: {guarantee: {cpu: 8}}}",
		"fairShare": "preemption: {reclaim: fairShare}\nqueues: {a: {}, b: {}, c: {}}",
		"maximum":   "preemption: {loweredMaximum: true}\nqueues: {a: {maximum: {cpu: 7}}, b: {}, c: {}}",
	} {
		t.Run(name, func(t *testing.T) {
			h := newFixture(t).record()
			h.writePolicy("queues: {a: {}, b: {}, c: {}}")
			h.schedule()
			// The order in which nodes and pods come cannot be read off the cluster, and must not matter.
			for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(6) {
				h.addNode(fmt.Sprint(i), "4")
				h.runPod(fmt.Sprint("first-", 9-i), "1", inQueue("b"), h.onlyOn(fmt.Sprint(i)))
			}
			h.run("a", 14, "1", inQueue("a"))
			h.run("b", 4, "1", inQueue("b"))
			h.replicate("c", 4, "2", inQueue("c"))
			h.awaitStandings(tally{"c Unschedulable": 4})

			r := h.preview(others+proposed, "--kubeconfig", h.readOnly(), "--server", h.log.await(t, `http=(\S+)`))
			foreseen := map[string]bool{}
			for _, e := range r.Evictions {
				pod := strings.TrimPrefix(e.Pod, h.namespace+"/")
				foreseen[pod] = e.Rule == name && e.Under == preview.UnderProposed
			}
			h.wantVictims(tally{})
			if len(foreseen) < 6 {
				t.Fatalf("the preview proves little: %+v", r)
			}

			h.writePolicy(others + proposed)
			eventually(t, func() string { return unless(h.victims()["a"]+h.victims()["b"] > 0, "nobody is evicted") })
			h.awaitStandings(tally{"c running": len(r.Starts), "terminating": 0})
			h.outlastDelays("b")
			evicted := map[string]bool{}
			versions, _ := h.read()
			for _, pod := range versions {
				if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
					evicted[pod.Name] = true
				}
			}
			if !maps.Equal(foreseen, evicted) {
				t.Errorf("the preview has %v, and these were evicted: %v", foreseen, slices.Sorted(maps.Keys(evicted)))
			}
		})
	}
}

func TestPreviewReadsAClusterOfYuniKorns(t *testing.T) {
	f := newFixture(t)
	configMaps := core().ConfigMaps(f.namespace)
	create(t, configMaps, &v1.ConfigMap{
		ObjectMeta: named("yunikorn-configs"), Data: yuniKornQueues("{name: etl, resources: {max: {vcore: 1}}}"),
	})
	defer func() { must(t, configMaps.Delete(t.Context(), "yunikorn-configs", metav1.DeleteOptions{})) }()
	f.addNode("a", "2")
	theirs := func(p *v1.Pod) {
		p.Spec.SchedulerName = "yunikorn"
		p.Labels["queue"] = "root.etl"
		p.Labels["applicationId"] = "spark"
	}
	f.addPod("runs", "1", theirs, f.onNode("a"))
	for _, name := range []string{"waits-1", "waits-2", "waits-3"} {
		f.addPod(name, "1", theirs)
	}
	r := f.preview("queues: {etl: {maximum: {cpu: 3}}}", "--kubeconfig", f.readOnly())
	etl := r.Queues[1]
	if !strings.HasSuffix(r.Present, "yunikorn-configs") || len(r.Starts) != 1 ||
		etl.UsedChange["cpu"] != 1 || etl.DemandChange["cpu"] != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestPreviewForeseesAReclaimOfDevices(t *testing.T) {
	g := newGPUs(t, "queues: {a: {}, b: {}}")
	g.addGPUNode("n", "rare", "common")
	g.start()
	g.runPod("victim", "1", inQueue("a"), g.asking(oneOfModel("rare")))
	g.runPod("spared", "1", inQueue("a"), g.asking(someGPUs(1)))
	g.addPod("preemptor", "1", inQueue("b"), g.asking(oneOfModel("rare")))
	g.awaitStandings(tally{"running": 2, "Unschedulable": 1})

	proposed := "deviceClasses: {" + g.namespace + ": " + gpuName + "}\n" +
		"queues: {a: {}, b: {guarantee: {nvidia.com/gpu: 1}}}"
	r := g.preview(proposed, "--kubeconfig", g.readOnly(), "--server", g.log.await(t, `http=(\S+)`))
	if len(r.Evictions) != 1 || r.Evictions[0].Pod != g.namespace+"/victim" || len(r.Starts) != 1 {
		t.Errorf("the preview has %+v", r)
	}
}
