package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const (
	defaultGracePeriod = 30 * time.Second
	defaultTaskName    = "main"
)

// roleEntry is a role as written, before a table's row has had its say.
type roleEntry struct {
	Role
	pod   podEntry
	specs map[string]*model.Spec // rows that come out alike share a spec
}

// readJobs reads one entry of the jobs.
func (r *reader) readJobs(v yamlfile.Value) {
	if v.Has(yarnAppsKey) {
		r.readYARNApps(v)
		return
	}
	failed := v.Watch()
	fields := v.Fields()
	defer fields.Close()
	entry := Job{
		At:   v.At(),
		Name: readName(fields.Get("name"), "job"),
		Origin: policy.Origin{
			Requested: readText(fields.Get("queue"), "", maxQueueBytes),
			Namespace: readName(fields.Get("namespace"), "default"),
			User:      fields.Get("user").Text(policy.Nobody), Groups: fields.Get("groups").Texts(),
			NamespaceImplied: !fields.Get("namespace").Present(),
		},
		Arrival:  yamlfile.Parsed(fields.Get("at"), 0, quantity.ParseTime),
		Priority: int32(fields.Get("priority").Int(0, math.MinInt32, math.MaxInt32)),
		Gang:     fields.Get("gang").Bool(false),
		JobTerms: &JobTerms{Lifetime: yamlfile.Parsed(fields.Get("lifetime"), 0, quantity.ParseTime)},
	}

	groups := r.readTaskGroups(fields, &entry)
	readGangTerms(fields, &entry)

	var roles []roleEntry
	if v.Has("csv") && !v.Has("tasks") {
		roles = append(roles, r.readRole(v, fields, defaultTaskName))
	} else {
		roles = r.readRoles(fields.Require("tasks"))
	}
	checkGang(v, &entry, roles, groups)
	if !failed() {
		r.checkTaskNames(roles, groups)
	}
	if v.Has("csv") {
		r.readJobRows(fields, entry, roles, groups)
		return
	}
	fields.Require("name")
	r.countTaskGroups(entry.At, groups)
	r.builders = append(r.builders, func() {
		for _, role := range roles {
			role.Spec = r.spec(&role, entry.Origin.Namespace)
			entry.Roles = append(entry.Roles, new(role.Role))
		}
		r.addJob(&entry, groups)
	})
}

func (r *reader) readRoles(list yamlfile.Value) (roles []roleEntry) {
	readEach(list.List(), func(v yamlfile.Value) {
		fields := v.Fields()
		role := r.readRole(v, fields, readName(fields.Get("name"), defaultTaskName))
		role.Together, role.Parts = readNearness(fields), readParts(fields.Get("parts"))
		fields.Close()
		isDriver := func(other roleEntry) bool { return other.Driver }
		if role.Driver && (role.Count != 1 || slices.ContainsFunc(roles, isDriver)) {
			v.Errorf("a job has at most one driver")
		}
		roles = append(roles, role)
	})
	if list.IsList() && len(roles) == 0 {
		list.Errorf("a job needs a task")
	}
	return roles
}

func (r *reader) readRole(v yamlfile.Value, fields *yamlfile.Fields, name string) roleEntry {
	role := roleEntry{Role: Role{At: v.At(), RoleTerms: &RoleTerms{Name: name}}}
	role.Count = fields.Get("count").Int(1, 0, MaxTasks)
	role.Driver = fields.Get("driver").Bool(false)
	role.Duration = yamlfile.Parsed(fields.Get("duration"), Forever, quantity.ParseTime)
	role.GracePeriod = yamlfile.Parsed(fields.Get("gracePeriod"), defaultGracePeriod, quantity.ParseTime)
	role.RunTime = yamlfile.Parsed(fields.Get("runTime"), 0, quantity.ParseTime)
	role.StartOn = fields.Get("startOn").Text("")
	role.Delay = yamlfile.Parsed(fields.Get("delay"), 0, quantity.ParseTime)
	role.pod = r.readPod(fields)
	role.Prefer = role.pod.prefer
	if role.Delay > 0 && role.StartOn != "" {
		fields.Get("delay").Errorf(`a task that is found running, by "startOn", has no "delay"`)
	}
	role.Minimum = optionalCount(fields.Get("minimum"), role.Count)
	if role.Driver && role.Minimum != nil && *role.Minimum == 0 {
		fields.Get("minimum").Errorf("a gang needs its driver")
	}
	role.MaxUnavailable = optionalCount(fields.Get("maxUnavailable"), MaxTasks)
	return role
}

func optionalCount(v yamlfile.Value, highest int) *int {
	if !v.Present() {
		return nil
	}
	return new(v.Int(0, 0, highest))
}

// readJobRows makes a job of each row. The columns that describe tasks apply to every role but a driver.
func (r *reader) readJobRows(fields *yamlfile.Fields, entry Job, roles, groups []roleEntry) {
	splitAt := r.readResources(fields.Get("splitAt"))
	for _, name := range splitAt.Names() {
		if splitAt[name] == 0 {
			fields.Get("splitAt").Errorf("nothing can be split into tasks of 0 %s", name)
			delete(splitAt, name)
		}
	}
	for i := range roles {
		roles[i].specs = map[string]*model.Spec{}
	}
	rows := r.readRows(fields, "name", "queue", "namespace", "user", "groups", "at", "priority", "gang",
		"count", "duration", "runTime", "startOn", "resources", "labels", "nodeSelector")
	size := rows.size() + sizeOf(fields, "queue", "namespace", "user", "groups")
	for _, w := range rows.all {
		for i := range roles {
			r.countTasks(w.At, roles[i].countIn(w, splitAt), size+roles[i].pod.size)
		}
		r.countTaskGroups(w.At, groups)
	}
	r.builders = append(r.builders, func() { r.addJobRows(rows, entry, roles, groups, splitAt) })
}

// countIn returns how many tasks the role has in a row, at a small part of the cost of making them.
func (role *roleEntry) countIn(w row, splitAt resource.Amounts) int {
	if role.Driver {
		return role.Count
	}
	parts := partsOf(splitAt, func(name string) int64 { return w.amount(name, role.pod.request[name]) })
	return w.int("count", role.Count, 0, MaxTasks) * int(min(parts, MaxTasks+1))
}

func (r *reader) addJobRows(rows *rows, entry Job, roles, groups []roleEntry, splitAt resource.Amounts) {
	rows.readDates()
	for i, w := range rows.all {
		job := entry
		job.At, job.Name = w.At, w.name(entry.Name, i)
		job.Origin = policy.Origin{
			Requested: w.text("queue", entry.Origin.Requested), Namespace: w.text("namespace", entry.Origin.Namespace),
			User: w.text("user", entry.Origin.User), Groups: w.list("groups", entry.Origin.Groups),
			NamespaceImplied: entry.Origin.NamespaceImplied && w.text("namespace", "") == "",
		}
		job.Priority = w.priority(entry.Priority)
		job.Gang = w.bool("gang", entry.Gang)
		w.setArrival(&job.Arrival)
		for _, role := range roles {
			if !role.Driver {
				role.fill(w)
				if column := w.plain["duration"]; column != "" && role.Duration == Forever {
					r.warnOnce(w.At, fmt.Sprintf("a job runs for ever where column %q is empty, as it is here", column))
				}
				isSplit := role.split(splitAt)
				job.Gang = job.Gang || isSplit
			}
			made := role.Role
			made.At, made.Spec = w.At, r.sharedSpec(&role, job.Origin.Namespace)
			job.Roles = append(job.Roles, &made)
		}
		r.addJob(&job, groups)
	}
}

func (role *roleEntry) fill(w row) {
	role.Count = w.int("count", role.Count, 0, MaxTasks)
	role.Duration = w.time("duration", role.Duration)
	role.RunTime = w.time("runTime", role.RunTime)
	role.StartOn = w.text("startOn", role.StartOn)
	role.pod.request = w.amounts(role.pod.request)
	role.pod.labels = w.texts(w.labels, role.pod.labels)
	role.pod.rules.NodeSelector = w.texts(w.selector, role.pod.rules.NodeSelector)
}

// split divides each task into the fewest equal tasks of at most the given size, rounding their requests up.
func (role *roleEntry) split(size resource.Amounts) (divided bool) {
	parts := partsOf(size, func(name string) int64 { return role.pod.request[name] })
	for name, amount := range role.pod.request {
		role.pod.request[name] = (amount + parts - 1) / parts
	}
	role.Count *= int(min(parts, MaxTasks+1))
	return parts > 1
}

func partsOf(size resource.Amounts, request func(name string) int64) int64 {
	parts := int64(1)
	for name, largest := range size {
		parts = max(parts, (request(name)+largest-1)/largest)
	}
	return parts
}

func (r *reader) sharedSpec(role *roleEntry, namespace string) *model.Spec {
	key := fmt.Sprintf("%q %t %s %q %q",
		namespace, role.Driver, role.pod.request, role.pod.labels, role.pod.rules.NodeSelector)
	if role.specs[key] == nil {
		role.specs[key] = r.spec(role, namespace)
	}
	return role.specs[key]
}

func (r *reader) addJob(job *Job, groups []roleEntry) {
	r.addTaskGroups(job, groups)
	r.checkLayout(job)
	for _, role := range job.Roles {
		r.countRequests(job.At, role.Spec, role.Count)
	}
	r.completeOrigin(job)
	r.Jobs = append(r.Jobs, job)
}

func (r *reader) completeOrigin(job *Job) {
	job.Origin.Job = cmp.Or(job.Origin.Job, job.Name)
	job.Origin.Quota = r.namespaces[job.Origin.Namespace].quota
	if job.Origin.Groups == nil {
		job.Origin.Groups = r.ownGroupOf(job.Origin.User)
	}
}

// ownGroupOf returns the groups of a user for whom none are given, in one list for all of that user's jobs.
func (r *reader) ownGroupOf(user string) []string {
	if r.ownGroups[user] == nil {
		r.ownGroups[user] = []string{user}
	}
	return r.ownGroups[user]
}
