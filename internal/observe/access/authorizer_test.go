package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// reviewer is an API server that lets a caller list pods in the namespaces that its extra field "own" has.
type reviewer struct {
	reviews           atomic.Int64
	isDown, isRevoked atomic.Bool
}

func (s *reviewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review authorizationv1.SubjectAccessReview
	if s.isDown.Load() || json.NewDecoder(r.Body).Decode(&review) != nil {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	s.reviews.Add(1)
	isOwn := slices.Contains(review.Spec.Extra["own"], review.Spec.ResourceAttributes.Namespace)
	review.Status.Allowed = isOwn && !s.isRevoked.Load()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the client then fails
}

func TestScopeIsReviewedOnceForEachCallerUntilItExpires(t *testing.T) {
	var cluster reviewer
	server := httptest.NewServer(&cluster)
	defer server.Close()
	config := &rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	a, err := NewAuthorizer(config, "")
	if err != nil {
		t.Fatal(err)
	}
	clock := testingclock.NewFakeClock(time.Now())
	a.decisions = cache.NewLRUExpireCacheWithClock(maxCachedDecisions, clock)
	ask := func(own ...string) (view.Scope, error) {
		return a.Scope(t.Context(), Caller{Name: "ann", Extra: map[string][]string{"own": own}},
			func() []string { return []string{"a", "b", "c"} }, func() []string { return []string{"a", "idle"} })
	}
	want := func(namespaces string, reviews int64, own ...string) {
		t.Helper()
		cluster.reviews.Store(0)
		scope, err := ask(own...)
		got := fmt.Sprint(scope.Namespaces())
		if got != namespaces || cluster.reviews.Load() != reviews ||
			errors.Is(err, view.ErrForbidden) != (got == "[]") {
			t.Errorf("%v gives %s, %v after %d reviews", own, got, err, cluster.reviews.Load())
		}
	}
	want("[a c]", 4, "a", "c")
	want("[a c]", 0, "a", "c")
	// A caller of the same name may have other rights.
	want("[idle]", 5, "idle")
	want("[]", 5)

	cluster.isRevoked.Store(true)
	clock.Step(cacheTTL + time.Second)
	want("[]", 5, "a", "c")

	cluster.isDown.Store(true)
	if scope, err := ask("b"); view.StatusOf(err) != http.StatusServiceUnavailable || scope.Has("b") {
		t.Errorf("without an API server it gives %v, %v", scope, err)
	}
}
