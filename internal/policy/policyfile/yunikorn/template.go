package yunikorn

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// template is a "childtemplate". The nearest template above a created leaf applies whole, and nothing else does.
type template struct {
	leaf *policy.Queue
	// sets has the keys of its properties.
	sets map[string]bool
}

// readTemplate returns a parent's own template or, if that says nothing, the inherited template.
func (r *reader) readTemplate(v yamlfile.Value, inherited template) template {
	if !v.Present() {
		return inherited
	}
	k := readKeys(v, "maxapplications", "properties", "resources")
	entries := k["properties"].Entries()
	p := r.readProperties(entries, defaultProperties)
	sets := map[string]bool{}
	for _, entry := range entries {
		if entry.Name() == quotaDelayKey {
			entry.Warnf("%s has no effect in a template: as in YuniKorn, it is for declared queues", quotaDelayKey)
		}
		if entry.Verbatim() != "" {
			sets[entry.Name()] = true
		}
	}
	p.quotaDelay = policy.Never

	leaf := r.newQueue("", p)
	leaf.At = v.At()
	leaf.MaxJobs = readMaxApplications(k["maxapplications"])
	readResources(k["resources"], leaf)
	lowerGuarantee(k["resources"], leaf)

	switch {
	case len(sets) == 0 && leaf.MaxJobs == nil && !listsResources(k["resources"]):
		v.Warnf("%q has no effect: it sets nothing, so the nearest one above it still applies", v.Name())
		return inherited
	case !r.createsQueues:
		v.Warnf(`%q has no effect: it is for the queues that rules create, and no rule has "create"`, v.Name())
	}
	return template{leaf, sets}
}

// listsResources counts even the amounts that are dropped, since they too make a template hide its ancestors'.
func listsResources(v yamlfile.Value) bool {
	k := readKeys(v, resourcesKeys...)
	return slices.ContainsFunc(resourcesKeys, func(key string) bool { return len(k[key].Entries()) > 0 })
}

// lowerGuarantee resolves a contradiction that YuniKorn refuses in a queue, but does not look for in a template.
func lowerGuarantee(resources yamlfile.Value, leaf *policy.Queue) {
	for _, name := range leaf.Guarantee.Names() {
		if maximum, capped := leaf.Maximum[name]; capped && leaf.Guarantee[name].Amount > maximum.Amount {
			resources.Warnf("the guarantee of %s is lowered to the template's max of %s",
				describe(name, leaf.Guarantee[name].Amount), describe(name, maximum.Amount))
			leaf.Guarantee[name] = maximum
		}
	}
}

// keepFromCreated keeps the properties of a parent from the queues that rules create below it.
// Own is the properties that the parent sets itself.
func (r *reader) keepFromCreated(l *level, own []yamlfile.Value) {
	// In the model a created parent would inherit the properties, and in YuniKorn it has none at all.
	created := r.newQueue("", defaultProperties)
	e := l.queue.Preemption
	if l.properties.priorityLast || e.Fence || e.MaximumDelay != created.Preemption.MaximumDelay {
		created.Parent = true
		created.Template = l.template.leaf
		l.queue.ParentTemplate = created
	}
	for _, entry := range own {
		key := entry.Name()
		if key != quotaDelayKey && !l.template.sets[key] && effectOf(entry).inherited() != defaultProperties {
			entry.Warnf(`as in YuniKorn, %s does not reach the queues that rules create below %s: `+
				`set it in "childtemplate" too`, key, l.path)
		}
	}
}
