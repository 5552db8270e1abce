package distribution

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// Cloudera Manager's JSON has the tags of the allocation file as its keys, but for these.
const (
	queuesKey    = "queues"
	usersKey     = "users"
	placementKey = "queuePlacementRules"
	innerKey     = "rules"
	schedulesKey = "schedulablePropertiesList"
	scheduleKey  = "scheduleName"
)

const (
	defaultSchedule = "default"
	noSchedules     = `allot has no schedules, and uses the configuration set "default" at all times`
)

// poolMarks are keys that neither allot's own format nor YuniKorn's has.
var poolMarks = []string{
	placementKey, schedulesKey, "defaultQueueSchedulingPolicy", "queueMaxAppsDefault", "userMaxAppsDefault",
	"schedulingPolicy", "aclSubmitApps",
}

// isAllocations reports whether a value is the content of yarn_fs_scheduled_allocations.
func isAllocations(v yamlfile.Value) bool {
	if !field(v, queuesKey, placementKey).IsList() {
		return false
	}
	return hasPoolMark(v) || field(v, usersKey).IsList()
}

func hasPoolMark(v yamlfile.Value) bool {
	queues := field(v, queuesKey)
	return slices.ContainsFunc(poolMarks, v.Has) || queues.IsList() && slices.ContainsFunc(queues.List(), hasPoolMark)
}

// isQuotedAllocations reports whether a value is that content as a string, copied out of an export with its quotes.
func isQuotedAllocations(v yamlfile.Value) bool {
	return strings.HasPrefix(word(v), "{") && strings.Contains(word(v), `"`+schedulesKey+`"`)
}

// readAllocations returns the <allocations> of an object, or of JSON within a string. It is nil after some errors.
func (s *search) readAllocations(v yamlfile.Value, name string) *hadoop.Element {
	if !v.IsMap() && !v.IsList() {
		path, text := v.Embedded(name)
		inner, ok := yamlfile.Parse(path, text, s.report)
		if !ok {
			return nil
		}
		v = inner
	}
	if v.RefuseTemplate(nil) {
		return nil
	}
	return s.readObject("allocations", v)
}

// readObject makes an element of a pool, a user, a rule or the whole file. The Fair Scheduler's reader judges it.
func (s *search) readObject(tag string, v yamlfile.Value) *hadoop.Element {
	e := hadoop.NewElement(tag, "", v.At(), s.report)
	if !v.IsMap() {
		v.Errorf("Cloudera Manager has keys and values for each <%s>, and this has none", tag)
	}
	isRoot := tag == "queue" && word(field(v, "name")) == "root"
	for _, entry := range v.RawEntries() {
		s.addEntry(e, entry, isRoot)
	}
	return e
}

func (s *search) addEntry(e *hadoop.Element, entry yamlfile.Value, isRoot bool) {
	key := strings.TrimSpace(entry.Name())
	switch {
	case !entry.Present() || s.report.Stopped():
	case strings.HasPrefix(key, "acl"):
		// An empty ACL names nobody, which XML says with one space.
		s.addChild(e, entry, cmp.Or(singleValue(entry), " "))
	case isEmpty(entry):
	case key == queuesKey:
		s.addObjects(e, "queue", entry)
	case key == usersKey:
		s.addObjects(e, "user", entry)
	case key == innerKey:
		s.addObjects(e, "rule", entry)
	case key == placementKey:
		s.addObjects(s.addChildAs("queuePlacementPolicy", e, entry, ""), "rule", entry)
	case key == schedulesKey:
		s.addDefaultSchedule(e, entry, isRoot)
	case isAttribute(e.Name, key):
		addAttribute(e, entry)
	case strings.HasPrefix(key, "impala"):
		s.report.WarnOncef("", entry.At(), "%.80s has no effect: it is for Impala's queries", key)
	case key == "weight" && isRoot && isOne(entry): // which Cloudera Manager always writes
	case entry.IsMap() && isSize(key):
		if text := spellResources(entry); text != "" {
			s.addChild(e, entry, text)
		}
	case entry.IsMap():
		s.addChild(e, entry, "{…}")
	case entry.IsList():
		s.addChild(e, entry, "[…]")
	default:
		s.addChild(e, entry, entry.Verbatim())
	}
}

func (s *search) addChild(parent *hadoop.Element, entry yamlfile.Value, text string) {
	s.addChildAs(strings.TrimSpace(entry.Name()), parent, entry, text)
}

func (s *search) addChildAs(tag string, parent *hadoop.Element, entry yamlfile.Value, text string) *hadoop.Element {
	child := hadoop.NewElement(tag, text, entry.At(), s.report)
	parent.Children = append(parent.Children, child)
	return child
}

func (s *search) addObjects(parent *hadoop.Element, tag string, list yamlfile.Value) {
	for _, item := range list.List() {
		parent.Children = append(parent.Children, s.readObject(tag, item))
	}
}

// addDefaultSchedule adds the settings that hold when no scheduling rule is active.
func (s *search) addDefaultSchedule(e *hadoop.Element, schedules yamlfile.Value, isRoot bool) {
	for _, schedule := range schedules.List() {
		if !schedule.IsMap() {
			schedule.Errorf("each item of %q must be keys and values", schedulesKey)
			continue
		}
		if name := field(schedule, scheduleKey); word(name) != "" && !strings.EqualFold(word(name), defaultSchedule) {
			s.report.WarnOncef(word(name), name.At(), "the schedule %.80q has no effect: %s", word(name), noSchedules)
			continue
		}
		for _, entry := range schedule.RawEntries() {
			if !strings.EqualFold(strings.TrimSpace(entry.Name()), scheduleKey) {
				s.addEntry(e, entry, isRoot)
			}
		}
	}
}

func isAttribute(tag, key string) bool {
	return tag == "rule" || tag != "allocations" && (key == "name" || key == "type")
}

func addAttribute(e *hadoop.Element, entry yamlfile.Value) {
	key := strings.TrimSpace(entry.Name())
	if _, repeated := e.Attribute(key); repeated {
		entry.Errorf("%.80q is given twice", key)
		return
	}
	e.AddAttribute(key, entry.Text(""))
}

func isOne(v yamlfile.Value) bool {
	x, err := strconv.ParseFloat(word(v), 64)
	return err == nil && x == 1
}

// singleValue returns a value with its blanks, and reports a list or an object.
func singleValue(v yamlfile.Value) string {
	if v.IsMap() || v.IsList() {
		return v.Text("")
	}
	return v.Verbatim()
}
