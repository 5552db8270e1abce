package kube

import (
	"net/url"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Any pod can name any job of its namespace, by a label, an owner or a pod group. So where admission control vouches
// for submitters, each user has a job of that name to themselves. A pod is in another user's job only if a service
// account of that job has created it, as a Spark driver creates its executors.

// jobUsers has, for each job key, whose jobs the pods with that key are in.
type jobUsers map[string][]*jobMembers

// jobMembers counts the pods that have the same ties.
type jobMembers struct {
	ties
	groups []string
	pods   int
}

// ties is what relates a pod to the other pods of its job. The zero ties are those of a pod that is not counted.
type ties struct {
	jobKey string
	// user is the job's, submitter the pod's own, and account the user that the pod's containers act as.
	user, submitter, account string
	owner, workload          types.UID
	// creator is the pod whose token has created this one, if any.
	creator types.UID
	// unclaimed is set if no submitter was recorded, so that the service account stands in.
	unclaimed bool
}

// ownJobKey tells apart the jobs of one name and several users. It names the job to the engine, and names its gang.
func (id identity) ownJobKey() string { return ownJobKey(id.jobKey, id.ties.user) }

func ownJobKey(jobKey, user string) string {
	if user == "" {
		return jobKey
	}
	return strings.Replace(jobKey, "/", "@"+url.QueryEscape(user)+"/", 1)
}

// tiesOf returns the ties of a pod that is in a job of its own submitter's.
func tiesOf(pod *v1.Pod, id identity) ties {
	claim, _ := keys.ParseSubmitter(pod.Annotations[keys.UserAnnotation])
	t := ties{
		jobKey: id.jobKey, user: id.origin.User, submitter: id.origin.User, account: serviceAccountOf(pod),
		workload: id.workload, creator: claim.PodUID, unclaimed: pod.Annotations[keys.UserAnnotation] == "",
	}
	if owner := ownerOf(pod); owner != nil {
		t.owner = owner.UID
	}
	return t
}

// joinJob gives a pod that is not bound yet the user of the job that it belongs in.
func (s *Scheduler) joinJob(id *identity, pod *v1.Pod) {
	if !s.config.TrustUserAnnotation {
		return
	}
	id.ties = tiesOf(pod, *id)
	members := s.jobUsers.find(id.ties, s.creatorOf(pod))
	if members != nil && members.user != id.ties.user {
		id.ties.user, id.origin.User, id.origin.Groups = members.user, members.user, members.groups
	}
}

// creatorOf returns the ties of the pod that has created a pod, or the zero ties. If no token has named the creator,
// the owner stands in.
func (s *Scheduler) creatorOf(pod *v1.Pod) (creator ties) {
	claim, _ := keys.ParseSubmitter(pod.Annotations[keys.UserAnnotation])
	name, uid := claim.Pod, claim.PodUID
	if owner := ownerOf(pod); name == "" && owner != nil {
		name, uid = owner.Name, owner.UID
	}
	if record := s.pods[pod.Namespace+"/"+name]; record != nil && record.pod.UID == uid {
		creator = record.facts.ties
	}
	return creator
}

// find returns the members that a pod joins, or nil. Users may share a service account, so the account alone decides
// only if the pod's creator is not known.
func (u jobUsers) find(pod, creator ties) *jobMembers {
	hasCreator, proven := creator.account == pod.submitter, pod.creator != ""
	goesByAccount := !hasCreator && !proven && strings.HasPrefix(pod.submitter, serviceAccountPrefix)
	all := u[pod.jobKey]
	for _, joins := range []func(*jobMembers) bool{
		func(m *jobMembers) bool { return hasCreator && m.user == creator.user },
		// The creator may have ended, and its pods stay together.
		func(m *jobMembers) bool { return proven && m.creator == pod.creator },
		func(m *jobMembers) bool { return m.user == pod.submitter },
		func(m *jobMembers) bool {
			return goesByAccount && (m.account == pod.submitter || m.submitter == pod.submitter)
		},
		// A trusted controller has made this pod, and a gang's pods may differ in their service accounts.
		func(m *jobMembers) bool {
			return pod.unclaimed && (m.unclaimed || pod.owner != "" && m.owner == pod.owner)
		},
	} {
		if i := slices.IndexFunc(all, joins); i >= 0 {
			return all[i]
		}
	}
	return nil
}

// move counts a pod under its new identity in place of the old. Either may have the zero ties.
func (u jobUsers) move(from, to identity) {
	if from.ties == to.ties {
		return
	}
	u.count(to, 1)
	u.count(from, -1)
}

func (u jobUsers) count(id identity, delta int) {
	if id.ties == (ties{}) {
		return
	}
	key := id.ties.jobKey
	all := u[key]
	i := slices.IndexFunc(all, func(m *jobMembers) bool { return m.ties == id.ties })
	if i < 0 {
		i, all = len(all), append(all, &jobMembers{ties: id.ties, groups: id.origin.Groups})
	}
	all[i].pods += delta
	if all[i].pods == 0 {
		all = slices.Delete(all, i, i+1)
	}
	u[key] = all
	if len(all) == 0 {
		delete(u, key)
	}
}

// withOwnKeys adds to some job keys those of each user's job.
func (u jobUsers) withOwnKeys(keys []string) []string {
	var all keySet
	for _, key := range keys {
		all.add(key)
		for _, m := range u[key] {
			all.add(ownJobKey(key, m.user))
		}
	}
	return all.keys
}
