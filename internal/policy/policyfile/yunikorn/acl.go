package yunikorn

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// serviceAccountPrefix begins the names of Kubernetes's service accounts, and of their groups.
const serviceAccountPrefix = "system:serviceaccount"

// readACL reads "USERS GROUPS": two comma lists with one blank between them, either of which may be empty.
func readACL(v yamlfile.Value) policy.ACL {
	if !v.Present() {
		return policy.ACL{}
	}
	users, groups, _ := strings.Cut(v.Verbatim(), " ")
	switch {
	case v.IsList() || v.IsMap():
		v.Errorf(`%q must be one text, such as "alice,bob admins"`, v.Name())
		return policy.ACL{}
	case strings.Contains(groups, " "):
		v.Errorf("%q has more than one blank in %.80q: it takes one, between the users and the groups",
			v.Name(), v.Verbatim())
		return policy.ACL{}
	case v.Text("") == policy.Anyone:
		return policy.Everyone()
	case users == policy.Anyone || groups == policy.Anyone:
		v.Warnf(`the names in %q have no effect: its "*" lets everyone in`, v.Name())
		return policy.Everyone()
	case strings.HasSuffix(users, ",") && groups != "":
		v.Warnf("the blank after the comma ends the users of %q, so %.80q is read as groups", v.Name(), groups)
	}
	return policy.ACL{Users: readACLNames(v, users, userNames), Groups: readACLNames(v, groups, groupNames)}
}

func readACLNames(acl yamlfile.Value, list string, kind *nameKind) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		switch {
		case name == "":
		case kind.legalInACL.MatchString(name):
			names = append(names, name)
		case strings.HasPrefix(name, serviceAccountPrefix) && kind.legal.MatchString(name):
			// allot names a pod's user after its service account, so without such names an ACL could name nobody.
			acl.Warnf("%q lets in the %s %q, which YuniKorn drops for its colons", acl.Name(), kind.word, name)
			names = append(names, name)
		case name == policy.Anyone:
			acl.Warnf(`"*" has no effect in %q: as in YuniKorn, it means everyone only as a whole list`, acl.Name())
		default:
			acl.Warnf("the %s %.80q has no effect in %q: as in YuniKorn, it is dropped for its characters",
				kind.word, name, acl.Name())
		}
	}
	return names
}
