package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func submitterOf(object interface{ GetAnnotations() map[string]string }) string {
	submitter, _ := keys.ParseSubmitter(object.GetAnnotations()[keys.UserAnnotation])
	return submitter.User
}

func wantRefusal(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, and no refusal with %q", err, text)
	}
}

func (r *release) template(app string, changes ...func(*v1.Pod)) v1.PodTemplateSpec {
	pod := r.pod("", "1", append(changes, withLabel(appLabel, app))...)
	return v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func (r *release) job(name string, changes ...func(*v1.Pod)) *batchv1.Job {
	template := r.template(name, append(changes, runsFor("1h"))...)
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{Template: template}}
}

// awaitPodOf waits until a user's pod of a workload is in a state.
func (r *release) awaitPodOf(t *testing.T, app, user, state string) {
	t.Helper()
	eventually(t, func() string {
		var got []string
		for _, pod := range r.listPods() {
			if appOf(&pod) == app && submitterOf(&pod) == user && strings.HasPrefix(r.state(&pod), state) {
				return ""
			}
			got = append(got, fmt.Sprintf("%s of %q: %s", pod.Name, submitterOf(&pod), r.state(&pod)))
		}
		return fmt.Sprintf("no pod of %s is %s's and %q among %q", app, user, state, got)
	})
}

// controller returns the user that Kubernetes's own roles give one of its controllers.
func controller(t *testing.T, name string) string {
	binding, err := shared.Client.RbacV1().ClusterRoleBindings().Get(t.Context(), "system:controller:"+name+"-controller", metav1.GetOptions{})
	must(t, err)
	return "system:serviceaccount:" + binding.Subjects[0].Namespace + ":" + binding.Subjects[0].Name
}

// partsOf returns a function that runs a subtest on the release.
func (r *release) partsOf(t *testing.T) func(name string, part func(*testing.T)) {
	return func(name string, part func(*testing.T)) {
		defer func() { r.t = t }()
		t.Run(name, func(t *testing.T) {
			r.t = t
			part(t)
		})
	}
}

// TestAdmissionControl has one installation for all its parts, since each takes seconds.
func TestAdmissionControl(t *testing.T) {
	r := install(t, "--set-literal", "policy={version: 1, queues: {red: {}}, placement: [{queue: red, when: {groups: [red]}}]}",
		"--set", "admission.podsMayOptOut=false", "--set", "admission.trustedGroups={operators}",
		"--set-json", `admission.workloads=[{"group": "test.allot.dev", "resources": ["trainings"]}]`)
	r.addNode("a", "64")
	allot := r.start()
	run := r.partsOf(t)
	run("RecordsTheSubmitterThroughControllers", r.testRecords)
	run("ReplacesForgedSubmitters", r.testForgeries)
	run("GivesATemplateToWhoeverChangesIt", r.testChanges)
	run("RecordsTheSubmitterThroughAnOperator", r.testOperator)
	run("GuardsWhatGivesAdvantage", r.testGuards)
	run("LetsPlaceholdersThrough", r.testPlaceholders)
	run("VerifiesWhatAnotherWebhookRoutes", r.testLateRouting)
	run("RoutesALabelledNamespace", r.testRouting)
	allot.stop(t)
	run("StopsOnlyNewSubmissionsWhileItIsDown", r.testOutage)
}

func (r *release) testRecords(t *testing.T) {
	ctx, ann := t.Context(), r.as("ann", "red")
	_, err := ann.CoreV1().Pods(r.namespace).Create(ctx, r.pod("bare", "1", withLabel(appLabel, "bare")), metav1.CreateOptions{})
	must(t, err)
	r.awaitPodOf(t, "bare", "ann", "on a")
	_, err = r.as("bob").BatchV1().Jobs(r.namespace).Create(ctx, r.job("outsider"), metav1.CreateOptions{})
	must(t, err)
	r.awaitPodOf(t, "outsider", "bob", "NoQueue")

	// The sandbox has no CronJob controller, so the test acts as that.
	cron, err := ann.BatchV1().CronJobs(r.namespace).Create(ctx, &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "nightly"},
		Spec:       batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: r.job("nightly").Spec}},
	}, metav1.CreateOptions{})
	must(t, err)
	run := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "nightly-"}, Spec: cron.Spec.JobTemplate.Spec}
	_, err = r.as(controller(t, "cronjob")).BatchV1().Jobs(r.namespace).Create(ctx, run, metav1.CreateOptions{})
	must(t, err)
	r.awaitPodOf(t, "nightly", "ann", "on a")
	run.Annotations = map[string]string{"cronjob.kubernetes.io/instantiate": "manual"}
	_, err = r.as("bob").BatchV1().Jobs(r.namespace).Create(ctx, run, metav1.CreateOptions{})
	must(t, err)
	r.awaitPodOf(t, "nightly", "bob", "NoQueue")

	for _, name := range []string{"job", "deployment", "replicaset", "replication", "statefulset", "daemon-set"} {
		pod, err := r.as(controller(t, name)).CoreV1().Pods(r.namespace).Create(ctx, r.pod("trial", "1", submittedBy("ann")), dryRun)
		if err != nil || submitterOf(pod) != "ann" {
			t.Errorf("the %s controller cannot pass on a submitter: %v", name, err)
		}
	}
}

func (r *release) testForgeries(t *testing.T) {
	ctx, bob := t.Context(), r.as("bob", "blue")
	submitterText := func(text string) func(*v1.Pod) { return withAnnotation(keys.UserAnnotation, text) }
	bobs := keys.Submitter{User: "bob", Groups: []string{"blue", "system:authenticated"}}.String()
	replaced := func(object any, err error) {
		t.Helper()
		must(t, err)
		text, err := json.Marshal(object)
		must(t, err)
		if !strings.Contains(string(text), strconv.Quote(bobs)) || strings.Contains(string(text), `\"ann\"`) {
			t.Errorf("the submitter is not bob in %s", text)
		}
	}
	for _, forgery := range []string{`{"user": "ann"}`, `{"user": "bob", "groups": ["red"]}`, `{"user": "bob", "USER": "ann"}`, "bob"} {
		replaced(bob.CoreV1().Pods(r.namespace).Create(ctx, r.pod("forged", "1", submitterText(forgery)), dryRun))
	}
	pod, err := bob.CoreV1().Pods(r.namespace).Create(ctx, r.pod("modest", "1", submittedBy("bob")), dryRun)
	if must(t, err); !strings.Contains(pod.Annotations[keys.UserAnnotation], "blue") {
		t.Errorf("a group can be left out: %v", pod.Annotations)
	}

	meta, selector, forged := metav1.ObjectMeta{Name: "forged"}, selecting("forged"), r.template("forged", submittedBy("ann"))
	job, apps := r.job("forged", submittedBy("ann")), bob.AppsV1()
	replaced(bob.BatchV1().Jobs(r.namespace).Create(ctx, job, dryRun))
	replaced(bob.BatchV1().CronJobs(r.namespace).Create(ctx, &batchv1.CronJob{ObjectMeta: meta,
		Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: job.Spec}}}, dryRun))
	replaced(apps.Deployments(r.namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: forged}}, dryRun))
	replaced(apps.ReplicaSets(r.namespace).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: forged}}, dryRun))
	replaced(apps.StatefulSets(r.namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: forged}}, dryRun))
	replaced(apps.DaemonSets(r.namespace).Create(ctx, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: forged}}, dryRun))
	replaced(bob.CoreV1().ReplicationControllers(r.namespace).Create(ctx, &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Template: &forged}}, dryRun))
}

func (r *release) testChanges(t *testing.T) {
	ctx, bob := t.Context(), r.as("bob").AppsV1().Deployments(r.namespace)
	manifest := func(name string, changes ...func(*v1.Pod)) *appsv1.Deployment {
		return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{Selector: selecting(name), Template: r.template(name, changes...)}}
	}
	patch := func(name, template string) (*appsv1.Deployment, error) {
		return bob.Patch(ctx, name, types.StrategicMergePatchType, []byte(`{"spec": {"template": `+template+`}}`), metav1.PatchOptions{})
	}
	of := func(user string) func(*appsv1.Deployment, error) {
		return func(d *appsv1.Deployment, err error) {
			t.Helper()
			if must(t, err); submitterOf(&d.Spec.Template) != user {
				t.Errorf("the template has %v, and is not %s's", d.Spec.Template.Annotations, user)
			}
		}
	}
	of("ann")(r.as("ann", "red").AppsV1().Deployments(r.namespace).Create(ctx, manifest("web"), metav1.CreateOptions{}))
	r.awaitPodOf(t, "web", "ann", "on a")
	of("ann")(bob.Update(ctx, manifest("web"), metav1.UpdateOptions{}))
	of("ann")(patch("web", `{"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}`))
	_, err := patch("web", `{"metadata": {"annotations": {"`+keys.UserAnnotation+`": "{\"user\": \"eve\"}"}}}`)
	wantRefusal(t, err, "may not claim")
	of("bob")(patch("web", `{"spec": {"containers": [{"name": "main", "image": "bobs"}]}}`))
	r.awaitPodOf(t, "web", "bob", "")

	// A submitter that was named while the template was another scheduler's does not come along.
	of("ann")(bob.Create(ctx, manifest("mover", submittedBy("ann"), forScheduler("another")), metav1.CreateOptions{}))
	of("bob")(patch("mover", `{"spec": {"schedulerName": "`+r.namespace+`"}}`))
}

func forScheduler(name string) func(*v1.Pod) { return func(p *v1.Pod) { p.Spec.SchedulerName = name } }

func (r *release) testRouting(t *testing.T) {
	ctx, ann := t.Context(), r.as("ann", "red")
	create := func(changes ...func(*v1.Pod)) (*v1.Pod, error) {
		return ann.CoreV1().Pods(r.namespace).Create(ctx, r.pod("plain", "1", append(changes, forScheduler(""))...), dryRun)
	}
	if pod, err := create(); err != nil || pod.Spec.SchedulerName != v1.DefaultSchedulerName || len(pod.Annotations) > 0 {
		t.Errorf("before the label, a plain pod gives %v and %v", pod, err)
	}
	r.labelNamespace("allot.dev/scheduler", r.namespace)
	defer r.labelNamespace("allot.dev/scheduler", "none")
	eventually(t, func() string {
		pod, err := create()
		return unless(err == nil && pod.Spec.SchedulerName == r.namespace && submitterOf(pod) == "ann", "a plain pod gives %v and %v", pod, err)
	})
	if pod, err := create(submittedBy("bob")); err != nil || submitterOf(pod) != "ann" {
		t.Errorf("a forged submitter gives %v and %v", pod, err)
	}
	job, err := ann.BatchV1().Jobs(r.namespace).Create(ctx, r.job("routed", forScheduler("yunikorn")), metav1.CreateOptions{})
	if must(t, err); job.Spec.Template.Spec.SchedulerName != "yunikorn" {
		t.Error("the template has been routed, and would stay so after the label has gone")
	}
	r.awaitPodOf(t, "routed", "ann", "on a")
}

func (r *release) testOutage(t *testing.T) {
	ctx, ann := t.Context(), r.as("ann").CoreV1().Pods(r.namespace)
	_, err := ann.Create(ctx, r.pod("unchecked", "1", submittedBy("bob")), dryRun)
	wantRefusal(t, err, "failed calling webhook")
	eventually(t, func() string {
		_, err := ann.Create(ctx, r.pod("plain", "1", forScheduler("")), dryRun)
		return unless(err == nil, "another scheduler's pod gives %v", err)
	})
	_, err = ann.Patch(ctx, "bare", types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`), metav1.PatchOptions{})
	must(t, err)
	_, err = r.as("ann").AppsV1().Deployments(r.namespace).Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`), metav1.PatchOptions{})
	must(t, err)
	_, err = r.as(controller(t, "job")).CoreV1().Pods(r.namespace).Create(ctx, r.pod("replacement", "1", submittedBy("ann")), dryRun)
	must(t, err)

	r.labelNamespace("allot.dev/scheduler", r.namespace)
	jobs := r.as(controller(t, "job")).CoreV1().Pods(r.namespace)
	eventually(t, func() string {
		_, err := jobs.Create(ctx, r.pod("plain", "1", forScheduler("")), dryRun)
		return unless(err != nil && strings.Contains(err.Error(), "is routed to allot"), "an unrouted pod gives %v", err)
	})
	_, err = jobs.Create(ctx, r.pod("replacement", "1", submittedBy("ann")), dryRun)
	must(t, err)
}
