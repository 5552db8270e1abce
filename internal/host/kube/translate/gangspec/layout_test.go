package gangspec

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// layoutOf is a pod's scopes, its rank and what has no effect, in one line. The pod's Job has 4 indexes.
func layoutOf(pod *v1.Pod) string {
	settings := SettingsOf(pod)
	if err := settings.Layout.Check(); err != nil {
		return "error: " + err.Error()
	}
	layout, ignored := new(Declaration).LayoutOf(Member{Pod: pod, Settings: settings, JobSize: 4})
	var words []string
	for _, scope := range layout.Scopes {
		words = append(words, fmt.Sprintf("%d:%s/%s", scope.Size, scope.Required, scope.Preferred))
	}
	if layout.HasRank {
		words = append(words, fmt.Sprint("#", layout.Rank))
	}
	if len(ignored) > 0 {
		return "error: " + strings.Join(append(words, ignored...), " ")
	}
	return strings.Join(words, " ")
}

func TestLayoutsAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		want  string
		pairs []string
	}{
		{"4:b/kubernetes.io/hostname", []string{PartSizeKey, " 4", PartWithinKey, "b ", PartPreferWithinKey, "Node"}},
		{"2:r/", []string{PartSizeKey, "ps: 1, Worker = 2", PartWithinKey, "r", RoleKey, "WORKER"}},
		{"", []string{PartSizeKey, "worker=2", PartWithinKey, "r", RoleKey, "leader"}},
		{"error: but neither", []string{PartSizeKey, "4"}},
		{"error: but no allot.dev/gang-part-size", []string{PartWithinKey, "r"}},
		{"error: not a whole number", []string{PartSizeKey, "0", PartWithinKey, "r"}},
		{"error: not a whole number", []string{PartSizeKey, "2 4", PartWithinKey, "r"}},
		{"error: key of a node label", []string{PartSizeKey, "2", PartWithinKey, "a rack"}},

		{"0:b/ 4:r/", []string{KueueRequiredKey, "b", kueueSliceLevelKey, "r", kueueSliceSizeKey, "4"}},
		{"0:/b", []string{KueuePreferredKey, "b"}},
		{"4:r/", []string{kueueSliceLevelKey, "r", jobSetIndexKey, "1"}},
		{"8:b/ 2:r/", []string{kueueLayersKey, `[{"topology": "b", "size": 8}, {"topology": "r", "size": "2"}]`}},
		{"error: each size divides",
			[]string{kueueLayersKey, `[{"topology": "b", "size": 8}, {"topology": "r", "size": 3}]`}},
		{"error: not a JSON list", []string{kueueLayersKey, `[{"topology": "b"}, {"topology": "r"}]`}},
		{"error: no effect without both", []string{kueueSliceLevelKey, "r"}},
		{"error: podset-group-name has no effect", []string{kueueGroupNameKey, "all"}},
		{"error: 2:a/ allot.dev/gang-part-size divides the pods into parts, in place of Kueue's",
			[]string{PartSizeKey, "2", PartWithinKey, "a", kueueSliceLevelKey, "r", kueueSliceSizeKey, "4"}},

		{"0:z/b 2:/r", []string{
			KAIRequiredKey, "z", kaiPreferredKey, "b", kaiSegmentSizeKey, "2", kaiSegmentPreferredKey, "r",
		}},
		{"error: segments have no effect", []string{kaiSegmentSizeKey, "2"}},
	} {
		if got := layoutOf(annotated(c.pairs...)); !matches(got, c.want) {
			t.Errorf("%q gives %q, not %q", c.pairs, got, c.want)
		}
	}
}

func TestRanksComeFromIndexes(t *testing.T) {
	const completion = "batch.kubernetes.io/job-completion-index"
	for _, c := range []struct {
		want  string
		pairs []string
	}{
		{" #3", []string{completion, "3"}},
		{" #11", []string{completion, "3", jobSetIndexKey, "2"}},
		{" #5", []string{"training.kubeflow.org/replica-index", "5"}},
		{" #5", []string{"volcano.sh/task-index", "5"}},
		{" #4", []string{leaderWorkerKey, "4", leaderSizeKey, "8", "apps.kubernetes.io/pod-index", "0"}},
		{" #3", []string{leaderWorkerKey, "4", leaderSizeKey, "9"}},
		{" #6", []string{kueueIndexLabelKey, "mine", "mine", "7", kueuePrefix + "pod-index-offset", "1"}},
		{" #7", []string{kaiIndexLabelKey, "mine", "mine", "7", completion, "3", jobSetIndexKey, "2"}},
		{"", []string{completion, "-1"}},
		// A pod that is not bound may be a copy of a pod that was.
		{"", []string{keys.GangRankAnnotation, "3"}},
	} {
		got := layoutOf(annotated(append(c.pairs, PartSizeKey, "4", PartWithinKey, "r")...))
		if got != "4:r/"+c.want {
			t.Errorf("%q gives %q, not %q", c.pairs, got, c.want)
		}
	}
}

func TestSlicesThatKueueHasPlacedAreLeftAsTheyAre(t *testing.T) {
	pod := annotated(kueueSliceLevelKey, "r", kueueSliceSizeKey, "4")
	pod.Spec.NodeSelector = map[string]string{v1.LabelHostname: "n"}
	if got := layoutOf(pod); got != "" {
		t.Errorf("the layout is %q", got)
	}
}

func TestVolcanosTiersAreThePolicysLevels(t *testing.T) {
	for topology, want := range map[string]string{
		"{highestTierAllowed: 1}":               "all {rack }",
		"{mode: Hard, highestTierAllowed: 2}":   "all {example.com/block }",
		"{highestTierName: Block}":              "all {example.com/block }",
		"{mode: soft, highestTierAllowed: 2}":   "all { rack}",
		"{highestTierAllowed: 3}":               "are the tiers 1 to 2, and it names 3",
		"{highestTierAllowed: 0}":               "are the tiers 1 to 2, and it names 0",
		"{highestTierName: spine}":              `"spine" is none of the policy's levels`,
		"{mode: hard}":                          "it has neither",
		"{mode: firm, highestTierAllowed: 1}":   "not hard or soft",
		"{mode: hard, highestTierAllowed: one}": "the wrong type",
	} {
		got := summary(declareGroup(t, Volcano, "{networkTopology: "+topology+"}", "example.com/block", "rack"))
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %q, without %q", topology, got, want)
		}
	}
	got := summary(declareGroup(t, Volcano, "{minMember: 2, networkTopology: {highestTierAllowed: 1}}"))
	if !strings.HasPrefix(got, "2 The networkTopology") || !strings.Contains(got, "lists no levels") {
		t.Errorf("without levels the gang is %q", got)
	}
}

func TestNativeGroupsOfEachRelease(t *testing.T) {
	const three = "schedulingPolicy: {gang: {minCount: 3}}"
	for spec, want := range map[string]string{
		three:                                    "3 singly",
		three + ", disruptionMode: Pod":          "3 singly",
		three + ", disruptionMode: {single: {}}": "3 singly",
		three + ", disruptionMode: PodGroup":     "3 whole",
		three + ", disruptionMode: {all: {}}":    "3 whole",

		"schedulingPolicy: {basic: {}}, schedulingConstraints: {topology: [{key: rack}]}": "0 all {rack }",
		"schedulingPolicy: {gang: {minCount: 5001}}":                                      "error: more than the 5000",
		"schedulingPolicy: {gang: {minCount: many}}":                                      "error: wrong type",
	} {
		if got := summary(declareGroup(t, Native, "{"+spec+"}")); !matches(got, want) {
			t.Errorf("%s gives %q, not %q", spec, got, want)
		}
	}
}

func TestNativeFieldsHaveNoEffectUnlessThePodsRepeatThem(t *testing.T) {
	pod := &v1.Pod{Spec: v1.PodSpec{PriorityClassName: "high", Priority: new(int32(9))}}
	for spec, want := range map[string]string{
		"priority: 0, preemptionPolicy: PreemptLowerPriority, workloadRef: {}": "[]",
		"priorityClassName: high, priority: 9, podGroupTemplateRef: {}":        "[]",
		"priorityClassName: low, priority: 1, preemptionPolicy: Never":         "[preemptionPolicy priorityClassName]",
		"priority: 1, resourceClaims: [{}], parentCompositePodGroupName: p": "[parentCompositePodGroupName priority " +
			"resourceClaims]",
	} {
		if got := fmt.Sprint(groupWith(t, Native, "{"+spec+"}").Ignored([]*v1.Pod{pod})); got != want {
			t.Errorf("%s gives %s, not %s", spec, got, want)
		}
	}
}
