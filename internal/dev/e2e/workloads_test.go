package e2e

import (
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replicate makes a ReplicaSet, which replaces its pods when they are evicted, and adopts those that have its label.
func (f *fixture) replicate(app string, count int32, cpu string, changes ...func(*v1.Pod)) {
	f.t.Helper()
	template := f.pod("", cpu, append(changes, withLabel(appLabel, app))...)
	_, err := shared.Client.AppsV1().ReplicaSets(f.namespace).Create(f.t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &count, Selector: selecting(app), Template: v1.PodTemplateSpec{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
		},
	}, metav1.CreateOptions{})
	must(f.t, err)
}

// run is replicate for pods that start at once. They stop at once too, unless told otherwise.
func (h *history) run(app string, count int32, cpu string, changes ...func(*v1.Pod)) {
	h.t.Helper()
	h.replicate(app, count, cpu, append([]func(*v1.Pod){stopsIn("0s")}, changes...)...)
	h.awaitStandings(tally{app + " running": int(count)})
}

// runPod is run for one pod without a controller.
func (h *history) runPod(name, cpu string, changes ...func(*v1.Pod)) *v1.Pod {
	h.t.Helper()
	pod, err := h.pods.Create(h.t.Context(), h.pod(name, cpu, append([]func(*v1.Pod){stopsIn("0s")}, changes...)...), metav1.CreateOptions{})
	must(h.t, err)
	h.awaitStandings(tally{appOf(pod) + " running": 1})
	return pod
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}

func withAnnotation(key, value string) func(*v1.Pod) {
	return func(p *v1.Pod) { p.Annotations[key] = value }
}

func stopsIn(duration string) func(*v1.Pod) {
	return withAnnotation("sandbox.allot.dev/stops-in", duration)
}

func runsFor(duration string) func(*v1.Pod) {
	return withAnnotation("sandbox.allot.dev/run-for", duration)
}

func withMemory(amount string) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.Spec.Containers[0].Resources.Requests[v1.ResourceMemory] = resource.MustParse(amount)
	}
}

func (f *fixture) onNode(name string) func(*v1.Pod) {
	return func(p *v1.Pod) { p.Spec.NodeName = f.nodeName(name) }
}

// inNewClass makes a priority class, and returns the change that puts a pod in it.
func (f *fixture) inNewClass(class schedulingv1.PriorityClass) func(*v1.Pod) {
	class.GenerateName = f.namespace + "-"
	created, err := shared.Client.SchedulingV1().PriorityClasses().Create(f.t.Context(), &class, metav1.CreateOptions{})
	must(f.t, err)
	change := func(p *v1.Pod) { p.Spec.PriorityClassName = created.Name }
	eventually(f.t, func() string {
		_, err := f.pods.Create(f.t.Context(), f.pod("trial", "0", change), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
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
	_, err := shared.Client.BatchV1().Jobs(f.namespace).Create(f.t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{
			Parallelism: &parallelism, Completions: &completions, Template: v1.PodTemplateSpec{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
		},
	}, metav1.CreateOptions{})
	must(f.t, err)
}
