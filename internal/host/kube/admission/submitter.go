package admission

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// submission is a request to create or change a pod, or a workload with templates of pods.
type submission struct {
	by             keys.Submitter
	object, former workload // former is empty for a new object
}

func read(request *admissionv1.AdmissionRequest) (s submission, err error) {
	s.by = submitterOf(request)
	s.object, err = readWorkload(request.Object.Raw)
	if err != nil {
		return s, err
	}
	if len(s.object.strays) > 0 {
		return s, fmt.Errorf("%s is at %s, outside a pod template, where allot cannot vouch for it",
			keys.UserAnnotation, s.object.strays[0])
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
		due, err := s.dueSubmitter(t)
		if err != nil {
			return verdict{}, err
		}
		if due == t.submitter() {
			continue
		}
		v.patch = append(v.patch, t.setSubmitter(due))
		if before, valid := keys.ParseSubmitter(t.submitter()); valid && before.User != s.by.User {
			const format = "allot counts the new pods toward %q, and no longer toward %q"
			v.warnings = append(v.warnings, fmt.Sprintf(format, s.by.User, before.User))
		}
	}
	return v, nil
}

// verify sees the object as it will be stored, since another webhook may have named allot after record was passed over.
// A template that is left without a submitter runs as its service account.
func verify(request *admissionv1.AdmissionRequest) (verdict, error) {
	s, err := read(request)
	if err != nil {
		return verdict{}, err
	}
	for _, t := range s.object.templates {
		due, err := s.dueSubmitter(t)
		if err != nil {
			return verdict{}, err
		}
		if t.submitter() != "" && t.submitter() != due {
			return verdict{}, s.forged(t)
		}
	}
	return verdict{}, nil
}

// dueSubmitter returns what a template must say: who has last changed it.
func (s submission) dueSubmitter(t template) (string, error) {
	former, existed := s.former.templateAt(t.path)
	unchanged := existed && t.isAlike(former)
	stated := t.submitter()
	switch {
	// A new submitter would have a Deployment replace its pods.
	case unchanged && (stated == "" || stated == former.submitter()):
		return former.submitter(), nil
	// A restore from a backup, kubectl's rollout undo, and its Job from a CronJob copy an earlier submitter's template.
	case !unchanged || s.isOwn(stated):
		return s.by.String(), nil
	}
	return "", s.forged(t)
}

// isOwn reports whether a stated submitter is true, though it may lack groups. Such a submitter is still replaced,
// since a group that is left out has limits too.
func (s submission) isOwn(text string) bool {
	stated, valid := keys.ParseSubmitter(text)
	isForeign := func(group string) bool { return !slices.Contains(s.by.Groups, group) }
	return valid && stated.User == s.by.User && !slices.ContainsFunc(stated.Groups, isForeign)
}

func (s submission) forged(t template) error {
	return fmt.Errorf("%q may not claim to be %.200s: remove the annotation %s, and allot records the submitter",
		s.by.User, t.submitter(), keys.UserAnnotation)
}
