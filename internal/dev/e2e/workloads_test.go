package e2e

import (
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replicate makes a ReplicaSet, which replaces its pods when they are evicted, and adopts those that have its label.
func (f *fixture) replicate(app string, count int32, cpu string, changes ...podChange) {
	f.t.Helper()
	template := f.pod("", cpu, append(changes, withLabel(appLabel, app))...)
	create(f.t, shared.Client.AppsV1().ReplicaSets(f.namespace), &appsv1.ReplicaSet{
		ObjectMeta: named(app),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &count, Selector: selecting(app), Template: templateOf(template),
		},
	})
}

// run is replicate for pods that start at once. They stop at once too, unless told otherwise.
func (h *history) run(app string, count int32, cpu string, changes ...podChange) {
	h.t.Helper()
	h.replicate(app, count, cpu, append([]podChange{stopsIn("0s")}, changes...)...)
	h.awaitStandings(tally{app + " running": int(count)})
}

// runPod is run for one pod without a controller.
func (h *history) runPod(name, cpu string, changes ...podChange) *v1.Pod {
	h.t.Helper()
	pod := create(h.t, h.pods, h.pod(name, cpu, append([]podChange{stopsIn("0s")}, changes...)...))
	h.awaitStandings(tally{appOf(pod) + " running": 1})
	return pod
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}

// inNewClass makes a priority class, and returns the change that puts a pod in it.
func (f *fixture) inNewClass(class schedulingv1.PriorityClass) podChange {
	class.GenerateName = f.namespace + "-"
	created := create(f.t, shared.Client.SchedulingV1().PriorityClasses(), &class)
	change := func(p *v1.Pod) { p.Spec.PriorityClassName = created.Name }
	eventually(f.t, func() string {
		_, err := f.pods.Create(f.t.Context(), f.pod("trial", "0", change), dryRun)
		return unless(err == nil, "admission does not know the class: %v", err)
	})
	return change
}

// beforeRequests has a function called before each of allot's requests is sent.
func (f *fixture) beforeRequests(call func(*http.Request)) {
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			call(request)
			return next.RoundTrip(request)
		})
	})
}

func (f *fixture) addJob(name string, parallelism, completions int32, template *v1.Pod) {
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	create(f.t, shared.Client.BatchV1().Jobs(f.namespace), &batchv1.Job{
		ObjectMeta: named(name),
		Spec: batchv1.JobSpec{
			Parallelism: &parallelism, Completions: &completions, Template: templateOf(template),
		},
	})
}
