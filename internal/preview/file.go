package preview

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// mostBytes bounds one file.
const mostBytes = 128 << 20

// SaveCommand writes all that a preview reads, but for pod groups.
const SaveCommand = "kubectl get nodes,namespaces,pods,jobs,cronjobs,replicasets,deployments,statefulsets,daemonsets,pdb,priorityclasses --all-namespaces --output yaml"

// ReadFiles puts a snapshot together from what kubectl has printed, as YAML or JSON. It returns nil if it has reported an error.
func ReadFiles(paths []string, report *diag.Report) *kube.Snapshot {
	failed, snapshot := report.Watch(), &kube.Snapshot{}
	for _, path := range paths {
		data, ok := report.ReadFile(path, mostBytes)
		if !ok {
			continue
		}
		documents, ok := yamlfile.ParseLarge(path, data, report)
		for _, document := range documents {
			if ok {
				add(snapshot, document, unstructured.Unstructured{})
			}
		}
	}
	if !failed() && snapshot.Nodes() == 0 {
		report.Errorf(diag.Place{File: paths[0]}, "there are no nodes here: save the cluster with %s", SaveCommand)
	}
	if failed() {
		return nil
	}
	return snapshot
}

// add takes an object or a list. The API server's own lists name the kind of their items only once, which is then in implied.
func add(snapshot *kube.Snapshot, v yamlfile.Value, implied unstructured.Unstructured) {
	if !v.IsMap() || !v.Has("kind") && implied.GetKind() == "" {
		v.Errorf(`this is no Kubernetes object, since it has no "kind": save the cluster with %s`, SaveCommand)
		return
	}
	fields := v.Fields()
	kind, version := fields.Get("kind").Text(implied.GetKind()), fields.Get("apiVersion").Text(implied.GetAPIVersion())
	ofItems, isList := strings.CutSuffix(kind, "List")
	var object unstructured.Unstructured
	if isList {
		object.SetKind(ofItems)
		object.SetAPIVersion(version)
		for _, item := range fields.Get("items").List() {
			add(snapshot, item, object)
		}
		return
	}
	if object.Object = v.Object(); object.Object == nil {
		return
	}
	object.SetKind(kind)
	object.SetAPIVersion(version)
	if err := snapshot.Add(&object); err != nil {
		v.Errorf("%v", err)
	}
}
