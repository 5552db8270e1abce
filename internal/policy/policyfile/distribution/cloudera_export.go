package distribution

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// These are the settings of Cloudera Manager that hold more than one value.
const (
	allocationsItem = "yarn_fs_scheduled_allocations"
	draftItem       = allocationsItem + "_draft"
	schedulesItem   = "yarn_fs_schedule_rules"
	fairXMLItem     = "resourcemanager_fair_scheduler_configuration"
	capacityXMLItem = "resourcemanager_capacity_scheduler_configuration"
	// The two safety valves hold properties of yarn-site.xml, and those of the ResourceManager come last.
	serviceValveItem = "yarn_service_config_safety_valve"
	roleValveItem    = "resourcemanager_config_safety_valve"
)

const fairPrefix = "yarn.scheduler.fair."

// keyOfItem has the key of yarn-site.xml for each setting of Cloudera Manager that bears on scheduling.
var keyOfItem = func() map[string]string {
	keys := map[string]string{
		"resourcemanager_fair_scheduler_preemption":            fairPrefix + "preemption",
		"resourcemanager_fair_scheduler_user_as_default_queue": fairPrefix + "user-as-default-queue",
		"resourcemanager_fair_scheduler_size_based_weight":     fairPrefix + "sizebasedweight",
		"resourcemanager_fair_scheduler_assign_multiple":       fairPrefix + "assignmultiple",
	}
	// The other settings are named after their keys.
	underscores := strings.NewReplacer(".", "_", "-", "_")
	for _, key := range []string{
		"yarn.acl.enable", "yarn.admin.acl", hadoop.SchedulerClassKey,
		"yarn.scheduler.minimum-allocation-mb", "yarn.scheduler.minimum-allocation-vcores",
		"yarn.scheduler.maximum-allocation-mb", "yarn.scheduler.maximum-allocation-vcores",
		"yarn.scheduler.increment-allocation-mb", "yarn.scheduler.increment-allocation-vcores",
		fairPrefix + "allow-undeclared-pools", fairPrefix + "preemption.cluster-utilization-threshold",
		fairPrefix + "continuous-scheduling-enabled", fairPrefix + "dynamic.max.assign", fairPrefix + "max.assign",
		fairPrefix + "locality-delay-node-ms", fairPrefix + "locality-delay-rack-ms",
		fairPrefix + "locality.threshold.node", fairPrefix + "locality.threshold.rack",
	} {
		keys[underscores.Replace(key)] = key
	}
	return keys
}()

var schedulerItem = regexp.MustCompile(`^(yarn_scheduler_|yarn_fs_|resourcemanager_(fair|capacity)_scheduler_)`)

// takeClouderaItem takes one setting of an export: {"name": "yarn_acl_enable", "value": "true"}.
func (s *search) takeClouderaItem(v yamlfile.Value) (taken bool) {
	name, value := word(field(v, "name")), field(v, "value")
	// The API's full view has a default where there is no value.
	if !value.Present() && (name == allocationsItem || keyOfItem[name] != "") {
		value = field(v, "default")
	}
	taken = s.takeClouderaSetting(name, value)
	if variable := field(v, "variable"); taken && variable.Present() && !value.Present() {
		variable.Warnf("%s has no effect: it is a variable of a cluster template, and needs its value", name)
	}
	return taken
}

// takeClouderaSetting returns false for a name that is none of the schedulers' settings.
func (s *search) takeClouderaSetting(name string, value yamlfile.Value) (taken bool) {
	isValve := name == serviceValveItem || name == roleValveItem
	if keyOfItem[name] == "" && !isValve && !schedulerItem.MatchString(name) {
		return false
	}
	s.isKnownForm = true
	if isEmpty(value) || slices.Contains([]string{"{}", "[]"}, word(value)) {
		return true
	}
	// A second file of the same kind can only be another cluster's.
	whole := position{cluster: value}
	switch name {
	case allocationsItem:
		s.pools = append(s.pools, layer{position: whole, root: s.readAllocations(value, name)})
	case fairXMLItem:
		s.fair = append(s.fair, layer{position: whole, root: s.readXML(value, name, "allocations")})
	case capacityXMLItem:
		s.capacity = append(s.capacity, layer{position: whole, root: s.readXML(value, name, "configuration")})
	case serviceValveItem:
		s.settings = append(s.settings, layer{position: position{depth: 1}, root: s.readValve(value, name)})
	case roleValveItem:
		s.settings = append(s.settings, layer{position: position{depth: 2}, root: s.readValve(value, name)})
	case draftItem:
		value.Warnf("%s has no effect: it is a draft that Cloudera Manager has not applied", name)
	case schedulesItem:
		value.Warnf("%s has no effect: %s", name, noSchedules)
	default:
		s.addClouderaKey(name, value)
	}
	return true
}

func (s *search) addClouderaKey(name string, value yamlfile.Value) {
	key, known := keyOfItem[name]
	if !known {
		value.Warnf("%.80s has no effect: allot knows no such setting", name)
		return
	}
	if value.RefuseTemplate(nil) {
		return
	}
	root := newConfiguration(value.At(), s.report)
	root.Children = append(root.Children, hadoop.NewProperty(key, singleValue(value), value.At(), s.report))
	s.settings = append(s.settings, layer{root: root})
}

// readXML reads a setting that holds one of Hadoop's files, which must begin with the given tag.
func (s *search) readXML(value yamlfile.Value, name, tag string) *hadoop.Element {
	path, text := value.Embedded(name)
	root := hadoop.ParseXML(path, text, s.report)
	if root != nil && root.Name != tag {
		value.Errorf("%s must begin with <%s>, not <%.80s>", name, tag, root.Name)
		return nil
	}
	return root
}

// readValve reads a setting that holds <property> elements with nothing around them.
func (s *search) readValve(value yamlfile.Value, name string) *hadoop.Element {
	path, text := value.Embedded(name)
	return hadoop.ParseXML(path, slices.Concat([]byte("<configuration>"), text, []byte("</configuration>")), s.report)
}

// chooseFair returns the allocation file that Cloudera Manager would write. XML replaces the pools.
func (s *search) chooseFair() *hadoop.Element {
	xml, pools := s.stack(s.fair), s.stack(s.pools)
	if xml == nil {
		return pools
	}
	if pools != nil {
		s.report.Warnf(pools.At, "%s has no effect: %s replaces it", allocationsItem, fairXMLItem)
	}
	return xml
}
