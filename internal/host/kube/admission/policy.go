package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	v1 "k8s.io/api/core/v1"
)

const (
	// imageAnnotation is on the chart's ConfigMap, and names the image that is to read the policy.
	imageAnnotation = "allot.dev/image"
	// helmAnnotation is on all that Helm applies.
	helmAnnotation = "meta.helm.sh/release-name"
)

// maxFindings keeps an answer short enough to read.
const maxFindings = 10

// Findings is what is wrong with a policy. Each entry begins with its file and line.
type Findings struct{ Errors, Warnings []string }

// PolicyCheck reads the policy as it would be with one of its ConfigMaps changed. It fails if it cannot tell.
type PolicyCheck func(ctx context.Context, changed *v1.ConfigMap) (Findings, error)

// PolicyHandler returns the webhook that refuses a ConfigMap which would make the policy invalid.
func PolicyHandler(check PolicyCheck) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review(w, r, func(request *admissionv1.AdmissionRequest) (verdict, error) {
			return judgePolicy(r.Context(), request, check)
		})
	}), maxBytes)
}

func judgePolicy(ctx context.Context, request *admissionv1.AdmissionRequest, check PolicyCheck) (verdict, error) {
	var before, after v1.ConfigMap
	if err := json.Unmarshal(request.Object.Raw, &after); err != nil {
		return verdict{}, errors.New("this is not a ConfigMap")
	}
	isUpdate := json.Unmarshal(request.OldObject.Raw, &before) == nil
	after.Namespace = request.Namespace
	found, unknown := check(ctx, &after)
	errs := found.Errors[:min(len(found.Errors), maxFindings)]
	switch {
	case unknown != nil:
		return verdict{warnings: warnings("allot cannot check this policy: ", []string{unknown.Error()})}, nil
	case len(errs) == 0:
		return verdict{warnings: warnings("", found.Warnings[:min(len(found.Warnings), maxFindings)])}, nil
	// A policy that is bad already must not stop a change of labels or finalizers, nor an upgrade of all else.
	case isUpdate && hasSameData(&before, &after):
		return verdict{warnings: warnings("allot's policy is still invalid: ", errs)}, nil
	// Another release may know keys that this release does not.
	case changesImage(&before, &after):
		const doubt = "the image that is running would refuse this policy, and the new one may too: "
		return verdict{warnings: warnings(doubt, errs)}, nil
	}
	return verdict{}, errors.New("allot's policy would be invalid:\n" + strings.Join(errs, "\n"))
}

func hasSameData(a, b *v1.ConfigMap) bool {
	return maps.Equal(a.Data, b.Data) && maps.EqualFunc(a.BinaryData, b.BinaryData, bytes.Equal)
}

// changesImage counts a rollback to the first release's chart too, which names no image.
func changesImage(before, after *v1.ConfigMap) bool {
	was, is := before.Annotations[imageAnnotation], after.Annotations[imageAnnotation]
	return was != "" && is != was && (is != "" || after.Annotations[helmAnnotation] != "")
}

// warnings makes each text one line, since an API server drops a warning that has a control character.
func warnings(prefix string, texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, prefix+strings.Join(strings.Fields(text), " "))
	}
	return lines
}
