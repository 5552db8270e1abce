package hadoop

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Value is a property, which may be unset. An accessor that meets the wrong thing reports it and returns its default.
type Value struct {
	Key string
	// Setting is the key without the path of its queue, if it has such a path.
	Setting string
	// Text is not trimmed.
	Text   string
	At     diag.Place
	Set    bool
	report *diag.Report
}

// ValueOf lets the text of an element, which may be nil, be read as a property's is.
func ValueOf(e *Element, report *diag.Report) Value {
	if e == nil {
		return Value{report: report}
	}
	return Value{Key: "<" + e.Name + ">", Text: e.Text, At: e.At, Set: true, report: report}
}

// Or returns v if it is set, and else the other.
func (v Value) Or(other Value) Value {
	if v.Set {
		return v
	}
	return other
}

// Errorf reports an error at the value.
func (v Value) Errorf(format string, args ...any) { v.report.Errorf(v.At, format, args...) }

// Warnf reports a warning at the value. A value that has been copied to many queues gets one warning.
func (v Value) Warnf(format string, args ...any) {
	v.WarnOncef(v.Name()+"="+v.Trimmed(), format, args...)
}

// WarnOncef reports a warning at the value, as [diag.Report.WarnOncef] does.
func (v Value) WarnOncef(cause, format string, args ...any) {
	v.report.WarnOncef(cause, v.At, format, args...)
}

// WarnOfNoEffect warns that the value has no effect, if it is set. All queues share one warning for a key and a reason.
func (v Value) WarnOfNoEffect(why string) {
	if v.Set {
		v.WarnOncef(v.Name()+": "+why, "%.300s has no effect: %s", v.Key, why)
	}
}

// Name returns what the value has in common with the same setting of other queues.
func (v Value) Name() string { return cmp.Or(v.Setting, v.Key) }

// Trimmed returns the text without surrounding blanks.
func (v Value) Trimmed() string { return strings.TrimSpace(v.Text) }

// Bool returns true or false in any letter case. As in Hadoop, anything else gives the default.
func (v Value) Bool(otherwise bool) bool {
	switch text := strings.ToLower(v.Trimmed()); {
	case text == "true" || text == "false":
		return text == "true"
	case v.Set:
		v.Warnf("%s is %.80q, which is neither true nor false, and so means %t", v.Key, v.Trimmed(), otherwise)
	}
	return otherwise
}

// Int returns a decimal or hexadecimal number of 32 bits.
func (v Value) Int(otherwise int) int {
	if !v.Set {
		return otherwise
	}
	text, base := strings.ToLower(v.Trimmed()), 10
	if strings.HasPrefix(strings.TrimPrefix(text, "-"), "0x") {
		text, base = strings.Replace(text, "0x", "", 1), 16
	}
	n, err := strconv.ParseInt(text, base, 32)
	if err != nil {
		v.Errorf("%s must be a whole number up to %d, not %.80q", v.Key, math.MaxInt32, v.Trimmed())
		return otherwise
	}
	return int(n)
}

// Float returns a finite number, which may end in f or d as in Java.
func (v Value) Float(otherwise float64) float64 {
	if !v.Set {
		return otherwise
	}
	x, err := strconv.ParseFloat(strings.TrimRight(v.Trimmed(), "fFdD"), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		v.Errorf("%s must be a number, not %.80q", v.Key, v.Trimmed())
		return otherwise
	}
	return x
}

// List returns the items between commas, trimmed, without the empty items.
func (v Value) List() []string {
	if !v.Set {
		return nil
	}
	v.report.Check(itemLimit, strings.Count(v.Text, ","), v.At)
	if v.report.Stopped() {
		return nil
	}
	return splitList(v.Text)
}

// itemLimit is above the limit on queues, so that a list of too many queues gets that limit's message.
var itemLimit = diag.Limit{Max: 2 * policy.MaxQueues, Refusal: "this list has more than %d items"}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item := strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// ACL reads "user,user group,group", which is split at its first space.
func (v Value) ACL(otherwise policy.ACL) policy.ACL {
	if !v.Set {
		return otherwise
	}
	users, groups, _ := strings.Cut(v.Text, " ")
	return policy.ACL{}.Union(policy.ACL{Users: splitList(users), Groups: splitList(groups)})
}

// CheckedACL is ACL, and warns if the first space seems to be there only for the looks, or to stand within quotes.
func (v Value) CheckedACL(otherwise policy.ACL) policy.ACL {
	acl := v.ACL(otherwise)
	users, _, _ := strings.Cut(v.Text, " ")
	hasBlank := func(name string) bool { return strings.ContainsFunc(name, unicode.IsSpace) }
	misleads := strings.HasSuffix(users, ",") || strings.HasPrefix(users, "\n") || strings.ContainsAny(users, "“‘") ||
		slices.ContainsFunc(acl.Groups, hasBlank)
	if v.Set && misleads && len(acl.Groups) > 0 {
		v.WarnOncef(v.Text, "%s is split at its first space, into the users %.40q and the groups %.40q",
			v.Key, acl.Users, acl.Groups)
	}
	return acl
}
