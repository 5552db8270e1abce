package cli

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const savedCluster = `apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: "4", pods: "9"}}}
  - {apiVersion: v1, kind: Service, metadata: {name: ignored}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: train, uid: u, labels: {allot.dev/queue: b}, annotations: {allot.dev/gang-minimum: "2"}}
    spec: {parallelism: 2}
  - apiVersion: v1
    kind: Pod
    metadata: {name: old, labels: {queue: a}, creationTimestamp: 2025-01-01T00:00:00Z}
    spec: {schedulerName: yunikorn, nodeName: n1, containers: [{resources: {requests: {cpu: 3}}}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: w0
      creationTimestamp: 2025-01-01T00:01:00Z
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: u}]
    spec: {schedulerName: allot, containers: [{resources: {requests: {cpu: 1}}}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: w1
      creationTimestamp: 2025-01-01T00:01:00Z
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: u}]
    spec: {schedulerName: allot, containers: [{resources: {requests: {cpu: 1}}}]}
`

// openPolicy begins a policy whose queues take every pod.
const openPolicy = "version: 1\nsubmit: everyone\n"

func edited(old, replacement string) string {
	return strings.Replace(savedCluster, old, replacement, 1)
}

func TestPreviewOfASavedClusterWaitsOutLongDelaysForAGang(t *testing.T) {
	present := file(t, openPolicy+"queues: {a: {}, b: {}}")
	proposed := file(t, openPolicy+"preemption: {reclaim: guarantee}\n"+
		"queues: {a: {}, b: {guarantee: {cpu: 2}, eviction: {guaranteeDelay: 2h}}}")
	asJSON, err := yaml.YAMLToJSON([]byte(savedCluster))
	if err != nil {
		t.Fatal(err)
	}
	fromWindows := "\ufeff" + strings.ReplaceAll(savedCluster, "\n", "\r\n")
	for _, saved := range []string{savedCluster, string(asJSON), fromWindows} {
		stdout, stderr, _ := run(t, "preview", proposed, "--present", present, "--from", file(t, saved))
		for _, want := range []string{
			"3 pods on 1 node", "root.a cpu 3 -> 0 -3 - - 0", "root.b cpu 0 -> 2 +2 - -> 2 - 2 -> 0",
			"default/old proposed root.a 2h0m guarantee default/w0, default/w1", "default/w1 proposed root.b n1",
		} {
			if !strings.Contains(spaced(stdout), want) {
				t.Fatalf("%q is not in:\n%s%s", want, stdout, stderr)
			}
		}
	}
	withoutB := file(t, openPolicy+"queues: {a: {}}")
	stdout, _, _ := run(t, "preview", withoutB, "--present", present, "--from", file(t, savedCluster))
	if !strings.Contains(stdout, "COULD NO LONGER START") {
		t.Errorf("without its queue, the gang gets:\n%s", stdout)
	}
}

func TestPreviewKnowsThatEvictionsCanFailAJob(t *testing.T) {
	const ignoring = "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},"
	present := file(t, openPolicy+"queues: {a: {}, b: {}}")
	proposed := file(t, openPolicy+"preemption: {loweredMaximum: true}\nqueues: {a: {}, b: {maximum: {cpu: 1}}}")
	for spec, want := range map[string]string{
		"":                             "root.b cpu 2 -> 1",
		"backoffLimit: 0,":             "The Job default/train would fail",
		"backoffLimit: 0, " + ignoring: "root.b cpu 2 -> 1",
	} {
		saved := strings.NewReplacer(
			"schedulerName: allot,", "schedulerName: allot, nodeName: n1,",
			"parallelism", spec+" parallelism",
			"gang-minimum", "other",
			`cpu: "4"`, `cpu: "5"`,
		).Replace(savedCluster)
		stdout, stderr, _ := run(t, "preview", proposed, "--present", present, "--from", file(t, saved))
		got := spaced(stdout)
		if !strings.Contains(got, want) || strings.Contains(got, "would fail") != strings.Contains(want, "would fail") {
			t.Errorf("with %q:\n%s%s", spec, stdout, stderr)
		}
	}
}

func TestPreviewNamesTheNamespacesThatAPolicyShutsOut(t *testing.T) {
	closed := file(t, "version: 1\nqueues: {a: {}, b: {}}")
	stdout, stderr, _ := run(t, "preview", closed, "--present", closed, "--from", file(t, savedCluster))
	for _, want := range []string{"submit: {namespaces: [a, default]}", "submit: {namespaces: [b, default]}"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("%q is not in:\n%s%s", want, stdout, stderr)
		}
	}
}

func TestPreviewRespectsAnotherSchedulersNomination(t *testing.T) {
	const nominee = `  - apiVersion: v1
    kind: Pod
    metadata: {name: theirs}
    spec: {schedulerName: default-scheduler, containers: [{resources: {requests: {cpu: 2}}}]}
`
	open := file(t, "version: 1")
	larger := edited(`cpu: "4"`, `cpu: "5"`)
	for status, want := range map[string]string{
		"":                                      "WOULD START",
		"    status: {nominatedNodeName: n1}\n": "No waiting pod would start.",
	} {
		stdout, stderr, _ := run(t, "preview", open, "--from", file(t, larger+nominee+status))
		if !strings.Contains(stdout, want) {
			t.Errorf("%q is not in:\n%s%s", want, stdout, stderr)
		}
	}
}

func TestPreviewSaysWhatIsWrongWithASavedCluster(t *testing.T) {
	for saved, want := range map[string]string{
		"NAME   STATUS\nn1     Ready":                      `f.yaml:1: this is not a Kubernetes object`,
		"{apiVersion: v1, kind: Pod, metadata: {name: p}}": "there are no nodes here",
		edited("{cpu: 3}", "{cpu: lots}"):                  `f.yaml:10: the Pod "old" cannot be read`,
		edited("metadata: {name: n1}", "spec: {}"):         "f.yaml:4: this Node has no name",
		edited("kind: Pod", "kind: pod"):                   `f.yaml:10: there is no kind "pod" in apiVersion "v1"`,
		edited("parallelism: 2", "parallelism: two"):       "spec.parallelism of type int32",
		edited("batch/v1", "v1"):                           `f.yaml:6: there is no kind "Job" in apiVersion "v1"`,
	} {
		_, stderr, status := run(t, "preview", file(t, "version: 1"), "--from", file(t, saved))
		if status != StatusFailed || !strings.Contains(stderr, want) {
			t.Errorf("got %d and %s, without %s", status, stderr, want)
		}
	}
}
