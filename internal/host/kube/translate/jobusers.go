package translate

import (
	"net/url"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// JobUsers has, for each job key, whose jobs the pods with that key are in.
//
// Any pod can name any job of its namespace, by a label, an owner or a pod group. So where admission control vouches
// for submitters, each user has a job of that name to themselves. A pod is in another user's job only if a service
// account of that job has created it, as a Spark driver creates its executors.
type JobUsers map[string][]*jobMembers

// jobMembers counts the pods that have the same ties.
type jobMembers struct {
	Ties
	groups []string
	pods   int
}

// Ties is what relates a pod to the other pods of its job. A pod that is not counted has the zero Ties.
type Ties struct {
	jobKey string
	// user is the job's, submitter the pod's own, and account the user that the pod's containers act as.
	user, submitter, account string
	owner, workload          types.UID
	// creator is the pod whose token has created this pod, if any.
	creator types.UID
	// unrecorded is set if no submitter was recorded, so that the service account counts as the submitter.
	unrecorded bool
}

// Job tells apart the jobs of one name and several users. It names the job to the engine, and names its gang.
func (id Identity) Job() string { return userJobKey(id.JobKey, id.Ties.user) }

func userJobKey(jobKey, user string) string {
	if user == "" {
		return jobKey
	}
	return strings.Replace(jobKey, "/", "@"+url.QueryEscape(user)+"/", 1)
}

// Workload is the same for the pods of one workload that are in several users' jobs, as they are when a second user
// changes its template. It is empty for a pod that has no workload, or is not counted.
func (id Identity) Workload() string {
	if id.Ties.workload == "" {
		return ""
	}
	return string(id.Ties.workload) + "/" + id.Ties.jobKey
}

// tiesOf returns the ties of a pod that is in a job of its own submitter's.
func tiesOf(pod *v1.Pod, id Identity) Ties {
	recorded := pod.Annotations[keys.UserAnnotation]
	submitter, _ := keys.ParseSubmitter(recorded)
	t := Ties{
		jobKey: id.JobKey, user: id.Origin.User, submitter: id.Origin.User, account: serviceAccountOf(pod),
		workload: id.workload, creator: submitter.PodUID, unrecorded: recorded == "",
	}
	if owner := OwnerOf(pod); owner != nil {
		t.owner = owner.UID
	}
	return t
}

// CreatorOf names the pod that may have created a pod. If no token has named the creator, it is the owner.
func CreatorOf(pod *v1.Pod) (key string, uid types.UID) {
	submitter, _ := keys.ParseSubmitter(pod.Annotations[keys.UserAnnotation])
	if owner := OwnerOf(pod); submitter.Pod == "" && owner != nil {
		return pod.Namespace + "/" + owner.Name, owner.UID
	}
	return pod.Namespace + "/" + submitter.Pod, submitter.PodUID
}

// Join gives a pod the user of the job that it belongs in. The creator has the zero Ties if it is not known.
func (u JobUsers) Join(id *Identity, pod *v1.Pod, creator Ties) {
	id.Ties = tiesOf(pod, *id)
	if members := u.find(id.Ties, creator); members != nil && members.user != id.Ties.user {
		id.joinUser(members.user, members.groups)
	}
}

func (id *Identity) joinUser(user string, groups []string) {
	id.Ties.user = user
	id.Origin.User, id.Origin.Groups = user, groups
}

// find returns the members that a pod joins, or nil. Users may share a service account, so the account alone decides
// only if the pod's creator is not known.
func (u JobUsers) find(pod, creator Ties) *jobMembers {
	hasCreator := creator.account == pod.submitter
	proven := pod.creator != ""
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
			return pod.unrecorded && (m.unrecorded || pod.owner != "" && m.owner == pod.owner)
		},
	} {
		if i := slices.IndexFunc(all, joins); i >= 0 {
			return all[i]
		}
	}
	return nil
}

// Move counts a pod under its new identity in place of the old identity. Either may have the zero Ties.
func (u JobUsers) Move(from, to Identity) {
	if from.Ties != to.Ties {
		u.count(to, 1)
		u.count(from, -1)
	}
}

func (u JobUsers) count(id Identity, delta int) {
	if id.Ties == (Ties{}) {
		return
	}
	key := id.Ties.jobKey
	all := u[key]
	i := slices.IndexFunc(all, func(m *jobMembers) bool { return m.Ties == id.Ties })
	if i < 0 {
		i = len(all)
		all = append(all, &jobMembers{Ties: id.Ties, groups: id.Origin.Groups})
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

// Jobs returns all that [Identity.Job] may be for the pods with a job key. A job may be listed more than once.
func (u JobUsers) Jobs(jobKey string) []string {
	jobs := []string{jobKey}
	for _, m := range u[jobKey] {
		jobs = append(jobs, userJobKey(jobKey, m.user))
	}
	return jobs
}
