package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/dev/kubelet"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	gangSize     = 3
	executors    = 2
	driverGroups = `[{"name": "driver", "minMember": 1, "minResource": {"cpu": "1"}},
		{"name": "executor", "minMember": 2, "minResource": {"cpu": "1"}}]`
)

func executorsOf(pod *v1.Pod) int64 {
	if strings.HasPrefix(pod.Name, "driver") {
		return executors
	}
	return 0
}

// act does one thing that a user, an operator or bad luck might. Names come from a small set, and so are used again.
func (r *faultRun) act() {
	// The preemptors have few names, so that they come and go, and take the same resources back again and again.
	queue, name := "org.prod", fmt.Sprint("p", r.IntN(4))
	if r.IntN(3) > 0 {
		queue, name = []string{"org.batch", "org.batch", "other"}[r.IntN(3)], fmt.Sprint(r.IntN(30))
	}
	switch roll := r.IntN(100); {
	case roll < 55:
		r.replace("pod"+name, queue, 1, fmt.Sprint(1+r.IntN(2)), func(p *v1.Pod) {
			if r.IntN(3) == 0 {
				p.Annotations[kubelet.RunForAnnotation] = "2s"
			} else if r.IntN(12) == 0 {
				p.Annotations[kubelet.StopsInAnnotation] = "never"
			}
		})
	case roll < 72:
		name := fmt.Sprint("gang", r.IntN(4))
		r.replace(name, queue, gangSize, "1", inJob(name), withLabel("allot.dev/gang-minimum", fmt.Sprint(gangSize)))
	case roll < 77:
		r.replace(fmt.Sprint("driver", r.IntN(2)), queue, 1, "1", withLabel("spark-role", "driver"), func(p *v1.Pod) {
			p.Annotations["yunikorn.apache.org/task-group-name"] = "driver"
			p.Annotations["yunikorn.apache.org/task-groups"] = driverGroups
			p.Annotations["yunikorn.apache.org/schedulingPolicyParameters"] = "placeholderTimeoutInSeconds=3"
		})
	case roll < 91:
		if pods := r.ownPods(); len(pods) > 0 {
			r.desert(&pods[r.IntN(len(pods))], metav1.DeleteOptions{})
		}
		r.mendGangs()
	case roll < 93:
		r.done["node"]++
		r.loseNode(fmt.Sprint(r.IntN(faultNodes)))
	case roll < 97:
		r.done["policy"]++
		r.writePolicy(faultPolicy(1 + r.IntN(9)))
	case roll < 98:
		r.done["kill"]++
		r.kill(r.IntN(2))
	case roll < 99:
		r.proxy.setAmbush(func(request *http.Request) bool {
			return isBinding(request) && strings.Contains(request.URL.Path, "/gang")
		}, func() { r.kill(-1) })
	default:
		r.proxy.setAmbush(func(request *http.Request) bool {
			return request.Method == http.MethodDelete && !strings.Contains(request.URL.Path, "stand-in")
		}, func() { r.kill(-1) })
	}
}

func (r *faultRun) ownPods() []v1.Pod {
	return slices.DeleteFunc(r.listPods(), func(pod v1.Pod) bool { return gangspec.IsPlaceholder(&pod) })
}

// replace makes the pods NAME-0 and so on, in place of any that have those names.
func (r *faultRun) replace(name, queue string, count int, cpu string, changes ...podChange) {
	for _, pod := range r.ownPods() {
		if strings.HasPrefix(pod.Name, name+"-") {
			r.desert(&pod, atOnce)
		}
	}
	for i := range count {
		usual := []podChange{inQueue(queue), stopsIn("300ms"), withGrace(1)}
		r.addPod(fmt.Sprint(name, "-", i), cpu, slices.Concat(usual, changes)...)
	}
}

// mendGangs plays an operator, which ends a gang that has lost a member.
func (r *faultRun) mendGangs() {
	members := map[string][]v1.Pod{}
	for _, pod := range r.ownPods() {
		if job := pod.Labels[keys.JobLabel]; job != "" && pod.DeletionTimestamp == nil {
			members[job] = append(members[job], pod)
		}
	}
	for _, pods := range members {
		for i := 0; len(pods) < gangSize && i < len(pods); i++ {
			r.desert(&pods[i], metav1.DeleteOptions{})
		}
	}
}

// loseNode has a node of the same name come in its place.
func (r *faultRun) loseNode(name string) {
	must(r.t, core().Nodes().Delete(r.t.Context(), r.nodeName(name), atOnce))
	for _, pod := range r.ownPods() {
		if pod.Spec.NodeName == r.nodeName(name) {
			r.desert(&pod, atOnce)
		}
	}
	r.addNode(name, fmt.Sprint(faultNodeSize))
}
