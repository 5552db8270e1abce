package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// withAdvice completes a refusal, which may be nil, if the queue is misspelt or an entry in an ACL would admit the job.
func (s search) withAdvice(refusal *Refusal) *Refusal {
	if refusal != nil && refusal.closedLeaf != "" {
		refusal.Message += "; to admit it, " + s.advise(refusal.closedLeaf)
	}
	if refusal != nil && refusal.unknownTop != "" {
		refusal.Message += s.suggestTop(refusal.unknownTop)
	}
	return refusal
}

// suggestTop returns a further clause, or "". It looks only at the children of root, which every tenant may know.
func (s search) suggestTop(name string) string {
	var names []string
	for _, q := range s.declared[RootName].Children {
		names = append(names, q.Name)
	}
	if meant, found := diag.Nearest(name, names); found {
		return "; did you mean " + RootName + "." + meant + "?"
	}
	return ""
}

// advise says what to add to the policy so that a closed leaf admits the job, and locks out nobody whom it admits now.
// Tenants read the advice, so it never repeats the entries of an ACL.
func (s search) advise(leaf string) string {
	nearest := s.nearest(leaf)
	if s.importedACLKey != "" {
		return fmt.Sprintf("add that user to the %s of queue %s", s.importedACLKey, nearest.path)
	}
	var settings *Queue
	for _, q := range s.along(leaf) {
		settings = q
	}
	key, entries := "namespaces", []string{s.Namespace}
	if !s.namesNamespace() {
		key, entries = "users", []string{s.User}
	}
	where, caveat := "queue "+nearest.path, ""
	if nearest.path == RootName {
		where = "the top level"
	}
	if settings.OpenToNamesakes {
		// Once it is written, the ACL alone decides.
		admitted := slices.DeleteFunc(s.namesakes(leaf), func(name string) bool { return !IsNamespaceName(name) })
		entries = merge(entries, admitted)
		if s.isPickedForOthers(leaf) {
			caveat = ", and list in it also whom the placement rules send there"
		}
	}
	for i, entry := range entries {
		entries[i] = yamlText(entry)
	}
	list := fmt.Sprintf("%s: [%s]", key, strings.Join(entries, ", "))
	line := "submit: {" + list + "}"
	switch {
	case len(nearest.path) < len(leaf) && nearest.Parent:
		line, where = declaration(leaf, nearest.path, line), `the "queues" of `+where
	case !settings.Submit.IsNobody():
		line, where = list, `the "submit" of `+where
	}
	return fmt.Sprintf("add this to %s in the policy%s: %s", where, caveat, line)
}

// isPickedForOthers reports whether a rule may pick a leaf for jobs whose namespaces are not named like it.
func (p *Placer) isPickedForOthers(leaf string) bool {
	return slices.ContainsFunc(p.namesakes(leaf), func(name string) bool {
		return p.mayPick(leaf, Origin{User: name, Groups: []string{name, name}})
	})
}

// declaration returns the YAML that declares a leaf with one setting, below the nearest queue that is declared.
func declaration(leaf, nearest, setting string) string {
	names := strings.Split(leaf, ".")[strings.Count(nearest, ".")+1:]
	for i, name := range names {
		names[i] = yamlText(name)
	}
	return strings.Join(names, ": {queues: {") + ": {" + setting + "}" + strings.Repeat("}}", len(names)-1)
}

var plainWord = regexp.MustCompile(`^[a-z][-a-z0-9_]*$`)

// yamlText quotes a name unless YAML takes it for text as it stands.
func yamlText(name string) string {
	if plainWord.MatchString(name) && !slices.Contains([]string{"null", "true", "false"}, name) {
		return name
	}
	return strconv.Quote(name)
}
