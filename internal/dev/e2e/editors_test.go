package e2e

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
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
	ctx := r.t.Context()
	bindings := shared.Client.RbacV1().RoleBindings(r.namespace)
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
	return create(r.t, r.podsAs(user), pod)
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

func (r *release) testNamesakes(restart func()) {
	job := withLabel("spark-app-selector", "etl")
	spark := "system:serviceaccount:" + r.namespace + ":spark"
	asSpark := asAccount("spark")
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
	must(r.t, r.pods.DeleteCollection(r.t.Context(), atOnce, metav1.ListOptions{}))
}

// testSharedAccount has the drivers of ann and bob both run as spark, and bob's name her job on its executors.
func (r *release) testSharedAccount(t *testing.T) {
	ctx := t.Context()
	accounts := core().ServiceAccounts(r.namespace)
	spark := &v1.ServiceAccount{ObjectMeta: named("spark")}
	create(t, accounts, spark)
	job := inJob("etl")
	asSpark := asAccount("spark")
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
	must(t, r.pods.DeleteCollection(ctx, atOnce, metav1.ListOptions{}))
}

// createFrom creates a pod with the token that is mounted in another.
func (r *release) createFrom(creator, pod *v1.Pod) {
	ctx := r.t.Context()
	accounts := core().ServiceAccounts(r.namespace)
	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: creator.Name, UID: creator.UID}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: bound}}
	token, err := accounts.CreateToken(ctx, creator.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	must(r.t, err)
	config := rest.CopyConfig(shared.Config)
	config.BearerToken = token.Status.Token
	create(r.t, kubernetes.NewForConfigOrDie(config).CoreV1().Pods(r.namespace), pod)
}

// testLauncher has a pod of ann's create more workers than her limit admits, and then end.
func (r *release) testLauncher(restart func()) {
	ctx := r.t.Context()
	job := inJob("sweep")
	account := &v1.ServiceAccount{ObjectMeta: named("launcher")}
	create(r.t, core().ServiceAccounts(r.namespace), account)
	asLauncher := asAccount(account.Name)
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
	must(r.t, r.pods.DeleteCollection(ctx, atOnce, metav1.ListOptions{}))
}

// testRollout has bob change ann's Deployment, which never has as many new pods pending as its gang's minimum.
func (r *release) testRollout(t *testing.T) {
	template := r.template("served", withAnnotation("allot.dev/gang-minimum", "3"), stopsIn("0s"))
	create(t, r.as("ann").AppsV1().Deployments(r.namespace), &appsv1.Deployment{
		ObjectMeta: named("served"),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(3)), Selector: selecting("served"), Template: template},
	})
	r.awaitCounts(map[string]int{"on": 3})
	deployments := r.as("bob").AppsV1().Deployments(r.namespace)
	patch := []byte(`{"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}`)
	mergePatch(t, deployments, "served", string(patch))
	r.awaitPodOf(t, "served", "bob", "on a")
	mergePatch(t, deployments, "served", `{"spec": {"replicas": 0}}`)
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
	job := inJob("tune")
	worker := withAnnotation(gangspec.TaskGroupNameKey, "workers")
	r.submit("eve", r.pod("head", "1", job, withAnnotation(gangspec.TaskGroupsKey, groups)))
	r.awaitPlaceholders(2, "RoomHeld")
	r.submit("system:serviceaccount:"+r.namespace+":default", r.pod("worker", "1", job, worker))
	r.awaitPlaceholders(1, "RoomHeld")
}

func (r *release) testRestore(t *testing.T) {
	ctx := t.Context()
	restorer := r.as("restorer")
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
		pod, err := r.podsAs(user).Create(ctx, copyOfSaved(), dryRun)
		must(t, err)
		if submitterOf(pod) != want || len(pod.Annotations) != 1 || pod.Spec.NodeName != "" {
			t.Errorf("%s restores a pod with %v on node %q", user, pod.Annotations, pod.Spec.NodeName)
		}
	}
	r.submit("restorer", copyOfSaved())
	r.await("saved", "on a")

	template := r.template("restored", submittedBy("ann"))
	create(t, restorer.AppsV1().Deployments(r.namespace), &appsv1.Deployment{
		ObjectMeta: named("restored"),
		Spec:       appsv1.DeploymentSpec{Selector: selecting("restored"), Template: template},
	})
	r.awaitPodOf(t, "restored", "restorer", "on a")
}

func (r *release) testOtherDaemonSets(t *testing.T) {
	tryCreate := func(apiVersion string) error {
		pod := r.pod("daemon", "1")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: "DaemonSet", Name: "a", UID: "a"}}
		_, err := r.podsAs("ann").Create(t.Context(), pod, dryRun)
		return err
	}
	must(t, tryCreate("apps.kruise.io/v1alpha1"))
	wantRefusal(t, tryCreate("apps/v1beta2"), "only the DaemonSet controller")
}

// testRenaming has a later webhook name another scheduler, as the Spark operator's does for driver.schedulerName.
func (r *release) testRenaming(t *testing.T) {
	ctx := t.Context()
	configurations := shared.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	ours, err := configurations.Get(ctx, releaseName+"."+r.home.namespace, metav1.GetOptions{})
	must(t, err)
	for _, again := range []admissionv1.ReinvocationPolicyType{"Never", "IfNeeded"} {
		app := strings.ToLower(string(again))
		theirs := *ours.Webhooks[0].DeepCopy()
		theirs.NamespaceSelector, theirs.ObjectSelector, theirs.MatchConditions = nil, selecting(app), nil
		theirs.ClientConfig.Service.Path = new("/route/another")
		theirs.ReinvocationPolicy = &again
		later := create(t, configurations, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "later-"}, Webhooks: []admissionv1.MutatingWebhook{theirs},
		})
		defer func() { must(t, configurations.Delete(ctx, later.Name, metav1.DeleteOptions{})) }()
		pod := r.pod("renamed", "1", withLabel(appLabel, app))
		eventually(t, func() string {
			elsewhere, err := core().Pods(metav1.NamespaceDefault).Create(ctx, pod.DeepCopy(), dryRun)
			return unless(err == nil && elsewhere.Spec.SchedulerName == "another", "nothing renames a pod: %v", err)
		})
		created, err := r.podsAs("ann").Create(ctx, pod, dryRun)
		if again == admissionv1.IfNeededReinvocationPolicy {
			wantRefusal(t, err, "is routed to allot")
		} else if err != nil || created.Spec.SchedulerName != r.namespace {
			t.Errorf("a renamed pod gives %v, and the scheduler %s", err, created.Spec.SchedulerName)
		}
	}
}

func (r *release) testNodeDebugging(t *testing.T) {
	tryCreate := func(requests v1.ResourceList, user string, groups ...string) error {
		pod := r.pod("node-debugger-a-x7k2p", "0", forScheduler(""), r.onNode("a"))
		pod.Spec.HostPID = true
		pod.Spec.Containers[0].Resources.Requests = requests
		_, err := r.podsAs(user, groups...).Create(t.Context(), pod, dryRun)
		return err
	}
	must(t, tryCreate(nil, "root", "system:masters"))
	wantRefusal(t, tryCreate(cpus("1"), "root", "system:masters"), "names its node")
	wantRefusal(t, tryCreate(nil, "ann"), "names its node")
}
