package fair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

var queueTags = []string{"queue", "pool"}

// declaration is all that the file says of one queue. Hadoop keeps settings by path, so that may be several elements.
type declaration struct {
	*section
	name     string
	misnamed bool
	isParent bool
}

// has reports whether a child with the tag is still unread.
func (d *declaration) has(tag string) bool {
	return slices.ContainsFunc(d.unread, func(e *hadoop.Element) bool { return e.Name == tag })
}

// declareRoot takes the queues at the top of the file, which are either root alone or its children.
func (r *reader) declareRoot(top *section) *declaration {
	root := &declaration{section: &section{report: r.report, tag: "queue", at: top.at}}
	queues := top.all(queueTags...)
	for _, e := range queues {
		if !strings.EqualFold(r.attribute(e, "name").Trimmed(), policy.RootName) {
			root.unread = append(root.unread, e)
			continue
		}
		if len(queues) > 1 {
			r.report.Errorf(e.At, "root must be the only queue in <allocations>: move the others into it")
		}
		root.at = e.At
		r.extend(root, e)
	}
	return root
}

// declare groups sibling elements by name, in the order of their first appearance.
func (r *reader) declare(siblings []*hadoop.Element) (declarations []*declaration) {
	byName := map[string]*declaration{}
	for _, e := range siblings {
		name := r.attribute(e, "name").Trimmed()
		d := byName[name]
		if d != nil {
			r.report.WarnOncef(d.at.String(), e.At,
				"queue %s is already declared on line %d, and the two count as one", name, d.at.Line)
		} else {
			d = &declaration{section: &section{report: r.report, tag: e.Name, at: e.At}, name: name}
			declarations = append(declarations, d)
			d.misnamed = !r.checkName(e, name)
			if d.misnamed {
				d.name = fmt.Sprintf("%.40q", name)
			} else {
				byName[name] = d
			}
		}
		r.extend(d, e)
	}
	return declarations
}

func (r *reader) checkName(e *hadoop.Element, name string) (legal bool) {
	err := policy.CheckName(name)
	if name == "" {
		r.report.Errorf(e.At, `<%s> needs a name, as in name="batch"`, e.Name)
	} else if err != nil {
		r.report.Errorf(e.At, "%v", err)
	}
	return err == nil
}

// extend adds one element to a declaration.
func (r *reader) extend(d *declaration, e *hadoop.Element) {
	d.include(e, "name", "type")
	kind := r.attribute(e, "type")
	if kind.Text != "parent" {
		kind.WarnOfNoEffect(`the only type is "parent"`)
	}
	isQueue := func(child *hadoop.Element) bool { return slices.Contains(queueTags, child.Name) }
	d.isParent = d.isParent || kind.Text == "parent" || slices.ContainsFunc(e.Children, isQueue)
}
