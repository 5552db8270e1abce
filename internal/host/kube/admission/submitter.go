package admission

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// submission is a request to create or change a pod, or a workload with templates of pods.
type submission struct {
	by             keys.Submitter
	object, former workload // former is empty for a new object
}

func read(request *admissionv1.AdmissionRequest) (s submission, err error) {
	s.by = submitterOf(request)
	if s.object, err = readWorkload(request.Object.Raw); err != nil {
		return s, err
	}
	if len(s.object.strays) > 0 {
		return s, fmt.Errorf("%s is at %s, outside a pod template, where allot cannot vouch for it", keys.UserAnnotation, s.object.strays[0])
	}
	if request.Operation == admissionv1.Update {
		s.former, err = readWorkload(request.OldObject.Raw)
	}
	return s, err
}

func submitterOf(request *admissionv1.AdmissionRequest) keys.Submitter {
	user := request.UserInfo
	by := keys.Submitter{User: user.Username, Groups: user.Groups}
	names, uids := user.Extra[serviceaccount.PodNameKey], user.Extra[serviceaccount.PodUIDKey]
	namespace, _, err := serviceaccount.SplitUsername(user.Username)
	isOfNeighbour := err == nil && namespace == request.Namespace && len(names) == 1 && len(uids) == 1
	if isOfNeighbour && request.Resource.Resource == "pods" {
		by.Pod, by.PodUID = names[0], types.UID(uids[0])
	}
	return by
}

// record writes the submitter on each template.
func record(request *admissionv1.AdmissionRequest) (v verdict, err error) {
	s, err := read(request)
	if err != nil {
		return v, err
	}
	for _, t := range s.object.templates {
		due, err := s.dueClaim(t)
		if err != nil {
			return verdict{}, err
		} else if due == t.claim() {
			continue
		}
		v.patch = append(v.patch, t.setClaim(due))
		if before, valid := keys.ParseSubmitter(t.claim()); valid && before.User != s.by.User {
			v.warnings = append(v.warnings, fmt.Sprintf("allot counts the new pods toward %q, and no longer toward %q", s.by.User, before.User))
		}
	}
	return v, nil
}

// verify sees the object as it will be stored, since another webhook may have named allot after record was passed over.
// A template that is left without a claim runs as its service account.
func verify(request *admissionv1.AdmissionRequest) (verdict, error) {
	s, err := read(request)
	if err != nil {
		return verdict{}, err
	}
	for _, t := range s.object.templates {
		if due, err := s.dueClaim(t); err != nil {
			return verdict{}, err
		} else if t.claim() != "" && t.claim() != due {
			return verdict{}, s.forged(t)
		}
	}
	return verdict{}, nil
}

// dueClaim returns what a template must say: who has last changed it.
func (s submission) dueClaim(t template) (string, error) {
	former, existed := s.former.templateAt(t.path)
	unchanged := existed && t.isAlike(former)
	switch claim := t.claim(); {
	// A new claim would have a Deployment replace its pods.
	case unchanged && (claim == "" || claim == former.claim()):
		return former.claim(), nil
	// A restore from a backup, kubectl's rollout undo, and its Job from a CronJob copy an earlier submitter's template.
	case !unchanged || s.isOwn(claim):
		return s.by.String(), nil
	}
	return "", s.forged(t)
}

// isOwn reports whether a claim is true, if not whole. It is still replaced, since a group that is left out has limits too.
func (s submission) isOwn(claim string) bool {
	claimed, valid := keys.ParseSubmitter(claim)
	return valid && claimed.User == s.by.User && !slices.ContainsFunc(claimed.Groups, func(group string) bool { return !slices.Contains(s.by.Groups, group) })
}

func (s submission) forged(t template) error {
	return fmt.Errorf("%q may not claim to be %.200s: remove the annotation %s, and allot records the submitter", s.by.User, t.claim(), keys.UserAnnotation)
}
