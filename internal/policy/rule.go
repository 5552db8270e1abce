package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// The variables of a rule's queue. A dot in a value becomes "_dot_", except in the first two.
const (
	RequestedVariable    = "{requested}"   // the queue that the task names
	ParentQueueVariable  = "{parentQueue}" // the queue that its namespace names
	NamespaceVariable    = "{namespace}"
	JobVariable          = "{job}"
	UserVariable         = "{user}"
	PrimaryGroupVariable = "{primaryGroup}"
	// SecondaryGroupVariable is the first further group for which the path up to and including it is declared.
	SecondaryGroupVariable = "{secondaryGroup}"
)

// Variables lists every variable.
var Variables = []string{
	RequestedVariable, ParentQueueVariable, NamespaceVariable, JobVariable, UserVariable, PrimaryGroupVariable,
	SecondaryGroupVariable,
}

// Rule is one attempt to find a job's queue. Rules are tried in order, and the first that yields a leaf wins.
//
// A rule is skipped, which is no failure, if its filters say so, a variable is empty, or its parent rule is skipped.
type Rule struct {
	At diag.Place
	// Queue is a path that may hold variables. Unless it is a full path, it is below Parent's result, or else root.
	// A requested or parent queue that is a full path, at the end of Queue, replaces all of it.
	Queue string
	// Reject refuses the job. Such a rule has nothing else but filters.
	Reject bool
	// Parent yields a parent queue. Its Final plays no part.
	Parent *Rule
	// Create allows queues that the policy does not declare, within the CreateDepth of the nearest declared queue.
	Create bool
	Names  Naming
	// The rule applies if When is empty or matches, and Unless does not match.
	When, Unless Filter
	// Final is the failures that end the search, so that the job is refused and does not fall to a later rule.
	Final Failure
}

// pattern returns the rule's queue below the queues of its parent rules, with the variables left in.
func (r Rule) pattern() string {
	if r.Parent == nil || IsFullPath(r.Queue) {
		return r.Queue
	}
	return r.Parent.pattern() + "." + r.Queue
}

// HeedsRequest reports whether the rule passes on the queue that a job asks for.
func (r Rule) HeedsRequest() bool { return strings.Contains(r.pattern(), RequestedVariable) }

// unfiltered returns a copy of the rule that applies to every job.
func (r Rule) unfiltered() *Rule {
	r.When, r.Unless = Filter{}, Filter{}
	if r.Parent != nil {
		r.Parent = r.Parent.unfiltered()
	}
	return &r
}

// Naming is how a rule reads a name that is not a full path.
type Naming string

// The namings, as policy files spell them.
const (
	// PathNames takes dots as separators.
	PathNames Naming = ""
	// FlatNames turns the dots of every variable into "_dot_", and allows only the names that [CheckPlainName] does.
	FlatNames Naming = "flat"
	// ShortNames looks for the path's first name throughout the declared tree, where it must be unique.
	ShortNames Naming = "short"
)

// Failure is a set of ways in which a rule can fail.
type Failure uint8

// The ways in which a rule can fail.
const (
	// Missing is a queue that does not exist and may not be created, or is a parent.
	Missing Failure = 1 << iota
	// Closed is a queue that is stopped, or that the job may not submit to.
	Closed
	// Invalid is an illegal name, or a leaf where the rule needs a parent.
	Invalid
	AnyFailure = Missing | Closed | Invalid
)

// Filter matches a task if any entry of any list does.
// An entry is a name, [Anyone], or an unanchored /regular expression/.
type Filter struct {
	Users, Groups, Namespaces, Jobs, Requested []string
}

// IsEmpty reports whether the filter has no entries.
func (f Filter) IsEmpty() bool { return len(f.Entries()) == 0 }

// Entries returns the entries of all the filter's lists.
func (f Filter) Entries() []string {
	return slices.Concat(f.Users, f.Groups, f.Namespaces, f.Jobs, f.Requested)
}

// patternOf returns the regular expression that an entry is, or nil if it is a name.
func patternOf(entry string) (*regexp.Regexp, error) {
	if len(entry) < 2 || entry[0] != '/' || entry[len(entry)-1] != '/' {
		return nil, nil
	}
	return regexp.Compile(entry[1 : len(entry)-1])
}

// MaxPatternBytes bounds all of a policy's regular expressions. Compiled, they take some hundred times their length.
const MaxPatternBytes = 256 << 10

// Refusal is why no queue takes a job.
type Refusal struct {
	// Failure is 0 if a rule rejected the job, or none applied.
	Failure Failure
	Message string
	// OfNamespace is set if a queue is closed to the job's namespace, whoever its user is.
	OfNamespace bool
	// closedLeaf is set if an entry in that leaf's ACL would admit the job.
	closedLeaf string
	// unknownTop is set to the name of a missing child of root.
	unknownTop string
}

func (r *Refusal) Error() string { return r.Message }

func refusef(failure Failure, format string, args ...any) *Refusal {
	return &Refusal{Failure: failure, Message: fmt.Sprintf(format, args...)}
}
