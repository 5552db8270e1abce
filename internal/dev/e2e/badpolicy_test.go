package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// withTypo has its mistake on line 3.
const withTypo = "version: 1\nqueues:\n  default: {maximun: {cpu: 9}}\n"

func limitedTo(cpus int) string {
	return fmt.Sprintf("version: 1\nqueues:\n  default: {maximum: {cpu: %d}}\n", cpus)
}

// upgrade returns what helm prints, and its error.
func (r *release) upgrade(policy string, more ...string) (string, error) {
	args := []string{"upgrade", releaseName, chartPath, "--namespace", r.home.namespace, "--reuse-values"}
	return helm(context.Background(), append(append(args, "--set-literal", "policy="+policy), more...)...)
}

// putConfigMap creates or replaces a ConfigMap in the fixture's namespace, with pairs of a key and a text.
func (f *fixture) putConfigMap(name string, isDryRun bool, entries ...string) error {
	configMaps := core().ConfigMaps(f.namespace)
	m := &v1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{}}
	for i := 0; i < len(entries); i += 2 {
		m.Data[entries[i]] = entries[i+1]
	}
	var options metav1.CreateOptions
	if isDryRun {
		options = dryRun
	}
	_, err := configMaps.Update(f.t.Context(), m, metav1.UpdateOptions{DryRun: options.DryRun})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(f.t.Context(), m, options)
	}
	return err
}

// awaitRefusal returns the message with which the API server refuses a ConfigMap.
func (f *fixture) awaitRefusal(name, want string, entries ...string) (message string) {
	f.t.Helper()
	eventually(f.t, func() string {
		message = fmt.Sprint(f.putConfigMap(name, true, entries...))
		return unless(strings.Contains(message, want), "the ConfigMap %s gives %s, not %q", name, message, want)
	})
	return message
}

// awaitPolicyTrouble waits until a replica's metric and dashboard tell of a bad policy with some text, or with "" of
// none.
func (r *release) awaitPolicyTrouble(t *testing.T, replica *process, text string) {
	t.Helper()
	admin := r.directly(replica, shared.Config.BearerToken)
	eventually(t, func() string {
		metrics, page := call(t, admin, http.MethodGet, "/metrics", nil), call(t, admin, http.MethodGet, "/", nil)
		isBad := text != ""
		agree := strings.Contains(metrics, "\nallot_policy_valid 0") == isBad &&
			strings.Contains(metrics, "\nallot_policy_valid 1") != isBad &&
			strings.Contains(page, "The policy is invalid") == isBad && strings.Contains(page, text)
		return unless(agree, "%q should be the trouble, and the page is %.2000s", text, page)
	})
}

func awaitReadiness(t *testing.T, replica *output, want int) {
	t.Helper()
	url := replica.await(t, `http=(\S+)`) + "/readyz"
	eventually(t, func() string {
		return unless(status(t, url) == want, "/readyz does not give %d:\n%s", want, replica)
	})
}

func TestChartRefusesABadPolicyAndOutlastsOneThatGetsIn(t *testing.T) {
	r := install(t, "--set-literal", "policy="+limitedTo(1))
	place := "configmap/" + r.home.namespace + "/allot/queues.yaml:3: "
	r.addNode("a", "8")
	replica := r.start()
	r.addPods("pod", 4, "1")
	r.awaitCounts(map[string]int{"on": 1, "QueueFull": 3})
	r.awaitPolicyTrouble(t, replica, "")

	r.home.awaitRefusal(releaseName, place, "queues.yaml", withTypo)
	r.home.awaitRefusal(releaseName, "there is no policy here", "queue.yaml", limitedTo(2))
	r.home.awaitRefusal(releaseName, "allot/yarn-site.xml:2: ",
		"fair-scheduler.xml", "<allocations/>", "yarn-site.xml", "<configuration>\n</c>")
	out, err := r.upgrade(withTypo)
	if err == nil || !strings.Contains(out, place) || !strings.Contains(out, "maximun") {
		t.Errorf("an upgrade with a typo gives %v and %s", err, out)
	}
	must(t, r.home.putConfigMap("another", false, "queues.yaml", withTypo))
	must(t, r.putConfigMap(releaseName, false, "queues.yaml", withTypo))
	saved := awaitSavedState(t, r.home.namespace, "")
	_, err = r.upgrade(limitedTo(2))
	must(t, err)
	r.awaitCounts(map[string]int{"on": 2, "QueueFull": 2})
	awaitSavedState(t, r.home.namespace, saved)

	// The key may be one that the new image knows.
	out, err = r.upgrade(withTypo, "--set", "image=allot:next")
	if err != nil || !strings.Contains(out, place) {
		t.Fatalf("an upgrade of the image and the policy gives %v and %s", err, out)
	}
	r.awaitPolicyTrouble(t, replica, place)
	r.home.awaitEvent(releaseName, "PolicyInvalid", "the old policy stays: "+place)
	tenant, token := r.newToken("tenant")
	r.bindBuiltIn("edit", tenant)
	for _, path := range []string{"/", "/api/v1/about"} {
		eventually(t, func() string {
			got := call(t, r.directly(replica, token), http.MethodGet, path, nil)
			isTold := strings.Contains(got, "The last good policy is in force") || strings.Contains(got, `"lastGood"`)
			return unless(isTold && !strings.Contains(got, "maximun"), "a tenant gets %.2000s", got)
		})
	}
	// All else can still be changed.
	_, err = r.upgrade(withTypo, "--set", "image=allot:next,replicas=3")
	must(t, err)

	replica.stop(t)
	replica = r.start()
	awaitReadiness(t, &replica.output, http.StatusOK)
	r.awaitPolicyTrouble(t, replica, place)
	r.deletePod("pod-0", 0)
	r.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})

	r.helm("rollback", releaseName, "3")
	r.awaitPolicyTrouble(t, replica, "")
	r.home.awaitEvent(releaseName, "PolicyValid", "")

	replica.stop(t)
	configMaps := core().ConfigMaps(r.home.namespace)
	must(t, configMaps.Delete(t.Context(), releaseName, metav1.DeleteOptions{}))
	replica = r.start()
	r.awaitPolicyTrouble(t, replica, "not found")
	r.addPod("later", "1")
	r.awaitCounts(map[string]int{"on": 2, "QueueFull": 2})

	// It can be mended while allot is down.
	replica.stop(t)
	_, err = r.upgrade(limitedTo(3))
	must(t, err)
	replica = r.start()
	r.awaitCounts(map[string]int{"on": 3, "QueueFull": 1})
	r.awaitPolicyTrouble(t, replica, "")
	replica.stop(t)
	replica.wantNoWarning(t)

	allot, err := logIn(t.Context(), r.home.namespace, releaseName)
	must(t, err)
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "patch", Resource: "configmaps", Namespace: r.home.namespace, Name: releaseName},
		{Verb: "create", Resource: "configmaps", Namespace: r.home.namespace},
		{Verb: "create", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "allot-state"},
	} {
		if r.may(allot, right) {
			t.Errorf("allot may %+v", right)
		}
	}
	r.uninstall()
	if _, err := configMaps.Get(t.Context(), "allot-state", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after an uninstall the state gives %v", err)
	}
}

func TestFirstInstallWithATypoSchedulesNothingUntilItIsMended(t *testing.T) {
	r := install(t, "--set-literal", "policy="+withTypo)
	r.addNode("a", "8")
	replica := r.start()
	defer replica.stop(t)
	r.addPods("pod", 2, "1")
	awaitReadiness(t, &replica.output, http.StatusOK)
	r.awaitPolicyTrouble(t, replica, "nothing is scheduled")
	r.home.awaitEvent(releaseName, "PolicyInvalid", "nothing is scheduled until it is mended: configmap/")
	wantAnswer(t, r.directly(replica, shared.Config.BearerToken), "/api/v1/policy", http.StatusServiceUnavailable)
	r.home.awaitRefusal(releaseName, "queues.yaml:1: ", "queues.yaml", "version: 9")
	r.awaitCounts(map[string]int{"nothing": 2})

	_, err := r.upgrade(limitedTo(1))
	must(t, err)
	r.awaitCounts(map[string]int{"on": 1, "QueueFull": 1})
	r.awaitPolicyTrouble(t, replica, "")
}

func TestChartChecksYourOwnConfigMapsTogether(t *testing.T) {
	theirs := newFixture(t)
	const capacities = `<configuration><property name="yarn.scheduler.capacity.root.queues" value="a"/>
		<property name="yarn.scheduler.capacity.root.a.capacity" value="${share}"/></configuration>`
	share := func(value string) string {
		return `<configuration><property name="share" value="` + value + `"/></configuration>`
	}
	must(t, theirs.putConfigMap("base", false, "queues.yaml", limitedTo(1), "yarn-site.xml", share("a-secret")))
	r := install(t, "--set", fmt.Sprintf("policyConfigMaps={%s/base,%[1]s/top}", theirs.namespace))
	replica := r.start()
	defer replica.stop(t)

	theirs.awaitRefusal("top", theirs.namespace+"/top/queues.yaml:3: ", "queues.yaml", withTypo)
	must(t, theirs.putConfigMap("top", false, "log.level", "INFO"))
	theirs.awaitRefusal("base", theirs.namespace+"/base/queues.yaml:3: ", "queues.yaml", withTypo)
	// What a later ConfigMap overrides has no say, until that is taken away.
	must(t, theirs.putConfigMap("top", false, "queues.yaml", limitedTo(2)))
	must(t, theirs.putConfigMap("base", false, "queues.yaml", withTypo, "yarn-site.xml", share("a-secret")))
	message := theirs.awaitRefusal("top", "/base/queues.yaml:3: ", "log.level", "INFO")
	if strings.Contains(message, "maximun") {
		t.Errorf("a refusal quotes another ConfigMap: %s", message)
	}
	must(t, theirs.putConfigMap("base", false, "yarn-site.xml", share("a-secret")))
	message = theirs.awaitRefusal("top", "/top/capacity-scheduler.xml:", "capacity-scheduler.xml", capacities)
	if strings.Contains(message, "a-secret") {
		t.Errorf("a refusal quotes another ConfigMap: %s", message)
	}
	must(t, theirs.putConfigMap("base", false, "yarn-site.xml", share("100")))
	must(t, theirs.putConfigMap("top", false, "capacity-scheduler.xml", capacities))

	// A ConfigMap with the release's name is the chart's only if the chart has made it.
	must(t, r.home.putConfigMap(releaseName, true, "queues.yaml", withTypo))
	out, err := r.upgrade(withTypo, "--set-json", "policyConfigMaps=[]")
	if err == nil || !strings.Contains(out, "allot/queues.yaml:3: ") {
		t.Errorf("a move to the chart's own ConfigMap with a typo gives %v and %s", err, out)
	}
}

func TestPolicyMayNearlyFillItsConfigMap(t *testing.T) {
	theirs := newFixture(t)
	must(t, theirs.putConfigMap("base", false, "queues.yaml", limitedTo(1)))
	r := install(t, "--set", fmt.Sprintf("policyConfigMaps={%s/base,%[1]s/top}", theirs.namespace))
	defer r.start().stop(t)
	// With the race detector on a busy machine, the check can outlast the webhook's usual timeout.
	const patch = `[{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 30}]`
	webhooks := shared.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	name := "policy." + releaseName + "." + r.home.namespace
	_, err := webhooks.Patch(t.Context(), name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	must(t, err)

	// These names compress little.
	large := []byte("version: 1\nsubmit: {users: [")
	for len(large) < 1<<20-1<<10 {
		large = append(large, rand.Text()+rand.Text()+","...)
	}
	large = append(large, "]}\n"...)
	theirs.awaitRefusal("top", "/top/queues.yaml:3: ", "queues.yaml", string(large)+"queus: {}")
	must(t, theirs.putConfigMap("top", false, "queues.yaml", string(large)))
	for saved := ""; len(saved) < len(large)/2; {
		saved = awaitSavedState(t, r.home.namespace, saved)
	}
}

func TestOnlyAReplicaStartsWithABadPolicyFile(t *testing.T) {
	f := newFixtureWithLease(t)
	f.writePolicy("queues: {default: {maximum: {cpu: 1}}}")
	f.addNode("a", "8")
	// The leader may not save its policy, as a leader of the first release does not.
	leader := f.startReplica(time.Hour, direct)
	leader.await(t, "level=INFO.*may not save its state")
	must(t, os.WriteFile(f.policyPath, []byte(withTypo), 0o600))
	replica := f.serve("--queues", f.policyPath, "--lease", f.namespace+"/allot")
	defer replica.stop(t)
	replica.await(t, "standing by until there is a valid policy")
	f.awaitRenewals()
	awaitReadiness(t, &replica.output, http.StatusServiceUnavailable)

	f.grantInNamespace(v1.GroupName, "configmaps", "get", "create", "patch")
	replica.await(t, "going on with the last good policy")
	awaitReadiness(t, &replica.output, http.StatusOK)
	leader.cancel()
	f.addPods("pod", 2, "1")
	f.awaitCounts(map[string]int{"on": 1, "QueueFull": 1})

	for _, source := range [][]string{
		{"--queues", f.policyPath, "--state-configmap", f.namespace + "/allot-state"},
		{"--queues-configmap", f.namespace + "/absent"},
	} {
		plain := f.serve(source...)
		err := plain.Wait()
		if plain.ProcessState.ExitCode() != 2 || strings.Contains(plain.output.String(), "msg=starting") {
			t.Errorf("%q gives %v:\n%s", source, err, &plain.output)
		}
	}
}
