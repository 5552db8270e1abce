package e2e

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// TestEditorsUnderTheDefaultChart has one installation for all its parts. Its users have the role edit and no more.
func TestEditorsUnderTheDefaultChart(t *testing.T) {
	r := install(t, "--set-literal", `policy={version: 1, queues: {default: {submit: everyone, maximum: {cpu: 32}},
		anns: {submit: {users: [ann]}, limits: [{users: [ann], maximum: {cpu: 4}}]}}}`)
	r.limitUsersToEdit()
	r.addNode("a", "64")
	allot := r.start()
	defer func() { allot.stop(t) }()
	restart := func() {
		defer func(part testing.TB) { r.t = part }(r.t)
		r.t = t // the process must outlast the part
		allot.stop(t)
		allot = r.start()
	}
	run := r.partsOf(t)
	run("AllotCreatesOnlyPlaceholders", func(*testing.T) { r.wantConfined() })
	run("GrowthIsUndone", r.testGrowth)
	run("NamingAJobChargesNobodyElse", func(*testing.T) { r.testNamesakes(restart) })
	run("ASharedServiceAccountChargesNobodyElse", r.testSharedAccount)
	run("WorkersOutlastTheirLauncher", func(*testing.T) { r.testLauncher(restart) })
	run("AGangIsRolledByASecondUser", r.testRollout)
	run("NamingAGangJoinsNobodyElses", r.testGangNamesakes)
	run("ABackupIsRestored", r.testRestore)
	run("OtherKindsNamedDaemonSetPass", r.testOtherDaemonSets)
	r.labelNamespace("allot.dev/scheduler", r.namespace)
	run("NoWebhookTakesAPodOutOfARoutedNamespace", r.testRenaming)
	run("AnAdministratorDebugsANode", r.testNodeDebugging)
}

func (r *release) limitUsersToEdit() {
	ctx, bindings := r.t.Context(), shared.Client.RbacV1().RoleBindings(r.namespace)
	must(r.t, bindings.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	r.bindBuiltIn("edit", rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:authenticated"})
	eventually(r.t, func() string {
		create := authorizationv1.ResourceAttributes{Namespace: r.namespace, Verb: "create", Resource: "pods"}
		bind := create
		bind.Subresource = "binding"
		return unless(r.may(asUser("ann"), create) && !r.may(asUser("ann"), bind), "ann's role is not edit")
	})
}

func (r *release) submit(user string, pod *v1.Pod) *v1.Pod {
	r.t.Helper()
	pod, err := r.as(user).CoreV1().Pods(r.namespace).Create(r.t.Context(), pod, metav1.CreateOptions{})
	must(r.t, err)
	return pod
}

func (r *release) testGrowth(*testing.T) {
	r.submit("ann", r.pod("growing", "1", inQueue("anns")))
	r.awaitSize("growing", "1")
	r.resize("growing", "2")
	r.awaitGranted("growing", 2000)
	r.resize("growing", "15")
	r.awaitSize("growing", "2")
	r.deletePod("growing", 0)
}

func ownedByPod(owner *v1.Pod) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}}
	}
}

func (r *release) testNamesakes(restart func()) {
	job, spark := withLabel("spark-app-selector", "etl"), "system:serviceaccount:"+r.namespace+":spark"
	asSpark := func(p *v1.Pod) { p.Spec.ServiceAccountName = "spark" }
	driver := r.submit("ann", r.pod("driver", "1", job, inQueue("anns"), asSpark))
	r.await("driver", "on a")
	r.submit(spark, r.pod("executor", "1", job, ownedByPod(driver)))
	r.awaitEvent("executor", "Scheduled", "in queue root.anns")
	for _, round := range []string{"before", "after"} {
		r.submit("bob", r.pod(round+"-guest", "1", job, asSpark))
		r.awaitEvent(round+"-guest", "Scheduled", "in queue root.default")
		r.submit("bob", r.pod(round+"-intruder", "1", job, inQueue("anns")))
		r.await(round+"-intruder", `^NoQueue: .*"bob"`)
		r.submit("bob", r.pod(round+"-child", "1", ownedByPod(driver)))
		r.await(round+"-child", `^NoQueue: .*"bob"`)
		// Both jobs now run as spark, and the owner tells whose this is.
		r.submit(spark, r.pod(round+"-executor", "3", job, ownedByPod(driver)))
		r.await(round+"-executor", `^QueueFull: .* user "ann" in queue root.anns`)
		r.deletePod(round+"-executor", 0)
		if round == "before" {
			restart()
		}
	}
	// None of bob's pods has taken the 2 CPUs that are left to ann.
	r.submit("ann", r.pod("rest", "2", inQueue("anns")))
	r.await("rest", "on a")
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	must(r.t, r.pods.DeleteCollection(r.t.Context(), now, metav1.ListOptions{}))
}

// testSharedAccount has the drivers of ann and bob both run as spark, and bob's name her job on its executors.
func (r *release) testSharedAccount(t *testing.T) {
	ctx, accounts := t.Context(), shared.Client.CoreV1().ServiceAccounts(r.namespace)
	spark := &v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "spark"}}
	_, err := accounts.Create(ctx, spark, metav1.CreateOptions{})
	must(t, err)
	job, asSpark := withLabel(keys.JobLabel, "etl"), func(p *v1.Pod) { p.Spec.ServiceAccountName = "spark" }
	anns := r.submit("ann", r.pod("anns", "1", job, inQueue("anns"), asSpark))
	bobs := r.submit("bob", r.pod("bobs", "1", asSpark))
	r.awaitCounts(map[string]int{"on": 2})
	r.createFrom(anns, r.pod("hers", "1", job))
	r.awaitEvent("hers", "Scheduled", "in queue root.anns")
	r.submit("system:serviceaccount:"+r.namespace+":spark", r.pod("owned", "1", job, ownedByPod(bobs)))
	r.awaitEvent("owned", "Scheduled", "in queue root.default")
	r.deletePod("owned", 0)
	r.createFrom(bobs, r.pod("disguised", "1", job, ownedByPod(anns)))
	r.await("disguised", `^NoQueue: .*:spark"`)
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	must(t, r.pods.DeleteCollection(ctx, now, metav1.ListOptions{}))
}

// createFrom creates a pod with the token that is mounted in another.
func (r *release) createFrom(creator, pod *v1.Pod) {
	ctx, accounts := r.t.Context(), shared.Client.CoreV1().ServiceAccounts(r.namespace)
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: creator.Name, UID: creator.UID}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: bound}}
	token, err := accounts.CreateToken(ctx, creator.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	must(r.t, err)
	config := rest.CopyConfig(shared.Config)
	config.BearerToken = token.Status.Token
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Pods(r.namespace).Create(ctx, pod, metav1.CreateOptions{})
	must(r.t, err)
}

// testLauncher has a pod of ann's create more workers than her limit admits, and then end.
func (r *release) testLauncher(restart func()) {
	ctx, job := r.t.Context(), withLabel(keys.JobLabel, "sweep")
	account := &v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "launcher"}}
	_, err := shared.Client.CoreV1().ServiceAccounts(r.namespace).Create(ctx, account, metav1.CreateOptions{})
	must(r.t, err)
	asLauncher := func(p *v1.Pod) { p.Spec.ServiceAccountName = account.Name }
	launcher := r.submit("ann", r.pod("launcher", "1", job, inQueue("anns"), asLauncher))
	r.await("launcher", "on a")
	r.createFrom(launcher, r.pod("first", "3", job, inQueue("anns")))
	r.await("first", "on a")
	r.createFrom(launcher, r.pod("second", "3", job, inQueue("anns")))
	r.await("second", `^QueueFull: .* user "ann"`)
	r.deletePod("launcher", 0)
	restart()
	// Once this has started, the new leader has read the others.
	r.submit("bob", r.pod("later", "1"))
	r.await("later", "on a")
	r.deletePod("first", 0)
	r.awaitEvent("second", "Scheduled", "in queue root.anns")
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	must(r.t, r.pods.DeleteCollection(ctx, now, metav1.ListOptions{}))
}

// testRollout has bob change ann's Deployment, which never has as many new pods pending as its gang's minimum.
func (r *release) testRollout(t *testing.T) {
	ctx := t.Context()
	template := r.template("served", withAnnotation("allot.dev/gang-minimum", "3"), stopsIn("0s"))
	_, err := r.as("ann").AppsV1().Deployments(r.namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "served"},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(3)), Selector: selecting("served"), Template: template},
	}, metav1.CreateOptions{})
	must(t, err)
	r.awaitCounts(map[string]int{"on": 3})
	deployments := r.as("bob").AppsV1().Deployments(r.namespace)
	patch := []byte(`{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`)
	_, err = deployments.Patch(ctx, "served", types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	r.awaitPodOf(t, "served", "bob", "on a")
	_, err = deployments.Patch(ctx, "served", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`),
		metav1.PatchOptions{})
	must(t, err)
	r.awaitCounts(map[string]int{})
}

func (r *release) testGangNamesakes(*testing.T) {
	member := func(p *v1.Pod) { p.Labels[keys.JobLabel], p.Annotations["allot.dev/gang-minimum"] = "train", "2" }
	r.submit("ann", r.pod("rank-0", "1", member, inQueue("anns")))
	r.submit("bob", r.pod("impostor", "1", member))
	r.await("impostor", "^AwaitingGang")
	r.submit("ann", r.pod("rank-1", "1", member))
	r.awaitEvent("rank-1", "Scheduled", "in queue root.anns")
	r.await("impostor", "^AwaitingGang")

	const groups = `[{"name": "workers", "minMember": 2, "minResource": {"cpu": "1"}}]`
	job, worker := withLabel(keys.JobLabel, "tune"), withAnnotation(gangspec.TaskGroupNameKey, "workers")
	r.submit("eve", r.pod("head", "1", job, withAnnotation(gangspec.TaskGroupsKey, groups)))
	r.awaitPlaceholders(2, "RoomHeld")
	r.submit("system:serviceaccount:"+r.namespace+":default", r.pod("worker", "1", job, worker))
	r.awaitPlaceholders(1, "RoomHeld")
}

func (r *release) testRestore(t *testing.T) {
	ctx, restorer := t.Context(), r.as("restorer")
	r.submit("ann", r.pod("saved", "1"))
	r.await("saved", "on a")
	saved, err := r.pods.Get(ctx, "saved", metav1.GetOptions{})
	must(t, err)
	r.deletePod("saved", 0)
	copyOfSaved := func() *v1.Pod {
		return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "saved", Annotations: saved.Annotations}, Spec: saved.Spec}
	}
	// The sandbox's administrator is trusted.
	for user, want := range map[string]string{"restorer": "restorer", "admin": "ann"} {
		pod, err := r.as(user).CoreV1().Pods(r.namespace).Create(ctx, copyOfSaved(), dryRun)
		must(t, err)
		if submitterOf(pod) != want || len(pod.Annotations) != 1 || pod.Spec.NodeName != "" {
			t.Errorf("%s restores a pod with %v on node %q", user, pod.Annotations, pod.Spec.NodeName)
		}
	}
	r.submit("restorer", copyOfSaved())
	r.await("saved", "on a")

	template := r.template("restored", submittedBy("ann"))
	_, err = restorer.AppsV1().Deployments(r.namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "restored"},
		Spec:       appsv1.DeploymentSpec{Selector: selecting("restored"), Template: template},
	}, metav1.CreateOptions{})
	must(t, err)
	r.awaitPodOf(t, "restored", "restorer", "on a")
}

func (r *release) testOtherDaemonSets(t *testing.T) {
	create := func(apiVersion string) error {
		pod := r.pod("daemon", "1")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: "DaemonSet", Name: "a", UID: "a"}}
		_, err := r.as("ann").CoreV1().Pods(r.namespace).Create(t.Context(), pod, dryRun)
		return err
	}
	must(t, create("apps.kruise.io/v1alpha1"))
	wantRefusal(t, create("apps/v1beta2"), "only the DaemonSet controller")
}

// testRenaming has a later webhook name another scheduler, as the Spark operator's does for driver.schedulerName.
func (r *release) testRenaming(t *testing.T) {
	ctx, configurations := t.Context(), shared.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	ours, err := configurations.Get(ctx, releaseName+"."+r.home.namespace, metav1.GetOptions{})
	must(t, err)
	for _, again := range []admissionv1.ReinvocationPolicyType{"Never", "IfNeeded"} {
		app, theirs := strings.ToLower(string(again)), *ours.Webhooks[0].DeepCopy()
		theirs.NamespaceSelector, theirs.ObjectSelector, theirs.MatchConditions = nil, selecting(app), nil
		theirs.ClientConfig.Service.Path, theirs.ReinvocationPolicy = new("/route/another"), &again
		later, err := configurations.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "later-"}, Webhooks: []admissionv1.MutatingWebhook{theirs},
		}, metav1.CreateOptions{})
		must(t, err)
		defer func() { must(t, configurations.Delete(ctx, later.Name, metav1.DeleteOptions{})) }()
		pod := r.pod("renamed", "1", withLabel(appLabel, app))
		eventually(t, func() string {
			elsewhere, err := shared.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod.DeepCopy(), dryRun)
			return unless(err == nil && elsewhere.Spec.SchedulerName == "another", "nothing renames a pod: %v", err)
		})
		created, err := r.as("ann").CoreV1().Pods(r.namespace).Create(ctx, pod, dryRun)
		if again == admissionv1.IfNeededReinvocationPolicy {
			wantRefusal(t, err, "is routed to allot")
		} else if err != nil || created.Spec.SchedulerName != r.namespace {
			t.Errorf("a renamed pod gives %v, and the scheduler %s", err, created.Spec.SchedulerName)
		}
	}
}

func (r *release) testNodeDebugging(t *testing.T) {
	create := func(requests v1.ResourceList, user string, groups ...string) error {
		pod := r.pod("node-debugger-a-x7k2p", "0", forScheduler(""), r.onNode("a"))
		pod.Spec.HostPID, pod.Spec.Containers[0].Resources.Requests = true, requests
		_, err := r.as(user, groups...).CoreV1().Pods(r.namespace).Create(t.Context(), pod, dryRun)
		return err
	}
	must(t, create(nil, "root", "system:masters"))
	wantRefusal(t, create(cpus("1"), "root", "system:masters"), "names its node")
	wantRefusal(t, create(nil, "ann"), "names its node")
}
