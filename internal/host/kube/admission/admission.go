// Package admission is the webhook that records who submits a pod, routes pods to allot, and refuses a bad
// policy.
//
// It has no settings and reads nothing from the cluster. The webhook configurations of the Helm chart choose what is
// sent here, and leave alone the submitters that a trusted controller has recorded.
package admission

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxBytes is enough for an object and its former version, each as large as the API server takes.
const maxBytes = 8 << 20

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func add(path string, value any) operation { return operation{"add", path, value} }

func remove(path string) operation { return operation{Op: "remove", Path: path} }

// verdict admits an object, after a patch.
type verdict struct {
	patch    []operation
	warnings []string
}

// Handler returns the webhook's routes.
func Handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /record", func(w http.ResponseWriter, r *http.Request) { review(w, r, record) })
	routes.HandleFunc("POST /verify", func(w http.ResponseWriter, r *http.Request) { review(w, r, verify) })
	routes.HandleFunc("POST /unbind", func(w http.ResponseWriter, r *http.Request) { review(w, r, unbind) })
	routes.HandleFunc("POST /route/{schedulers...}", func(w http.ResponseWriter, r *http.Request) {
		review(w, r, func(request *admissionv1.AdmissionRequest) (verdict, error) {
			return route(request, strings.Split(r.PathValue("schedulers"), "/"))
		})
	})
	return http.MaxBytesHandler(routes, maxBytes)
}

// review answers an AdmissionReview. An error of judge refuses the object.
func review(w http.ResponseWriter, r *http.Request, judge func(*admissionv1.AdmissionRequest) (verdict, error)) {
	var asked admissionv1.AdmissionReview
	err := json.NewDecoder(r.Body).Decode(&asked)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil || asked.Request == nil {
		http.Error(w, "this is not an AdmissionReview", http.StatusBadRequest)
		return
	}
	v, err := judge(asked.Request)
	answer := &admissionv1.AdmissionResponse{UID: asked.Request.UID, Warnings: v.warnings}
	if err == nil && len(v.patch) > 0 {
		answer.PatchType = new(admissionv1.PatchTypeJSONPatch)
		answer.Patch, err = json.Marshal(v.patch)
	}
	answer.Allowed = err == nil
	if err != nil {
		answer.Result = &metav1.Status{
			Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: err.Error(),
		}
	}
	w.Header().Set("Content-Type", "application/json")
	// A client that has gone needs no answer.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: asked.TypeMeta, Response: answer})
}
