package yamlfile

import (
	"errors"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// decodeLimit is for one value, and is far above any pod's affinity or any node's taints.
var decodeLimit = diag.Limit{Max: 10_000, Refusal: "this setting has more than %d values"}

// Object returns a mapping as JSON would have it, for a Kubernetes object of any kind and release.
// It is nil after an error.
func (v Value) Object() map[string]any {
	failed := v.Watch()
	object, _ := v.plain().(map[string]any)
	if failed() {
		return nil
	}
	return object
}

// Decode fills a Kubernetes API type, refusing unknown fields.
func (v Value) Decode(into any) {
	if !v.Present() {
		return
	}
	v.file.report.Check(decodeLimit, v.Size(), v.At())
	if v.Stopped() {
		return
	}
	expanded, err := yaml.Marshal(v.plain())
	if err == nil {
		err = kubeyaml.UnmarshalStrict(expanded, into)
	}
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		_, cause, _ := strings.Cut(err.Error(), ": ") // drops the decoder's name
		v.Errorf("in %q: %s", v.name, strings.TrimPrefix(cause, "json: "))
	}
}

// plain returns the value in the types of an unstructured Kubernetes object. The parser's own decoding compares every
// key of a mapping with every other.
func (v Value) plain() any {
	switch {
	case !v.Present():
		return nil
	case v.IsMap():
		object := make(map[string]any, len(v.node.Content)/2)
		for _, entry := range v.Entries() {
			object[entry.name] = entry.plain()
		}
		return object
	case v.IsList():
		items := make([]any, len(v.node.Content))
		for i, n := range v.node.Content {
			items[i] = v.file.value(n).plain()
		}
		return items
	case v.node.ShortTag() == "!!str":
		return v.node.Value
	}
	return v.plainScalar()
}

func (v Value) plainScalar() (scalar any) {
	err := v.node.Decode(&scalar)
	if err != nil {
		v.Errorf("%v", err)
	}
	switch typed := scalar.(type) {
	case int:
		return int64(typed)
	case uint64:
		return float64(typed)
	case time.Time:
		return typed.Format(time.RFC3339Nano)
	}
	return scalar
}
