package admission

import (
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

func readPod(request *admissionv1.AdmissionRequest) (*v1.Pod, error) {
	var pod v1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return nil, fmt.Errorf("cannot read the pod: %w", err)
	}
	return &pod, nil
}

// route gives a pod the first of allot's scheduler names, unless it has one of them.
func route(request *admissionv1.AdmissionRequest, names []string) (verdict, error) {
	pod, err := readPod(request)
	if err != nil || slices.Contains(names, pod.Spec.SchedulerName) {
		return verdict{}, err
	}
	return verdict{patch: []operation{add("/spec/schedulerName", names[0])}}, nil
}

// unbind takes from a new pod what a binding has written on the pod that it is a copy of, so that it is scheduled anew.
func unbind(request *admissionv1.AdmissionRequest) (v verdict, err error) {
	pod, err := readPod(request)
	if err != nil {
		return v, err
	}
	for _, key := range keys.BindAnnotations {
		if _, found := pod.Annotations[key]; found {
			v.patch = append(v.patch, remove("/metadata/annotations/"+pointerEscapes.Replace(key)))
		}
	}
	if len(v.patch) == 0 {
		return v, nil
	}
	if pod.Spec.NodeName != "" {
		v.patch = append(v.patch, remove("/spec/nodeName"))
	}
	v.warnings = []string{"allot has removed the record of an earlier binding, and schedules the pod anew"}
	return v, nil
}
