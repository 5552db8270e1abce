package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// stall passes calls on to the API server until pick chooses one.
// That call gets no answer, or only its first byte.
func stall(t *testing.T, halfway bool, pick func(*http.Request) bool) (_ *rest.Config, stalled *atomic.Bool) {
	next := newForwarder(t, account)
	stalled = &atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pick(r) {
			next.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the caller leave
		if halfway {
			_, _ = io.WriteString(w, "{")
			_ = http.NewResponseController(w).Flush()
		}
		stalled.Store(true)
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}, stalled
}

func TestStopDuringAnyCallIsNoFault(t *testing.T) {
	for name, call := range map[string]struct {
		method, path string
		nth          int32
	}{
		"the first policy":        {http.MethodGet, "/configmaps/policy", 1},
		"a right":                 {http.MethodPost, "/selfsubjectaccessreviews", 1},
		"the pods":                {http.MethodGet, "/pods", 1},
		"the standby's question":  {http.MethodGet, "/leases/allot", 2},
		"a renewal":               {http.MethodPut, "/leases/allot", 2},
		"a look for a new policy": {http.MethodGet, "/configmaps/policy", 2},
		"a new policy":            {http.MethodGet, "/configmaps/policy", 4}, // after two looks that agree
	} {
		for _, halfway := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " halfway=", halfway), func(t *testing.T) {
				f := newFixtureWithLease(t)
				f.grantInNamespace(v1.GroupName, "configmaps", "get")
				policies := core().ConfigMaps(f.namespace)
				policy := func(queue string) *v1.ConfigMap {
					data := map[string]string{"queues.yaml": "{version: 1, queues: {" + queue + ": {}}}"}
					return &v1.ConfigMap{ObjectMeta: named("policy"), Data: data}
				}
				create(t, policies, policy("old"))
				var seen atomic.Int32
				cluster, stalled := stall(t, halfway, func(r *http.Request) bool {
					if r.Method != call.method || !strings.HasSuffix(r.URL.Path, call.path) {
						return false
					}
					nth := seen.Add(1)
					if call.path == "/configmaps/policy" && nth == 2 {
						if _, err := policies.Update(t.Context(), policy("new"), metav1.UpdateOptions{}); err != nil {
							t.Error(err)
						}
					}
					return nth == call.nth
				})
				allot := f.serve("--kubeconfig", f.writeKubeconfig(cluster), "--lease", f.namespace+"/allot",
					"--queues-configmap", f.namespace+"/policy")
				eventually(t, func() string {
					return unless(stalled.Load(), "the call is not made:\n%s", &allot.output)
				})
				allot.stop(t)
				allot.wantNoWarning(t)
			})
		}
	}
}
