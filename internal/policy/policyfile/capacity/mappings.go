package capacity

import (
	"regexp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// mapping is one of YARN's mapping rules, in whichever format it was written.
type mapping struct {
	at diag.Place
	// when is empty for all jobs.
	when   policy.Filter
	action action
	// target is a path with the model's variables, and perhaps defaultVariable.
	target   string
	create   bool
	fallback fallback
}

type action uint8

const (
	place action = iota
	reject
	setDefault
)

// fallback is what becomes of a job when a mapping's target is no use, as JSON rules spell it.
type fallback string

const (
	orSkip    fallback = "skip"
	orReject  fallback = "reject"
	orDefault fallback = "placeDefault"
)

// defaultVariable is root.default, or what a mapping has set for the job. The model has no such variable, so it is
// gone by the time that mappings are rules.
const defaultVariable = "{default}"

var variables = map[string]string{
	"%user":            policy.UserVariable,
	"%primary_group":   policy.PrimaryGroupVariable,
	"%secondary_group": policy.SecondaryGroupVariable,
	"%application":     policy.JobVariable,
	"%specified":       policy.RequestedVariable,
	"%default":         defaultVariable,
}

const appNameKey = "yarn.scheduler.queue-placement-rules.app-name"

// mappingReader reads the mapping rules in either of their formats.
type mappingReader struct{ source }

func (r mappingReader) readMappings() []mapping {
	switch format := r.global("mapping-rule-format"); {
	case format.Trimmed() == "json":
		if v := r.site.Get(appNameKey); v.Trimmed() != "" {
			v.WarnOfNoEffect(formatIsJSON)
		}
		return r.readJSONMappings(format)
	case format.Set && format.Trimmed() != "legacy":
		format.Errorf("%s must be legacy or json, not %.80q", format.Key, format.Trimmed())
	}
	return r.readLegacyMappings()
}

func (r mappingReader) readLegacyMappings() (mappings []mapping) {
	add := func(at diag.Place, when policy.Filter, path string) {
		if target, ok := r.readTarget(at, path); ok {
			mappings = append(mappings, mapping{at: at, when: when, target: target, create: true, fallback: orDefault})
		}
	}
	v := r.global("queue-mappings")
	for _, entry := range v.List() {
		switch parts := splitMapping(entry); {
		case len(parts) == 3 && parts[0] == "u":
			add(v.At, policy.Filter{Users: r.matchName(v.At, parts[1], "%user")}, parts[2])
		case len(parts) == 3 && parts[0] == "g":
			add(v.At, policy.Filter{Groups: r.matchName(v.At, parts[1], "")}, parts[2])
		default:
			v.Errorf("the mapping %.80q is neither u:USER:QUEUE nor g:GROUP:QUEUE", entry)
		}
	}
	v = r.site.Get(appNameKey)
	for _, entry := range v.List() {
		if parts := splitMapping(entry); len(parts) == 2 {
			add(v.At, policy.Filter{Jobs: r.matchName(v.At, parts[0], "%application")}, parts[1])
		} else {
			v.Errorf("the mapping %.80q is not APPLICATION:QUEUE", entry)
		}
	}
	return mappings
}

// splitMapping returns what is between the colons, or nil if any of that is empty.
func splitMapping(entry string) []string {
	parts := strings.Split(entry, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
		if parts[i] == "" {
			return nil
		}
	}
	return parts
}

// matchName returns a filter's entries for exactly one name, or none if that is the word for all.
func (r mappingReader) matchName(at diag.Place, name, all string) []string {
	if name == all {
		return nil
	}
	if name == policy.Anyone {
		r.report.Warnf(at, "* is not a wildcard here: it matches only the literal name *")
	}
	if name == policy.Anyone || strings.HasPrefix(name, "/") {
		return []string{"/^" + regexp.QuoteMeta(name) + "$/"}
	}
	return []string{name}
}

// readTarget translates the variables of a path. As in YARN, a variable is a whole name and never part of a name.
func (r mappingReader) readTarget(at diag.Place, path string) (target string, ok bool) {
	names := strings.Split(path, ".")
	for i, name := range names {
		name = strings.TrimSpace(name)
		if variable, isVariable := variables[name]; isVariable {
			names[i] = variable
			continue
		}
		if err := policy.CheckName(name); err != nil {
			r.report.Errorf(at, "in the mapping to %.80q, %v", path, err)
			return "", false
		}
		names[i] = name
		if strings.Contains(name, "%") {
			r.report.WarnOncef(name, at,
				"%q is taken as a queue's name: a variable is one of %%user, %%primary_group, %%secondary_group, "+
					"%%application, %%specified and %%default, alone between dots", name)
		}
	}
	return strings.Join(names, "."), true
}
