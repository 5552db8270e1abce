package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// refuseBindings has the API server refuse to bind pods of a name, until the returned function is called.
func (f *fixture) refuseBindings(name string) (allow func()) {
	pod := types.NamespacedName{Namespace: f.namespace, Name: name}
	must(f.t, denyCreation(f.t.Context(), f.namespace, "pods/binding", pod, "not today"))
	must(f.t, awaitAdmissionPolicies(f.t.Context()))
	allow = sync.OnceFunc(func() { must(f.t, deleteAdmissionPolicy(context.Background(), f.namespace)) })
	f.t.Cleanup(allow)
	return allow
}

func TestRefusedBindingIsUndoneShownAndTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "2")
	allow := f.refuseBindings("refused")
	f.schedule()
	f.addPod("refused", "2")
	f.await("refused", "^BindingRefused: .*not today")
	f.awaitEvent("refused", "FailedScheduling", "not today")
	f.addPod("other", "2")
	f.await("other", "on a")
	f.await("refused", "^Unschedulable")
	allow()
	f.deletePod("other", 0)
	f.await("refused", "on a")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// interceptBindings puts a function between allot and the API server.
func (f *fixture) interceptBindings(intercept func(send func() (*http.Response, error)) (*http.Response, error)) {
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if !strings.HasSuffix(request.URL.Path, "/binding") {
				return next.RoundTrip(request)
			}
			return intercept(func() (*http.Response, error) { return next.RoundTrip(request) })
		})
	})
}

func TestBindingWhoseReplyIsLostKeepsItsResources(t *testing.T) {
	f := newFixture(t)
	f.interceptBindings(func(send func() (*http.Response, error)) (*http.Response, error) {
		response, err := send()
		if err == nil {
			err = errors.Join(errors.New("the reply was lost"), response.Body.Close())
		}
		return nil, err
	})
	f.addNode("a", "1")
	f.addPod("first", "1")
	f.addPod("second", "1")
	f.schedule()
	f.awaitEvent("first", "Scheduled", "")
	f.awaitCounts(map[string]int{"on": 1, "Unschedulable": 1})
}

func TestBindingDoesNotCatchANewPodOfTheSameName(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	sent, replaced := make(chan struct{}), make(chan struct{})
	f.interceptBindings(func(send func() (*http.Response, error)) (*http.Response, error) {
		if calls.Add(1) == 1 {
			close(sent)
			<-replaced
			defer calls.Add(100)
		}
		return send()
	})
	f.addNode("a", "1")
	f.schedule()
	f.addPod("pod", "1")
	<-sent
	f.deletePod("pod", 0)
	f.addPod("pod", "8")
	close(replaced)
	eventually(t, func() string { return unless(calls.Load() > 100, "the binding is under way") })
	f.addPod("next", "1")
	f.await("next", "on a")
	f.await("pod", "^Unschedulable")
}

func TestBindingsInFlightAreBounded(t *testing.T) {
	const pods, bound = 100, 64
	f := newFixture(t)
	var inFlight, excess atomic.Int32
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	f.interceptBindings(func(send func() (*http.Response, error)) (*http.Response, error) {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > bound {
			excess.Add(1)
		}
		<-full
		return send()
	})
	f.addNode("a", "1")
	for i := range pods {
		f.addPod(fmt.Sprint("pod-", i), "0")
	}
	f.schedule()
	defer release()
	eventually(t, func() string {
		return unless(inFlight.Load() >= bound, "%d bindings are in flight", inFlight.Load())
	})
	release()
	f.awaitCounts(map[string]int{"on": pods})
	if excess.Load() > 0 {
		t.Errorf("%d bindings were past the bound", excess.Load())
	}
}

func TestSlowBindingsOfOneNamespaceDoNotHoldUpAnother(t *testing.T) {
	f, slow := newFixture(t), newFixture(t)
	answer := make(chan struct{})
	var stuck atomic.Int32
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.Contains(request.URL.Path, slow.namespace) && strings.HasSuffix(request.URL.Path, "/binding") {
				stuck.Add(1)
				<-answer
			}
			return next.RoundTrip(request)
		})
	})
	f.addNode("a", "1")
	for i := range 100 {
		slow.addPod(fmt.Sprint("pod-", i), "0")
	}
	f.schedulerNames = append(f.schedulerNames, slow.namespace)
	f.schedule()
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	eventually(t, func() string { return unless(stuck.Load() >= 64, "%d bindings are stuck", stuck.Load()) })
	f.addPod("quick", "1")
	f.await("quick", "on a")
	release()
	slow.awaitCounts(map[string]int{"on": 100})
}

func TestLossOfTheAPIServerIsLoggedAndEndsReadiness(t *testing.T) {
	f := newFixture(t)
	var cut atomic.Bool
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if cut.Load() {
				return nil, errors.New("cut off")
			}
			return next.RoundTrip(request)
		})
	})
	f.schedule()
	url := f.log.await(t, `(?s)http=(\S+).*msg=scheduling`)
	cut.Store(true)
	f.log.await(t, "does not answer.*cut off")
	lost := status(t, url+"/readyz")
	cut.Store(false)
	f.log.await(t, "answers again")
	if back := status(t, url+"/readyz"); lost != http.StatusServiceUnavailable || back != http.StatusOK {
		t.Errorf("/readyz gave %d and then %d", lost, back)
	}
}
