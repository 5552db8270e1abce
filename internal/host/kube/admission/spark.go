package admission

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// A Spark application need have no pod template. Its driver gets the annotations under "driver", and its executors join
// the driver's job as the pods that it creates.

// sparkDriverOf returns the driver of a SparkApplication or a ScheduledSparkApplication.
func sparkDriverOf(object fields) (driver template, isSpark bool) {
	version, _ := object["apiVersion"].(string)
	path, application := "/spec", child(object, "spec")
	if scheduled := child(application, "template"); scheduled != nil {
		path, application = "/spec/template", scheduled
	}
	driver = template{path + "/driver", child(application, "driver"), application}
	return driver, strings.HasPrefix(version, gangspec.SparkApplicationKind.Group+"/") && driver.fields != nil
}

// isSparkDriverAt reports whether a JSON pointer is that of a Spark driver's annotations.
func (w *workload) isSparkDriverAt(path string) bool {
	return slices.ContainsFunc(w.templates, func(t template) bool {
		_, own := t.annotations()
		return t.application != nil && own == path
	})
}

// withoutSubmitters returns a copy of some fields without the submitters, and without the objects that are then empty.
func withoutSubmitters(object fields) fields {
	rest := fields{}
	for name, value := range object {
		if inner, isObject := value.(fields); isObject {
			if kept := withoutSubmitters(inner); len(kept) > 0 {
				rest[name] = kept
			}
		} else if name != keys.UserAnnotation {
			rest[name] = value
		}
	}
	return rest
}
