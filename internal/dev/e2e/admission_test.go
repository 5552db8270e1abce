package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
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

func (r *release) template(app string, changes ...podChange) v1.PodTemplateSpec {
	pod := r.pod("", "1", append(changes, withLabel(appLabel, app))...)
	return templateOf(pod)
}

func (r *release) job(name string, changes ...podChange) *batchv1.Job {
	template := r.template(name, append(changes, runsFor("1h"))...)
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: named(name), Spec: batchv1.JobSpec{Template: template}}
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
	role := "system:controller:" + name + "-controller"
	binding, err := shared.Client.RbacV1().ClusterRoleBindings().Get(t.Context(), role, metav1.GetOptions{})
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
	r := install(t,
		"--set-literal", "policy={version: 1, queues: {red: {}}, placement: [{queue: red, when: {groups: [red]}}]}",
		"--set", "admission.podsMayOptOut=false", "--set", "admission.trustedGroups={operators}",
		"--set", "operators.spark=spark/controller",
		"--set-json", `admission.workloads=[{"group": "test.allot.dev", "resources": ["trainings"]}]`)
	r.addNode("a", "64")
	allot := r.start()
	run := r.partsOf(t)
	run("RecordsTheSubmitterThroughControllers", r.testRecords)
	run("ReplacesForgedSubmitters", r.testForgeries)
	run("GivesATemplateToWhoeverChangesIt", r.testChanges)
	run("RecordsTheSubmitterThroughAnOperator", r.testOperator)
	run("RecordsTheSubmitterOfASparkApplication", r.testSparkOperator)
	run("GuardsWhatGivesAdvantage", r.testGuards)
	run("LetsPlaceholdersThrough", r.testPlaceholders)
	run("VerifiesWhatAnotherWebhookRoutes", r.testLateRouting)
	run("RoutesALabelledNamespace", r.testRouting)
	allot.stop(t)
	run("StopsOnlyNewSubmissionsWhileItIsDown", r.testOutage)
}

func (r *release) testRecords(t *testing.T) {
	ctx := t.Context()
	ann := r.as("ann", "red")
	create(t, ann.CoreV1().Pods(r.namespace), r.pod("bare", "1", withLabel(appLabel, "bare")))
	r.awaitPodOf(t, "bare", "ann", "on a")
	create(t, r.as("bob").BatchV1().Jobs(r.namespace), r.job("outsider"))
	r.awaitPodOf(t, "outsider", "bob", "NoQueue")

	// The test cannot wait for the schedule, so it acts as the CronJob controller.
	cron := create(t, ann.BatchV1().CronJobs(r.namespace), &batchv1.CronJob{
		ObjectMeta: named("nightly"),
		Spec: batchv1.CronJobSpec{
			Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: r.job("nightly").Spec},
		},
	})
	run := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "nightly-"}, Spec: cron.Spec.JobTemplate.Spec}
	create(t, r.as(controller(t, "cronjob")).BatchV1().Jobs(r.namespace), run)
	r.awaitPodOf(t, "nightly", "ann", "on a")
	run.Annotations = map[string]string{"cronjob.kubernetes.io/instantiate": "manual"}
	create(t, r.as("bob").BatchV1().Jobs(r.namespace), run)
	r.awaitPodOf(t, "nightly", "bob", "NoQueue")

	for _, name := range []string{"job", "deployment", "replicaset", "replication", "statefulset", "daemon-set"} {
		pod, err := r.podsAs(controller(t, name)).Create(ctx, r.pod("trial", "1", submittedBy("ann")), dryRun)
		if err != nil || submitterOf(pod) != "ann" {
			t.Errorf("the %s controller cannot pass on a submitter: %v", name, err)
		}
	}
}

func (r *release) testForgeries(t *testing.T) {
	ctx := t.Context()
	bob := r.as("bob", "blue")
	submitterText := func(text string) podChange { return withAnnotation(keys.UserAnnotation, text) }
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
	forgeries := []string{
		`{"user": "ann"}`, `{"user": "bob", "groups": ["red"]}`, `{"user": "bob", "USER": "ann"}`, "bob",
	}
	for _, forgery := range forgeries {
		replaced(bob.CoreV1().Pods(r.namespace).Create(ctx, r.pod("forged", "1", submitterText(forgery)), dryRun))
	}
	pod, err := bob.CoreV1().Pods(r.namespace).Create(ctx, r.pod("modest", "1", submittedBy("bob")), dryRun)
	must(t, err)
	if !strings.Contains(pod.Annotations[keys.UserAnnotation], "blue") {
		t.Errorf("a group can be left out: %v", pod.Annotations)
	}

	meta := named("forged")
	selector := selecting("forged")
	forged := r.template("forged", submittedBy("ann"))
	job := r.job("forged", submittedBy("ann"))
	apps := bob.AppsV1()
	replaced(bob.BatchV1().Jobs(r.namespace).Create(ctx, job, dryRun))
	replaced(bob.BatchV1().CronJobs(r.namespace).Create(ctx, &batchv1.CronJob{ObjectMeta: meta,
		Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: job.Spec}}}, dryRun))
	replaced(apps.Deployments(r.namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: forged},
	}, dryRun))
	replaced(apps.ReplicaSets(r.namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: forged},
	}, dryRun))
	replaced(apps.StatefulSets(r.namespace).Create(ctx, &appsv1.StatefulSet{
		ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: forged},
	}, dryRun))
	replaced(apps.DaemonSets(r.namespace).Create(ctx, &appsv1.DaemonSet{
		ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: forged},
	}, dryRun))
	replaced(bob.CoreV1().ReplicationControllers(r.namespace).Create(ctx, &v1.ReplicationController{
		ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Template: &forged},
	}, dryRun))
}

func (r *release) testChanges(t *testing.T) {
	ctx := t.Context()
	bob := r.as("bob").AppsV1().Deployments(r.namespace)
	manifest := func(name string, changes ...podChange) *appsv1.Deployment {
		return &appsv1.Deployment{
			ObjectMeta: named(name),
			Spec:       appsv1.DeploymentSpec{Selector: selecting(name), Template: r.template(name, changes...)},
		}
	}
	patch := func(name, template string) (*appsv1.Deployment, error) {
		body := []byte(`{"spec": {"template": ` + template + `}}`)
		return bob.Patch(ctx, name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	}
	of := func(user string) func(*appsv1.Deployment, error) {
		return func(d *appsv1.Deployment, err error) {
			t.Helper()
			must(t, err)
			if submitterOf(&d.Spec.Template) != user {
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

func (r *release) testRouting(t *testing.T) {
	ctx := t.Context()
	ann := r.as("ann", "red")
	tryCreate := func(changes ...podChange) (*v1.Pod, error) {
		pod := r.pod("plain", "1", append(changes, forScheduler(""))...)
		return ann.CoreV1().Pods(r.namespace).Create(ctx, pod, dryRun)
	}
	pod, err := tryCreate()
	if err != nil || pod.Spec.SchedulerName != v1.DefaultSchedulerName || len(pod.Annotations) > 0 {
		t.Errorf("before the label, a plain pod gives %v and %v", pod, err)
	}
	r.labelNamespace("allot.dev/scheduler", r.namespace)
	defer r.labelNamespace("allot.dev/scheduler", "none")
	eventually(t, func() string {
		pod, err := tryCreate()
		return unless(err == nil && pod.Spec.SchedulerName == r.namespace && submitterOf(pod) == "ann",
			"a plain pod gives %v and %v", pod, err)
	})
	if pod, err := tryCreate(submittedBy("bob")); err != nil || submitterOf(pod) != "ann" {
		t.Errorf("a forged submitter gives %v and %v", pod, err)
	}
	job := create(t, ann.BatchV1().Jobs(r.namespace), r.job("routed", forScheduler("yunikorn")))
	if job.Spec.Template.Spec.SchedulerName != "yunikorn" {
		t.Error("the template has been routed, and would stay so after the label has gone")
	}
	r.awaitPodOf(t, "routed", "ann", "on a")
}

func (r *release) testOutage(t *testing.T) {
	ctx := t.Context()
	ann := r.podsAs("ann")
	_, err := ann.Create(ctx, r.pod("unchecked", "1", submittedBy("bob")), dryRun)
	wantRefusal(t, err, "failed calling webhook")
	eventually(t, func() string {
		_, err := ann.Create(ctx, r.pod("plain", "1", forScheduler("")), dryRun)
		return unless(err == nil, "another scheduler's pod gives %v", err)
	})
	mergePatch(t, ann, "bare", `{"metadata": {"labels": {"a": "b"}}}`)
	mergePatch(t, r.as("ann").AppsV1().Deployments(r.namespace), "web", `{"spec": {"replicas": 2}}`)
	_, err = r.podsAs(controller(t, "job")).Create(ctx, r.pod("replacement", "1", submittedBy("ann")), dryRun)
	must(t, err)

	r.labelNamespace("allot.dev/scheduler", r.namespace)
	jobs := r.podsAs(controller(t, "job"))
	eventually(t, func() string {
		_, err := jobs.Create(ctx, r.pod("plain", "1", forScheduler("")), dryRun)
		return unless(err != nil && strings.Contains(err.Error(), "is routed to allot"),
			"an unrouted pod gives %v", err)
	})
	_, err = jobs.Create(ctx, r.pod("replacement", "1", submittedBy("ann")), dryRun)
	must(t, err)
}
