package policy

import "slices"

// ACL is a set of jobs, by their user, any of the user's groups, or their namespace. The zero ACL is nobody.
type ACL struct{ Users, Groups, Namespaces []string }

// Everyone returns the ACL that has every user.
func Everyone() ACL { return ACL{Users: []string{Anyone}} }

// IsEveryone reports whether the ACL has every user.
func (a ACL) IsEveryone() bool {
	return slices.Contains(a.Users, Anyone) || slices.Contains(a.Groups, Anyone) ||
		slices.Contains(a.Namespaces, Anyone)
}

// IsNobody reports whether the ACL is empty.
func (a ACL) IsNobody() bool { return len(a.Users)+len(a.Groups)+len(a.Namespaces) == 0 }

// Union returns the ACL that has the jobs of both.
func (a ACL) Union(b ACL) ACL {
	if a.IsEveryone() || b.IsEveryone() {
		return Everyone()
	}
	return ACL{merge(a.Users, b.Users), merge(a.Groups, b.Groups), merge(a.Namespaces, b.Namespaces)}
}

func merge(x, y []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y))))
}

func (a ACL) has(o Origin) bool {
	return a.IsEveryone() || slices.Contains(a.Users, o.User) || slices.Contains(a.Namespaces, o.Namespace) ||
		slices.ContainsFunc(o.Groups, func(group string) bool { return slices.Contains(a.Groups, group) })
}
