package gangspec

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/allot-scheduler/allot/internal/host/gang"
)

// annotated takes keys and values in turn.
func annotated(pairs ...string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
	for i := 0; i < len(pairs); i += 2 {
		pod.Annotations[pairs[i]] = pairs[i+1]
	}
	return pod
}

func groupWith(t *testing.T, api API, spec string) *PodGroup {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("metadata: {name: g}\nspec: "+spec), &object.Object); err != nil {
		t.Fatal(err)
	}
	return &PodGroup{api, object}
}

func declareGroup(t *testing.T, api API, spec string, levels ...string) (*Declaration, error) {
	t.Helper()
	settings := Settings{Terms: Terms{Group: GroupName{api, "g"}}}
	return settings.Declare(Surroundings{Group: groupWith(t, api, spec), Levels: levels})
}

func sizes(list v1.ResourceList) string {
	return strings.TrimPrefix(fmt.Sprint(amountsOf(list)), "map")
}

// summary is a declaration, or its error, in one line.
func summary(d *Declaration, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	words := []string{fmt.Sprint(d.Minimum)}
	for _, role := range d.Roles {
		words = append(words, fmt.Sprint(role.Name, "=", role.Minimum))
		if role.Shape != nil {
			words = append(words, sizes(role.Shape.Requests))
		}
	}
	if len(d.Total) > 0 {
		words = append(words, "total", sizes(d.Total))
	}
	if d.Within.Required != "" {
		words = append(words, "required", d.Within.Required)
	}
	if d.Within.Preferred != "" {
		words = append(words, "preferred", d.Within.Preferred)
	}
	if d.AllWithin != (Level{}) {
		words = append(words, fmt.Sprint("all ", d.AllWithin))
	}
	if d.Disruption != gang.MinimumTogether {
		names := map[gang.Disruption]string{gang.Singly: "singly", gang.AllTogether: "whole"}
		words = append(words, names[d.Disruption])
	}
	if d.Timeout > 0 {
		words = append(words, map[bool]string{false: "soft", true: "hard"}[d.Hard], d.Timeout.String())
	}
	return strings.Join(append(words, d.Ignored...), " ")
}

// matches takes a part of an error's text for the whole.
func matches(got, want string) bool {
	part, isError := strings.CutPrefix(want, "error: ")
	return got == want || isError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part)
}

func TestAnnotationsAsPeopleTypeThem(t *testing.T) {
	const one = `[{"name": "a", "minMember": 1}]`
	for _, c := range []struct {
		want  string
		pairs []string
	}{
		{"4", []string{MinimumKey, " 4\n"}},
		{"5 leader=1 worker=4", []string{MinimumKey, "Leader = 1,\nworker: 4,"}},
		{"2 required topology.kubernetes.io/zone", []string{MinimumKey, "2", WithinKey, "ZONE"}},
		{"2 preferred example.com/Pod", []string{MinimumKey, "2", PreferWithinKey, "example.com/Pod"}},
		{"2 soft 1m30s", []string{MinimumKey, "2", TimeoutKey, "90"}},
		{"2 hard 26h0m0s", []string{MinimumKey, "2", TimeoutKey, "1D 2h", StyleKey, "Hard"}},
		{"error: not a whole number", []string{MinimumKey, "2.5"}},
		{"error: not a whole number", []string{MinimumKey, "1,000"}},
		{"error: at least 1", []string{MinimumKey, "-1"}},
		{"error: at least 1", []string{MinimumKey, "a=0"}},
		{"error: negative", []string{MinimumKey, "a=2 b=-1"}},
		{"error: twice", []string{MinimumKey, "a=1, A=1"}},
		{"error: without a name", []string{MinimumKey, "=1"}},
		{"error: more than the 5000", []string{MinimumKey, "99999999999999999999999"}},
		{"error: more than the 5000", []string{MinimumKey, "a=4000, b=4000"}},
		{"error: no allot.dev/gang-minimum", []string{WithinKey, "zone"}},
		{"2 required block preferred allot.dev/rack",
			[]string{MinimumKey, "2", WithinKey, "block", PreferWithinKey, "rack"}},
		{"2 required a preferred a allot.dev/gang-prefer-within has no effect, since it is no narrower than " +
			WithinKey + ".", []string{MinimumKey, "2", WithinKey, "a", PreferWithinKey, "a"}},
		{"error: key of a node label", []string{MinimumKey, "2", WithinKey, "one zone"}},
		{"error: not a length of time", []string{MinimumKey, "2", TimeoutKey, "5 minutes"}},
		{"error: negative", []string{MinimumKey, "2", TimeoutKey, "-5"}},
		{"error: above 0", []string{MinimumKey, "2", TimeoutKey, "0"}},
		{"error: 100 years", []string{MinimumKey, "2", TimeoutKey, "99999999999d"}},
		{"error: not soft or hard", []string{MinimumKey, "2", TimeoutKey, "5", StyleKey, "firm"}},
		{"error: no allot.dev/gang-timeout", []string{MinimumKey, "2", StyleKey, "hard"}},
		{"2 allot.dev/gang-minimum declares the gang, in place of " + TaskGroupsKey + ".",
			[]string{MinimumKey, "2", TaskGroupsKey, one}},

		{"2 head=2 [cpu:500 memory:1024] gpus=0 [nvidia.com/gpu:1] soft 15m0s", []string{TaskGroupsKey,
			`[{"name": "Head", "minMember": 2, "minResource": {"cpu": 0.5, "memory": "1Ki"}},
			  {"name": "gpus", "minMember": 0, "minResource": {"nvidia.com/gpu": "1"}}]`}},
		{"1 a=1 [] hard 1m0s",
			[]string{TaskGroupsKey, one, ParametersKey, "placeholderTimeoutInSeconds=60  gangSchedulingStyle=hard"}},
		{"1 a=1 [] soft 15m0s", []string{TaskGroupsKey, one, ParametersKey, "placeholderTimeoutInSeconds=0"}},
		{"1 a=1 [] required allot.dev/rack hard 15m0s",
			[]string{TaskGroupsKey, one, WithinKey, "rack", StyleKey, "hard"}},
		{"1 a=1 [] soft 15m0s In " + TaskGroupsKey + ", these have no effect: minResources.",
			[]string{TaskGroupsKey, `[{"name": "a", "minMember": 1, "minResources": {}}]`}},
		{`error: "timeout" is neither`, []string{TaskGroupsKey, one, ParametersKey, "timeout=5"}},
		{"error: is not JSON", []string{TaskGroupsKey, "[{name: a}]"}},
		{"error: not a JSON list", []string{TaskGroupsKey, `{"name": "a"}`}},
		{"error: string for minMember", []string{TaskGroupsKey, `[{"name": "a", "minMember": "1"}]`}},
		{"error: no minMember", []string{TaskGroupsKey, `[{"name": "a"}]`}},
		{`error: did you mean "cpu"`,
			[]string{TaskGroupsKey, `[{"name": "a", "minMember": 1, "minResource": {"vcore": 1}}]`}},
		{"error: unknown unit",
			[]string{TaskGroupsKey, `[{"name": "a", "minMember": 1, "minResource": {"memory": "1GB"}}]`}},
		{"error: more than the 1000", []string{TaskGroupsKey, `[{"name": "a", "minMember": 1001}]`}},
	} {
		if got := summary(SettingsOf(annotated(c.pairs...)).Declare(Surroundings{})); !matches(got, c.want) {
			t.Errorf("%q gives %q, not %q", c.pairs, got, c.want)
		}
	}
}

func TestPodGroupsDeclare(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{"{}", "0"},
		{"{minMember: 4, minTaskMember: {ps: 1, worker: 2}}", "4 ps=1 worker=2"},
		{"{minTaskMember: {ps: 1, worker: 2}}", "3 ps=1 worker=2"},
		{"{minMember: 1, minResources: {cpu: 2, requests.cpu: 2, limits.cpu: 4, pods: 2, count/pods: 2}}",
			"1 total [cpu:2000]"},
		{"{minMember: 1, minTaskMember: {a: 2}}", `1 The minTaskMember of the PodGroup "g" of scheduling.volcano.sh ` +
			"has no effect, since it adds up to more than minMember."},
		{"{minMember: many}", "error: wrong type"},
		{"{minMember: -1}", "error: negative"},
		{"{minMember: 5001}", "error: more than the 5000"},
		{"{minResources: {cpu: 9e99}}", "error: too large"},
	} {
		got := summary(declareGroup(t, Volcano, c.spec))
		if !matches(got, c.want) {
			t.Errorf("%s gives %q, not %q", c.spec, got, c.want)
		}
	}
}

func TestPodGroupsQueueIgnoredFieldsAndPhases(t *testing.T) {
	group := groupWith(t, Volcano, "{minMember: 2, queue: default, priorityClassName: high, networkTopology: {}}")
	if got := fmt.Sprintf("%q %v", group.Queue(), group.Ignored(nil)); got != `"" [priorityClassName]` {
		t.Errorf("the queue and the ignored fields are %s", got)
	}
	for counts, want := range map[PodCounts]string{
		{}: "Pending Inqueue", {Live: 2}: "Scheduling Inqueue", {Live: 2, Bound: 1}: "Scheduling Inqueue",
		{Live: 1, Bound: 1, Succeeded: 1}: "Running Running", {Succeeded: 2}: "Finished Completed",
	} {
		ofPlugins := &PodGroup{Plugins, group.Unstructured}
		if got := ofPlugins.StatusWith(counts).Phase + " " + group.StatusWith(counts).Phase; got != want {
			t.Errorf("with %+v the phases are %s, not %s", counts, got, want)
		}
	}
}

func TestNearestObjectHasTheSayOnEachKey(t *testing.T) {
	job := &metav1.ObjectMeta{Labels: map[string]string{MinimumKey: "8", TimeoutKey: "1m"}}
	if got := summary(SettingsOf(annotated(MinimumKey, "2"), job).Declare(Surroundings{})); got != "2 soft 1m0s" {
		t.Errorf("the gang is %q", got)
	}
	settings := SettingsOf(annotated(TaskGroupNameKey, "executor", ParametersKey, "gangSchedulingStyle=Hard"))
	if settings.Declares() || !settings.InGang() {
		t.Errorf("a role and parameters give %+v", settings)
	}
}

func TestRunTimeIsTheShorterOfDeadlineWithGraceAndAnnotation(t *testing.T) {
	for annotation, seconds := range map[string]float64{"": 90, "1h": 90, "10": 10} {
		pod := annotated(RunTimeKey, annotation, LifetimeKey, "2d")
		pod.Spec.ActiveDeadlineSeconds = new(int64(60))
		runTime, lifetime, err := SettingsOf(pod).Times(pod, 30*time.Second)
		if runTime.Seconds() != seconds || lifetime != 48*time.Hour || err != nil {
			t.Errorf("with %q the times are %s and %s, and the error %v", annotation, runTime, lifetime, err)
		}
	}
}

func FuzzDeclare(f *testing.F) {
	f.Add("a=1, b=2", "", "1d2h")
	f.Add("", `[{"name": "a", "minMember": 2, "minResource": {"cpu": "1"}, "affinity": {"podAffinity": {}}}]`, "")
	f.Fuzz(func(t *testing.T, minimum, taskGroups, timeout string) {
		pod := annotated(MinimumKey, minimum, TaskGroupsKey, taskGroups, TimeoutKey, timeout)
		d, err := SettingsOf(pod).Declare(Surroundings{})
		if err != nil {
			return
		}
		if d.Minimum < 0 || d.Minimum > MaxMembers || d.Timeout < 0 {
			t.Errorf("the gang is %s", summary(d, nil))
		}
		for _, role := range d.Roles {
			if role.Shape != nil && !IsPlaceholder(role.Placeholder("gang", &v1.Pod{})) {
				t.Errorf("the placeholder of %q is none", role.Name)
			}
		}
	})
}
