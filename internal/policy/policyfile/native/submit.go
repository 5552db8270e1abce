package native

import (
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// readSubmit reads who may use a queue. Any ACL that is written, even an empty ACL, ends the default for the subtree.
func readSubmit(v yamlfile.Value, q *policy.Queue) {
	if v.Present() {
		q.Submit = readACL(v)
		q.OpenToNamesakes = false
	}
}

func readACL(v yamlfile.Value) policy.ACL {
	switch {
	case isWord(v, everyone), isWord(v, policy.Anyone):
		return policy.Everyone()
	case isWord(v, nobody):
		return policy.ACL{}
	case !v.IsMap():
		v.Errorf("%q must be everyone, nobody, or {namespaces: [...], users: [...], groups: [...]}", v.Name())
		return policy.Everyone()
	}
	fields := v.Fields()
	defer fields.Close()
	users, groups, namespaces := fields.Get("users"), fields.Get("groups"), fields.Get("namespaces")
	acl := policy.ACL{Users: users.Texts(), Groups: groups.Texts(), Namespaces: namespaces.Texts()}
	for _, name := range acl.Namespaces {
		if name != policy.Anyone && !policy.IsNamespaceName(name) {
			namespaces.Errorf("%.80q is not a valid namespace name: use up to 63 of a-z, 0-9 and -, and no pattern",
				name)
		}
	}
	return policy.ACL{}.Union(acl)
}

// addSubmit writes an empty ACL only where it ends the default.
func addSubmit(m *mapping, q, usual *policy.Queue) {
	m.addIf(!q.Submit.IsNobody() || q.OpenToNamesakes != usual.OpenToNamesakes, "submit", writeACL(q.Submit))
}

func writeACL(acl policy.ACL) any {
	if acl.IsEveryone() {
		return everyone
	}
	if acl.IsNobody() {
		return nobody
	}
	acl = acl.Union(acl) // which sorts the names
	m := writeNames(acl.Users, acl.Groups)
	m.addIf(len(acl.Namespaces) > 0, "namespaces", acl.Namespaces)
	return m
}
