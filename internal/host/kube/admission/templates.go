package admission

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// restartAnnotation is what kubectl rollout restart writes.
const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

type fields = map[string]any

// child returns nil if there is no such object.
func child(parent fields, name string) fields {
	found, _ := parent[name].(fields)
	return found
}

func annotationsOf(object fields) fields { return child(child(object, "metadata"), "annotations") }

// workload is what admission needs of an object. Templates are found by their shape, so any operator's kind will do.
type workload struct {
	templates []template
	// strays are the paths of the submitters outside the templates, which an operator might still copy to a pod.
	strays []string
}

func readWorkload(raw []byte) (w workload, err error) {
	var object fields
	if err := json.Unmarshal(raw, &object); err != nil {
		return w, fmt.Errorf("cannot read the object: %w", err)
	}
	if isTemplate(object) {
		return workload{templates: []template{{fields: object}}}, nil
	}
	annotations := annotationsOf(object)
	if annotations[keys.UserAnnotation] != nil {
		w.strays = append(w.strays, "/metadata/annotations")
	}
	if driver, isSpark := sparkDriverOf(object); isSpark {
		w.templates = append(w.templates, driver)
	}
	w.search("/spec", object["spec"])
	return w, nil
}

func isTemplate(object fields) bool {
	_, found := child(object, "spec")["containers"].([]any)
	return found
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (w *workload) search(path string, value any) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, keys.UserAnnotation) {
			w.strays = append(w.strays, path)
		}
	case []any:
		for i, item := range value {
			w.search(path+"/"+strconv.Itoa(i), item)
		}
	case fields:
		if isTemplate(value) {
			w.templates = append(w.templates, template{path: path, fields: value})
			return
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if name == keys.UserAnnotation && w.isSparkDriverAt(path) {
				continue
			}
			w.search(path, name)
			w.search(path+"/"+pointerEscapes.Replace(name), value[name])
		}
	}
}

func (w workload) templateAt(path string) (template, bool) {
	if i := slices.IndexFunc(w.templates, func(t template) bool { return t.path == path }); i >= 0 {
		return w.templates[i], true
	}
	return template{}, false
}

// template is a pod, or a template of pods, at a JSON pointer.
type template struct {
	path string
	fields
	// application is set for the driver of a Spark application, and is that application's spec. Such a template is its
	// own metadata.
	application fields
}

// annotations returns the template's annotations, which may be nil, and their JSON pointer.
func (t template) annotations() (annotations fields, path string) {
	if t.application != nil {
		return child(t.fields, "annotations"), t.path + "/annotations"
	}
	return annotationsOf(t.fields), t.path + "/metadata/annotations"
}

func (t template) submitter() string {
	annotations, _ := t.annotations()
	text, _ := annotations[keys.UserAnnotation].(string)
	return text
}

func (t template) setSubmitter(text string) operation {
	only := fields{keys.UserAnnotation: text}
	annotations, path := t.annotations()
	switch {
	case child(t.fields, "metadata") == nil && t.application == nil:
		return add(t.path+"/metadata", fields{"annotations": only})
	case annotations == nil:
		return add(path, only)
	}
	return add(path+"/"+pointerEscapes.Replace(keys.UserAnnotation), text)
}

// isAlike reports whether two templates make the same pods, whoever has submitted or restarted them.
func (t template) isAlike(other template) bool {
	if t.application != nil {
		return reflect.DeepEqual(withoutSubmitters(t.application), withoutSubmitters(other.application))
	}
	essence := func(t template) []fields {
		labels, annotations := fields{}, fields{}
		maps.Copy(labels, child(child(t.fields, "metadata"), "labels"))
		maps.Copy(annotations, annotationsOf(t.fields))
		delete(annotations, keys.UserAnnotation)
		delete(annotations, restartAnnotation)
		return []fields{labels, annotations, child(t.fields, "spec")}
	}
	return reflect.DeepEqual(essence(t), essence(other))
}
