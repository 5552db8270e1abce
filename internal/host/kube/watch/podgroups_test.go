package watch

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// upgradedServer has one of Kubernetes's own groups, in one version at a time.
type upgradedServer struct{ version atomic.Value }

func (s *upgradedServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	version, query := s.version.Load().(string), r.URL.Query()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/apis/scheduling.k8s.io":
		_, _ = fmt.Fprintf(w, `{"kind": "APIGroup", "apiVersion": "v1", "versions": [{"version": %q}]}`, version)
	case r.URL.Path != "/apis/scheduling.k8s.io/"+version+"/podgroups":
		w.WriteHeader(http.StatusNotFound)
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case !query.Has("watch"):
		_, _ = fmt.Fprintf(w, `{"kind": "PodGroupList", "apiVersion": "scheduling.k8s.io/%s",
			"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"namespace": "ns", "name": "g"}}]}`, version)
	}
}

func TestNativeGroupsAreFollowedFrom136To137(t *testing.T) {
	upgraded := &upgradedServer{}
	upgraded.version.Store("v1alpha2")
	server := httptest.NewServer(upgraded)
	t.Cleanup(server.Close)
	w, config := NewMemory(func() {}), &rest.Config{Host: server.URL}
	w.log = slog.New(slog.DiscardHandler)
	w.clients.Typed, w.clients.Dynamic = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	w.discoverGroups(t.Context())
	for _, version := range []string{"v1alpha2", "v1beta1"} {
		upgraded.version.Store(version)
		isRead := func(context.Context) (bool, error) {
			group, _ := w.PodGroup("ns", gangspec.GroupName{API: gangspec.Native, Name: "g"})
			return group != nil && group.Resource().Version == version, nil
		}
		err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, isRead)
		if err != nil {
			t.Fatalf("the group is not read in %s: %v", version, err)
		}
	}
}
