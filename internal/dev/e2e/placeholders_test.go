package e2e

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

func sparkPod(role string) podChange {
	return func(p *v1.Pod) {
		p.Labels[appLabel], p.Labels["spark-app-selector"], p.Labels["spark-role"] = role, "spark-1", role
		p.Annotations[gangspec.TaskGroupNameKey] = "spark-" + role
		stopsIn("0s")(p)
	}
}

// addDriver adds a driver of 1 CPU that declares executors of 2.
func (f *fixture) addDriver(executors int, changes ...podChange) {
	f.t.Helper()
	groups := fmt.Sprintf(`[{"name":"spark-driver","minMember":1,"minResource":{"cpu":"1"}},`+
		`{"name":"spark-executor","minMember":%d,"minResource":{"cpu":"2"},"labels":{"app":"executor"}}]`, executors)
	f.addPod("driver", "1", append(changes, sparkPod("driver"), withAnnotation(gangspec.TaskGroupsKey, groups))...)
}

// awaitPlaceholders waits until there are so many placeholder pods, all with one reason, and returns them.
func (f *fixture) awaitPlaceholders(count int, reason string) (found []v1.Pod) {
	f.t.Helper()
	eventually(f.t, func() string {
		var standings []string
		found = slices.DeleteFunc(f.listPods(), func(p v1.Pod) bool { return p.Labels[keys.PlaceholderLabel] == "" })
		for _, pod := range found {
			standings = append(standings, f.standing(&pod))
		}
		return unless(slices.Equal(standings, slices.Repeat([]string{reason}, count)),
			"the placeholders are %q, not %d of %q", standings, count, reason)
	})
	return found
}

func restricted(p *v1.Pod) {
	p.Spec.SecurityContext = &v1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
	}
	p.Spec.Containers[0].SecurityContext = &v1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
	}
}

func TestDriverStartsOnlyWithAReservationThatItsExecutorsTake(t *testing.T) {
	h := newFixture(t).record()
	h.grantRole(func(*rbacv1.ClusterRole) {})
	urgent := h.inNewClass(schedulingv1.PriorityClass{Value: 100})
	h.labelNamespace("pod-security.kubernetes.io/enforce", "restricted")
	h.addNode("a", "3")
	h.schedule()
	h.addDriver(3, restricted)
	h.await("driver", "^Unschedulable")
	for _, pod := range h.awaitPlaceholders(3, "Unschedulable") {
		owner := pod.OwnerReferences[0]
		isDrivers := owner.UID == h.getPod("driver").UID && owner.Controller == nil
		if !isDrivers || len(pod.Labels) != 1 || coresOf(&pod) != 2 {
			t.Errorf("a placeholder has the owner %v, the labels %v and the resources %v",
				owner, pod.Labels, pod.Spec.Containers[0].Resources)
		}
	}

	h.addNode("b", "4")
	h.await("driver", "on a")
	nominated := tally{}
	for _, pod := range h.awaitPlaceholders(3, "RoomHeld") {
		nominated[pod.Status.NominatedNodeName]++
	}
	if nominated[h.nodeName("a")] != 1 || nominated[h.nodeName("b")] != 2 {
		t.Errorf("the placeholders are nominated for %v", nominated)
	}
	h.addPod("rival", "1", restricted, urgent)
	h.await("rival", "^Unschedulable")
	h.addPods("executor", 4, "2", sparkPod("executor"), restricted)
	h.awaitStandings(tally{"executor running": 3, "executor Unschedulable": 1, "rival Unschedulable": 1})
	h.awaitPlaceholders(0, "")
	h.log.wantNoWarning(t)
}

func TestGangThatItsQuotaDoesNotAdmitIsNoDemand(t *testing.T) {
	h := newFixture(t).record()
	h.writePolicy("queues: {team: {maximum: {cpu: 5}}}")
	h.addNode("a", "2")
	h.schedule()
	h.runPod("earlier", "1", inQueue("team"))
	h.addDriver(2, inQueue("team"))
	h.await("driver", "^QueueFull")
	h.outlastDelays("team")
	h.awaitPlaceholders(0, "")
	h.deletePod("earlier", 0)
	h.awaitPlaceholders(2, "Unschedulable")
	h.writePolicy("queues: {team: {maximum: {cpu: 4}}}")
	h.awaitPlaceholders(2, "TooLargeForQueue")
	h.wantNeverBound("driver")
}

func TestReservationOutlastsARestartButNotItsDriver(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "7")
	stop := h.schedule()
	h.addDriver(3)
	before := h.awaitPlaceholders(3, "RoomHeld")
	stop()
	h.addPod("rival", "2", h.inNewClass(schedulingv1.PriorityClass{Value: 100}))
	h.addPod("executor", "2", sparkPod("executor"))
	stop = h.schedule()
	h.awaitStandings(tally{"executor running": 1, "rival Unschedulable": 1})
	if after := h.awaitPlaceholders(2, "RoomHeld"); after[0].UID != before[0].UID {
		t.Error("the placeholders have been made anew")
	}

	// A driver that has ended is no garbage, so the collector leaves what it owns.
	stop()
	h.patchPod("driver", `{"status": {"phase": "Failed"}}`, "status")
	h.schedule()
	h.awaitPlaceholders(0, "")
	h.await("rival", "on a")
}

func TestReservationMovesOffANodeThatIsGone(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "1")
	h.addNode("b", "2")
	h.schedule()
	h.addDriver(1)
	h.awaitPlaceholders(1, "RoomHeld")
	must(t, core().Nodes().Delete(t.Context(), h.nodeName("b"), metav1.DeleteOptions{}))
	name := h.awaitPlaceholders(1, "Unschedulable")[0].Name
	h.addNode("c", "2")
	h.await(name, "^RoomHeld: .*"+h.nodeName("c"))
}

func TestUnusedReservationIsGivenUpAfterTheTimeout(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "3")
	h.schedule()
	h.addDriver(1, withAnnotation(gangspec.ParametersKey, "placeholderTimeoutInSeconds=2 gangSchedulingStyle=Hard"))
	h.awaitPlaceholders(1, "RoomHeld")
	h.addPod("rival", "2")
	h.awaitEvent("driver", "HeldRoomGivenUp", "within 2s")
	h.awaitStandings(tally{"driver running": 1, "rival running": 1})
	h.awaitPlaceholders(0, "")
}

func TestDriverGoesAloneAfterASoftTimeout(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "3")
	h.schedule()
	h.addDriver(2, withAnnotation(gangspec.ParametersKey, "placeholderTimeoutInSeconds=2"))
	h.awaitPlaceholders(2, "Unschedulable")
	h.await("driver", "on a")
	h.awaitPlaceholders(0, "")
	h.runPod("rival", "2")
}

func TestGangWithPlaceholdersPreemptsAndIsAVictim(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "5")
	h.schedule()
	h.addDriver(2, inQueue("batch"))
	h.awaitPlaceholders(2, "RoomHeld")
	h.addPod("preemptor", "1", inQueue("prod"), withAnnotation(gangspec.TaskGroupNameKey, "all"),
		withAnnotation(gangspec.TaskGroupsKey, `[{"name": "all", "minMember": 4, "minResource": {"cpu": 1}}]`))
	h.awaitEvent("driver", "Preempted", "for "+h.namespace+"/preemptor:")
	h.await("preemptor", "on a")
	h.awaitPlaceholders(3, "RoomHeld")
}

func TestGangIsScheduledWithoutPlaceholderPods(t *testing.T) {
	for cause, refuse := range map[string]func(*history){
		"cannot create resource": func(h *history) {
			h.grantRole(func(role *rbacv1.ClusterRole) {
				role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool {
					return r.Resources[0] == "pods" && r.Verbs[0] == "create"
				})
			})
		},
		// The placeholders fit this quota, and would leave none of it to an executor.
		"exceeded quota": func(h *history) {
			quotas := core().ResourceQuotas(h.namespace)
			hard := v1.ResourceList{v1.ResourceRequestsCPU: resource.MustParse("5")}
			quota := create(h.t, quotas, &v1.ResourceQuota{
				ObjectMeta: named("tight"), Spec: v1.ResourceQuotaSpec{Hard: hard},
			})
			quota.Status = v1.ResourceQuotaStatus{
				Hard: hard, Used: v1.ResourceList{v1.ResourceRequestsCPU: resource.Quantity{}},
			}
			_, err := quotas.UpdateStatus(h.t.Context(), quota, metav1.UpdateOptions{})
			must(h.t, err)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			h := newFixture(t).record()
			h.addNode("a", "5")
			refuse(h)
			h.schedule()
			h.addDriver(2)
			h.await("driver", "on a")
			h.awaitEvent("driver", "StandInsRefused", cause)
			h.awaitPlaceholders(0, "")
			// The sandbox has no controller that would give the quota back.
			quotas := core().ResourceQuotas(h.namespace)
			must(t, quotas.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
			eventually(t, func() string {
				_, err := h.pods.Create(t.Context(), h.pod("rival", "1"), metav1.CreateOptions{})
				return unless(err == nil, "%v", err)
			})
			h.await("rival", "^Unschedulable")
			h.addPods("executor", 2, "2", sparkPod("executor"))
			h.awaitStandings(tally{"executor running": 2})
		})
	}
}

func TestRayClusterWithALargerHeadAnEmptyGroupAndALateSubmitter(t *testing.T) {
	h := newFixture(t).record()
	ray := func(group string) podChange {
		return func(p *v1.Pod) {
			p.Labels["applicationId"] = "ray"
			p.Labels[appLabel] = group
			p.Annotations[gangspec.TaskGroupNameKey] = group
			p.Annotations[gangspec.TaskGroupsKey] = `[{"minResource":{"cpu":"1"},"name":"headgroup","minMember":1},
				{"minResource":{"cpu":"1"},"name":"workers","minMember":2},
				{"minResource":{"cpu":"64"},"name":"spare","minMember":0},
				{"minResource":{"cpu":"500m"},"name":"submittergroup","minMember":1}]`
		}
	}
	h.addNode("a", "3500m")
	h.schedule()
	h.addPod("head", "1500m", ray("headgroup"), withLabel("ray.io/node-type", "head"))
	h.awaitPlaceholders(3, "Unschedulable")
	h.addPods("worker", 2, "1", ray("workers"))
	h.awaitPlaceholders(1, "Unschedulable")
	h.awaitStandings(tally{"Unschedulable": 4})
	h.addNode("b", "500m")
	h.awaitStandings(tally{"running": 3, "RoomHeld": 1})
	h.addPod("rival", "500m")
	h.await("rival", "^Unschedulable")

	// The placeholder outlasts the pod that has owned it.
	h.deletePod("head", 0)
	h.await("rival", "on ")
	eventually(t, func() string {
		owner := h.awaitPlaceholders(1, "RoomHeld")[0].OwnerReferences[0].Name
		return unless(owner == "worker-0", "the placeholder is owned by %s", owner)
	})
	h.addPod("submitter", "500m", ray("submittergroup"))
	h.awaitStandings(tally{"submittergroup running": 1, "RoomHeld": 0})
}
