package e2e

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/kube/election"
)

func TestStandbyIsReadyWritesNothingAndTakesOverWithTheLatestPolicy(t *testing.T) {
	f := newFixtureWithLease(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 1}}}")
	f.addNode("a", "8")
	leader := f.startReplica(time.Hour, direct)
	leader.await(t, "msg=scheduling")
	var writes atomic.Int32
	standby := f.startReplica(time.Hour, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		isQuestion := request.URL.Query().Has("dryRun") || strings.Contains(request.URL.Path, "accessreviews")
		if request.Method != http.MethodGet && !isQuestion {
			writes.Add(1)
		}
		return next.RoundTrip(request)
	})
	url := standby.await(t, `http=(\S+)`)
	health, readiness := status(t, url+"/healthz"), status(t, url+"/readyz")
	if health != http.StatusOK || readiness != http.StatusOK {
		t.Errorf("on a standby, /healthz gives %d and /readyz %d", health, readiness)
	}
	f.writePolicy("queues: {default: {maximum: {cpu: 2}}}")
	standby.await(t, "the policy has been replaced")
	for i := range 4 {
		f.addPod(fmt.Sprint("pod-", i), "1")
	}
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 2})
	if writes.Load() > 0 {
		t.Errorf("the standby has written %d times", writes.Load())
	}

	leader.cancel()
	must(t, leader.wait())
	f.deletePod("pod-0", 0)
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})
}

// gatedBody holds back what a watch has received, while its gate is locked.
type gatedBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b gatedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return n, err
}

func TestNewLeaderWaitsForItsWatchToShowTheOldOnesBindings(t *testing.T) {
	f := newFixtureWithLease(t)
	f.writePolicy("queues: {default: {}}")
	leader := f.startReplica(time.Hour, direct)
	leader.await(t, "msg=scheduling")
	f.addPod("seen", "1", inQueue("missing"))
	f.addNode("a", "1")
	f.await("seen", "^NoQueue")
	var gate sync.RWMutex
	standby := f.startReplica(time.Hour, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil && strings.HasSuffix(request.URL.Path, "/pods") && request.URL.Query().Has("watch") {
			response.Body = gatedBody{response.Body, &gate}
		}
		return response, err
	})
	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	f.addPod("unseen", "1")
	f.await("unseen", "on a")
	leader.cancel()
	f.writePolicy("queues: {default: {}, missing: {}}")
	standby.await(t, "msg=leading")
	standby.await(t, "the policy has been replaced")
	f.awaitRenewals()
	open()
	f.await("seen", "^(on|Unschedulable)")
	f.awaitCounts(map[string]int{"on": 1, "Unschedulable": 1})
}

func TestStoppingLeaderKeepsTheLeaseWhileABindingMayLand(t *testing.T) {
	for _, answered := range []bool{true, false} {
		t.Run(fmt.Sprint("answered=", answered), func(t *testing.T) {
			f := newFixtureWithLease(t)
			f.addNode("a", "1")
			sent, answer := make(chan struct{}, 1), make(chan struct{})
			intercept := func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
				if isBinding(request) {
					sent <- struct{}{}
					select {
					case <-answer:
					case <-request.Context().Done():
					}
				}
				return next.RoundTrip(request)
			}
			leader := f.startReplica(time.Hour, intercept)
			f.addPod("pod", "1")
			<-sent
			leader.cancel()
			f.awaitRenewals()
			if answered {
				close(answer)
				f.await("pod", "on a")
			}
			must(t, leader.wait())
			if holder := ptr.Deref(f.lease().HolderIdentity, ""); answered != (holder == "") {
				t.Errorf("after the stop, the holder is %q", holder)
			}
		})
	}
}

func TestLeaderThatLosesTheLeaseCutsOffItsWritesAndFails(t *testing.T) {
	losses := map[string]time.Duration{`holder is now "another"`: time.Hour, "could not be renewed": 6 * time.Second}
	for why, duration := range losses {
		t.Run(why, func(t *testing.T) {
			f := newFixtureWithLease(t)
			var unreachable, cutOff atomic.Bool
			var writes atomic.Int32
			intercept := func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
				if isOfLease(request) && unreachable.Load() {
					return nil, errors.New("the network is down")
				} else if isBinding(request) {
					writes.Add(1)
					<-request.Context().Done()
					cutOff.Store(true)
				}
				return next.RoundTrip(request)
			}
			leader := f.startReplica(duration, intercept)
			f.addNode("a", "1")
			f.addPod("pod", "1")
			eventually(t, func() string { return unless(writes.Load() > 0, "no binding is under way") })
			if duration < time.Hour {
				unreachable.Store(true)
			} else {
				leases := shared.Client.CoordinationV1().Leases(f.namespace)
				mergePatch(t, leases, "allot", `{"spec": {"holderIdentity": "another"}}`)
			}
			eventually(t, func() string { return unless(cutOff.Load(), "the binding is still under way") })
			if strings.Contains(leader.String(), "calls unanswered") {
				t.Error("the binding was left open while the scheduler stopped")
			}
			if err := leader.wait(); err == nil || !strings.Contains(err.Error(), why) || writes.Load() != 1 {
				t.Errorf("after %d bindings, the leader ends with %v", writes.Load(), err)
			}
			if told := strings.Count(leader.String(), "the network is down"); unreachable.Load() && told != 1 {
				t.Errorf("the cause is logged %d times", told)
			}
		})
	}
}

func TestLosingTheRaceForTheLeaseIsNoFault(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		t.Run(method, func(t *testing.T) {
			f := newFixtureWithLease(t)
			if method == http.MethodPut {
				last := f.startReplica(time.Hour, direct)
				last.await(t, "msg=leading")
				last.cancel()
				must(t, last.wait())
			}
			var sent atomic.Bool
			outrun := make(chan struct{})
			intercept := func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
				if isOfLease(request) && request.Method == method && !request.URL.Query().Has("dryRun") {
					sent.Store(true)
					select {
					case <-outrun:
					case <-request.Context().Done():
					}
				}
				return next.RoundTrip(request)
			}
			loser := f.startReplica(time.Hour, intercept)
			eventually(t, func() string { return unless(sent.Load(), "nobody asks for the Lease") })
			f.startReplica(time.Hour, direct).await(t, "msg=leading")
			close(outrun)
			f.awaitRenewals()
			loser.wantNoWarning(t)
		})
	}
}

func TestStandbyStoppedAsItTakesTheLeaseReleasesIt(t *testing.T) {
	f := newFixtureWithLease(t)
	var taken atomic.Bool
	standby := f.startReplica(time.Hour, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || !isOfLease(request) || request.Method != http.MethodPost {
			return response, err
		}
		taken.Store(true)
		<-request.Context().Done()
		return nil, errors.Join(request.Context().Err(), response.Body.Close())
	})
	eventually(t, func() string { return unless(taken.Load(), "nobody has taken the Lease") })
	standby.cancel()
	must(t, standby.wait())
	if holder := ptr.Deref(f.lease().HolderIdentity, ""); holder != "" {
		t.Errorf("after the stop, the holder is %q", holder)
	}
}

func TestLeaseThatCannotBeUsedEndsTheStart(t *testing.T) {
	f := newFixtureWithLease(t)
	for lease, want := range map[election.Lease]string{
		{Name: "allot", Duration: time.Minute}:                  "NAMESPACE/NAME",
		{Name: f.namespace + "/allot", Duration: time.Second}:   "from 5s",
		{Name: f.namespace + "/No_Name", Duration: time.Minute}: "RFC 1123",
		{Name: "elsewhere/allot", Duration: time.Minute}:        "cannot use the Lease elsewhere/allot",
	} {
		_, err := election.New(t.Context(), f.config, lease, slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v", lease, err)
		}
	}
}

// failOver ends a leading process, and returns how long its standby takes to bind a pod.
func (f *fixture) failOver(signal os.Signal, args ...string) time.Duration {
	f.addNode("a", "1")
	args = append(args, "--lease", f.namespace+"/allot")
	leader := f.serve(args...)
	leader.await(f.t, "msg=scheduling")
	standby := f.serve(args...)
	defer standby.stop(f.t)
	standby.await(f.t, "standing by")
	f.awaitRenewals()
	began := time.Now()
	must(f.t, leader.Process.Signal(signal))
	if err := leader.Wait(); (err == nil) != (signal == syscall.SIGTERM) {
		f.t.Errorf("the leader ends with %v:\n%s", err, &leader.output)
	}
	f.addPod("pod", "1")
	f.await("pod", "on a")
	return time.Since(began)
}

func TestStandbyTakesOverFromAKilledLeader(t *testing.T) {
	t.Log("with a Lease of 6 s, in", newFixtureWithLease(t).failOver(syscall.SIGKILL, "--lease-duration", "6s"))
}

func BenchmarkFailover(b *testing.B) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		b.Run(signal.String(), func(b *testing.B) {
			b.ReportMetric(newFixtureWithLease(b).failOver(signal).Seconds(), "s/takeover")
			b.ReportMetric(0, "ns/op")
		})
	}
}
