package hadoop

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// MiB is YARN's unit of memory, and Core its unit of CPU, in allot's units.
const (
	MiB  = 1 << 20
	Core = 1000
)

// OwnReservations is why the keys that tune YARN's reservations of nodes have no effect.
const OwnReservations = "allot makes reservations by its own rule, up to a fixed number for the whole cluster"

// SchedulerClassKey names the scheduler that a site runs.
const SchedulerClassKey = "yarn.resourcemanager.scheduler.class"

// NewPolicy returns what both schedulers' policies start from. ACLKey is what the scheduler calls a queue's ACL.
func NewPolicy(aclKey string) *policy.Policy {
	p := policy.New(policy.NewLeaf(policy.RootName))
	p.ImportedACLKey = aclKey
	// An application has one queue, and is runnable before it starts.
	p.FirstTaskPlacesJob = true
	p.AdmitInOrder = true
	// YARN evicts nothing unless it is told to, and has no daemons.
	p.Preemption.Reclaim = policy.NoReclaim
	p.Preemption.Daemons = false
	return p
}

// Site is a configuration, with the settings of yarn-site.xml that both schedulers use.
type Site struct {
	*Config
	// Resources are the Kubernetes names of what YARN would know: CPU, memory, GPUs and the declared resources.
	Resources []string
	// MinimumAllocation is the unit in which limits move. Requests are not rounded to it.
	MinimumAllocation resource.Amounts
	// LargestTask is nil unless the settings give a maximum allocation.
	// YARN's default, 8 GiB and 4 cores, does not apply.
	LargestTask resource.Amounts
	ACLsEnabled bool
	Heartbeat   time.Duration
	// HasSettings is whether a yarn-site.xml was given, so that a switch that is absent is known to be off.
	HasSettings bool

	names map[string]string
}

// ReadSite reads the common settings. Names maps YARN's resource names to Kubernetes's, beyond yarn.io/gpu.
func ReadSite(c *Config, names map[string]string) *Site {
	heartbeat := c.Get("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms").Int(1000)
	s := &Site{
		Config:            c,
		names:             names,
		MinimumAllocation: resource.Amounts{},
		LargestTask:       resource.Amounts{},
		ACLsEnabled:       c.Get("yarn.acl.enable").Bool(false),
		Heartbeat:         time.Duration(max(heartbeat, 0)) * time.Millisecond,
	}
	s.readBuiltIn(resource.CPUName, "vcores", "-vcores", Core, 1)
	s.readBuiltIn(resource.MemoryName, "memory-mb", "-mb", MiB, 1024)
	s.readDeclared()
	s.warnOfMisspeltSwitches()
	if len(s.LargestTask) == 0 {
		s.LargestTask = nil
	}
	return s
}

// switches each turn on a whole part of a scheduler.
var switches = []string{
	"yarn.acl.enable", "yarn.node-labels.enabled", "yarn.resourcemanager.scheduler.monitor.enable",
}

// warnOfMisspeltSwitches looks for typos in the switches, which would otherwise pass as keys of other programs.
func (s *Site) warnOfMisspeltSwitches() {
	for _, v := range s.Unused("") {
		for _, known := range switches {
			isAlike := max(len(v.Key)-len(known), len(known)-len(v.Key)) <= 1 &&
				levenshtein.ComputeDistance(strings.ToLower(v.Key), known) <= 1
			if isAlike && v.Key != known {
				v.Warnf("%s has no effect: did you mean %q?", v.Key, known)
			}
		}
	}
}

// readBuiltIn reads the allocations of CPU or memory, each of which also has an older key that ends in a suffix.
func (s *Site) readBuiltIn(name, yarnName, suffix string, unit int64, usualMinimum int) {
	read := func(key string, otherwise int) int64 {
		older := s.Get("yarn.scheduler." + key + suffix)
		return int64(s.Get("yarn.resource-types." + yarnName + "." + key).Or(older).Int(otherwise))
	}
	s.Resources = append(s.Resources, name)
	s.MinimumAllocation[name] = min(max(read("minimum-allocation", usualMinimum), 1)*unit, resource.MaxAmount)
	if maximum := read("maximum-allocation", 0); maximum > 0 {
		s.LargestTask[name] = maximum * unit
	}
}

// readDeclared reads the resources of yarn.resource-types, and GPUs whether or not they are among them.
func (s *Site) readDeclared() {
	declared := s.Get("yarn.resource-types")
	for _, yarnName := range append(declared.List(), "yarn.io/gpu") {
		name, known := s.ResourceName(yarnName)
		if !known {
			declared.WarnOfUnknownResource(yarnName)
			continue
		}
		s.Resources = append(s.Resources, name)
		if _, builtIn := s.MinimumAllocation[name]; builtIn {
			continue
		}
		if maximum := s.Get("yarn.resource-types." + yarnName + ".maximum-allocation").Int(-1); maximum >= 0 {
			s.LargestTask[name] = int64(maximum)
		}
	}
	slices.Sort(s.Resources)
	s.Resources = slices.Compact(s.Resources)
}

// WarnOfAdministrators warns if yarn.admin.acl seems to let in users whom root's ACL does not. YARN's check of a
// submission never consults it, and the rights that it does give are not a scheduler's to grant.
func (s *Site) WarnOfAdministrators(root policy.ACL) {
	v := s.Get("yarn.admin.acl")
	if !root.IsEveryone() && !reflect.DeepEqual(root.Union(v.ACL(root)), root.Union(root)) {
		v.Warnf("%s has no effect: as in YARN, only the queues' ACLs let users submit, "+
			"and Kubernetes decides who may delete a job", v.Key)
	}
}

// ResourceName returns the Kubernetes name of one of YARN's resources, and false if no pod could ask for it.
func (s *Site) ResourceName(yarnName string) (name string, known bool) {
	if name, renamed := s.names[yarnName]; renamed {
		return name, true
	}
	switch yarnName {
	case "memory-mb", "memory":
		return resource.MemoryName, true
	case "vcores":
		return resource.CPUName, true
	case "yarn.io/gpu":
		return resource.GPUName, true
	}
	return yarnName, yarnName != resource.CPUName && quantity.CheckName(yarnName) == nil
}

// WarnOfUnknownResource warns of a name in the value that [Site.ResourceName] does not know.
func (v Value) WarnOfUnknownResource(yarnName string) {
	v.WarnOncef(yarnName, "the resource %s has no effect, since no pod can ask for it: "+
		"give its Kubernetes name, as in --resource-name %[1]s=example.com/device", yarnName)
}
