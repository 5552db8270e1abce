package scenario

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// readTaskGroups returns each group as a role, whose tasks are its placeholders. It gives the job YuniKorn's defaults.
func (r *reader) readTaskGroups(fields *yamlfile.Fields, job *Job) (groups []roleEntry) {
	list := fields.Get("taskGroups")
	if !list.Present() {
		return nil
	}
	isGang := fields.Get("gang")
	if !isGang.Bool(true) {
		isGang.Errorf(`a job with "taskGroups" is a gang`)
	}
	job.Gang = true
	job.GangTimeout = gang.DefaultTimeout
	entries := list.List()
	if list.IsList() && (len(entries) == 0 || len(entries) > gangspec.MaxPlaceholders) {
		list.Errorf("a job has from 1 to %d task groups", gangspec.MaxPlaceholders)
		return nil
	}
	members := 0
	readEach(entries, func(v yamlfile.Value) {
		group := r.readTaskGroup(v)
		if hasName(groups, group.Name) {
			v.Errorf("there is already a task group %q", group.Name)
		}
		members += group.Count
		groups = append(groups, group)
	})
	if members > gangspec.MaxPlaceholders {
		list.Errorf("task groups may have %d members in all", gangspec.MaxPlaceholders)
	}
	return groups
}

func (r *reader) readTaskGroup(v yamlfile.Value) roleEntry {
	fields := v.Fields()
	defer fields.Close()
	annotations := fields.Get("annotations")
	if annotations.Present() {
		annotations.Warnf("a task group's annotations have no effect")
	}
	role := Role{
		At:        v.At(),
		RoleTerms: &RoleTerms{Name: readName(fields.Require("name"), "")},
		Count:     fields.Require("minMember").Int(0, 0, gangspec.MaxPlaceholders),
	}
	return roleEntry{Role: role, pod: r.readShape(fields, "minResource"), specs: map[string]*model.Spec{}}
}

func hasName(roles []roleEntry, name string) bool {
	for i := range roles {
		if roles[i].Name == name {
			return true
		}
	}
	return false
}

func readGangTerms(fields *yamlfile.Fields, job *Job) {
	job.Together, job.Parts = readNearness(fields), readParts(fields.Get("parts"))
	style := fields.Get("gangStyle")
	job.GangTimeout = yamlfile.Parsed(fields.Get("gangTimeout"), job.GangTimeout, quantity.ParseTime)
	job.HardTimeout = yamlfile.OneOf(style, "soft", "soft", "hard") == "hard"
	if style.Present() && job.GangTimeout == 0 {
		style.Errorf(`"gangStyle" needs a "gangTimeout"`)
	}
}

// checkGang reports the keys that do not go with the way in which a job declares its gang.
func checkGang(v yamlfile.Value, job *Job, roles, groups []roleEntry) {
	hasMinimum := slices.ContainsFunc(roles, func(role roleEntry) bool { return role.Minimum != nil })
	hasOwnLayout := func(role roleEntry) bool { return role.Together != Nearness{} || role.Parts != nil }
	hasLayout := job.Together != Nearness{} || job.Parts != nil || slices.ContainsFunc(roles, hasOwnLayout)
	hasTerms := hasMinimum || hasLayout || job.GangTimeout > 0
	switch {
	case hasTerms && !job.Gang && !v.Has("csv"): // a table's rows may be gangs
		v.Errorf(`"minimum", "together", "preferTogether", "parts" and "gangTimeout" need "gang: true"`)
	case hasMinimum && groups != nil:
		v.Errorf(`with "taskGroups", the minimum is each group's "minMember", and a task has no "minimum"`)
	}
}

// checkTaskNames reports the tasks that are in no group. A misspelt name would leave its placeholders unused.
func (r *reader) checkTaskNames(roles, groups []roleEntry) {
	for i := range roles {
		if groups != nil && !hasName(groups, roles[i].Name) {
			r.report.Errorf(roles[i].At, "there is no task group %q: a task has the name of its group", roles[i].Name)
		}
	}
}

// addTaskGroups also gives each group without tasks a role of none, under which its placeholders are reported.
func (r *reader) addTaskGroups(job *Job, groups []roleEntry) {
	if len(groups) > 0 {
		job.JobTerms = new(*job.JobTerms) // since the specs of placeholders depend on the row's namespace
	}
	for i := range groups {
		entry := &groups[i]
		group := &TaskGroup{Name: entry.Name, MinMember: entry.Count, Spec: r.sharedSpec(entry, job.Origin.Namespace)}
		r.countRequests(job.At, group.Spec, group.MinMember)
		job.Gang = true
		job.TaskGroups = append(job.TaskGroups, group)
		if !job.hasRole(group.Name) {
			job.Roles = append(job.Roles, &Role{At: entry.At, Spec: group.Spec, RoleTerms: entry.RoleTerms})
		}
	}
}
