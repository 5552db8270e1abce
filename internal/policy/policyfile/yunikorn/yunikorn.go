// Package yunikorn translates Apache YuniKorn's queues.yaml. docs/reference/yunikorn.md lists what becomes of each key.
//
// YuniKorn has grown stricter over the years. What it has always refused is an error here, and what only its later
// releases refuse is a warning that names the first of them.
package yunikorn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const defaultPartition = "default"

var partitionKeys = []string{
	"name", "queues", "placementrules", "limits", "preemption", "nodesortpolicy", "usergroupresolver",
	"statedumpfilepath",
}

// Default returns the policy that YuniKorn runs with when it is given none: a queue for each namespace, open to all.
func Default() *policy.Policy {
	r := reader{preemption: preemption(true, false)}
	root := r.newQueue(policy.RootName, defaultProperties)
	root.Parent = true
	root.Submit = policy.Everyone()
	root.Template = r.newQueue("", defaultProperties)
	byNamespace := variableRule(policy.NamespaceVariable)
	byNamespace.Create = true
	return &policy.Policy{
		Root:               root,
		Placement:          []policy.Rule{byNamespace, lastRule},
		FirstTaskPlacesJob: true,
		DrainDropped:       true,
		ImportedACLKey:     "submitacl",
		Nodes: policy.NodeChoice{
			Strategy: policy.Spread, Weights: map[string]float64{resource.CPUName: 1, resource.MemoryName: 1},
		},
		Preemption:   r.preemption,
		Reservations: policy.DefaultReservations,
	}
}

// Read translates a document. It reports errors through the document, and may then return nil.
func Read(document yamlfile.Value) *policy.Policy {
	failed := document.Watch()
	list := readKeys(document, "partitions", "checksum")["partitions"] // YuniKorn too ignores the checksum
	partitions := readPartitions(list)
	if len(partitions) == 0 {
		if !failed() {
			document.Errorf(`"partitions" is empty: it needs one, named "default"`)
		}
		return nil
	}
	return new(reader).read(choosePartition(partitions))
}

// partition is an entry of "partitions", read only as far as it takes to choose among them.
type partition struct {
	yamlfile.Value
	name      string
	hasQueues bool
	// isQueue marks what is more likely a queue that has slipped to the left.
	isQueue bool
}

func glanceAt(v yamlfile.Value) partition {
	p := partition{Value: v, name: defaultPartition}
	for _, entry := range v.Entries() {
		switch key := strings.ToLower(entry.Name()); {
		case key == "name":
			p.name = cmp.Or(strings.ToLower(entry.Text("")), defaultPartition)
		case key == "queues":
			p.hasQueues = entry.Present()
		case slices.Contains(queueKeys, key) && !slices.Contains(partitionKeys, key):
			p.isQueue = true
		}
	}
	p.isQueue = p.name == policy.RootName || p.isQueue && p.name != defaultPartition
	return p
}

// readPartitions returns the entries that are partitions and have queues.
func readPartitions(list yamlfile.Value) (partitions []partition) {
	var all []partition
	for _, v := range list.List() {
		all = append(all, glanceAt(v))
	}
	for i, p := range all {
		switch {
		case i > 0 && p.isQueue && (!p.hasQueues || !all[i-1].hasQueues):
			p.Errorf(`%.80q is indented as a partition, but looks like a queue: move it to the right, below "queues"`,
				p.name)
		case p.hasQueues:
			partitions = append(partitions, p)
		case !p.IsMap(), i+1 < len(all) && all[i+1].isQueue: // the cause is reported already, or is the next entry
		default:
			p.Errorf(`partition %.80q has no "queues"`, p.name)
		}
	}
	return partitions
}

func choosePartition(partitions []partition) yamlfile.Value {
	chosen := slices.IndexFunc(partitions, func(p partition) bool { return p.name == defaultPartition })
	if chosen < 0 {
		chosen = 0
		partitions[0].Warnf(`no partition is named "default", so YuniKorn would schedule no pod: allot uses %.80q`,
			partitions[0].name)
	}
	for i, p := range partitions {
		switch {
		case i == chosen:
		case p.name == defaultPartition:
			p.Errorf(`partition "default" is already declared on line %d`, partitions[chosen].At().Line)
		default:
			p.Warnf("partition %.80q has no effect: on Kubernetes only one gets nodes and pods", p.name)
		}
	}
	return partitions[chosen].Value
}

// reader carries what the queues need to know of their partition, and of each other.
type reader struct {
	createsQueues bool
	preemption    policy.Preemption
	// firstOnReclaim is the first property that means nothing unless preemption is enabled.
	firstOnReclaim   yamlfile.Value
	queues, misnamed int
}

func (r *reader) read(partition yamlfile.Value) *policy.Policy {
	k := readKeys(partition, partitionKeys...)
	p := Default()
	readNodeSortPolicy(k["nodesortpolicy"], &p.Nodes)
	r.preemption = readPreemption(k["preemption"])
	p.Preemption = r.preemption
	p.Placement = readRules(k["placementrules"])
	r.createsQueues = slices.ContainsFunc(p.Placement, func(rule policy.Rule) bool { return rule.Create })
	p.Root = r.readRoot(k["queues"], k["limits"])

	if v := readKeys(k["usergroupresolver"], "type")["type"]; v.Text("") != "" {
		v.Warnf(`"usergroupresolver" has no effect: allot takes a user's groups from the pod, and looks up none`)
	}
	if v := k["statedumpfilepath"]; v.Present() {
		v.Warnf("%q has no effect: allot writes no state dump", v.Name())
	}
	if v := r.firstOnReclaim; v.Present() && p.Preemption.Reclaim == "" {
		v.Warnf(`%s, like every preemption delay and fence, has no effect: `+
			`the partition's "preemption" has "enabled: false"`, v.Name())
	}
	return p
}

func readPreemption(v yamlfile.Value) policy.Preemption {
	k := readKeys(v, "enabled", "quotapreemptionenabled")
	return preemption(readBool(k["enabled"], true), readBool(k["quotapreemptionenabled"], false))
}

// preemption translates the partition's two switches. DaemonSet pods evict whatever they say.
func preemption(enabled, forQuota bool) policy.Preemption {
	p := policy.DefaultPreemption()
	p.Reclaim = policy.NoReclaim
	p.Daemons = true
	p.LoweredMaximum = forQuota
	if enabled {
		p.Reclaim = policy.ReclaimGuarantee
		p.FenceAtMaximum = true
		p.Overshoot, p.Moves = false, false
	}
	return p
}

// noteReclaim remembers the property that stands first in the file, which need not be the first that is read.
func (r *reader) noteReclaim(v yamlfile.Value) {
	if !r.firstOnReclaim.Present() || v.At().Line < r.firstOnReclaim.At().Line {
		r.firstOnReclaim = v
	}
}

func readNodeSortPolicy(v yamlfile.Value, choice *policy.NodeChoice) {
	k := readKeys(v, "type", "resourceweights")
	switch kind := k["type"].Text(""); kind {
	case "", "fair":
	case "binpacking":
		choice.Strategy = policy.BinPack
	default:
		k["type"].Errorf(`"type" must be fair or binpacking, in lower case, not %.80q`, kind)
	}

	entries := k["resourceweights"].Entries()
	if len(entries) == 0 {
		return
	}
	choice.Weights = map[string]float64{}
	largest := 0.0
	for _, entry := range entries {
		weight := yamlfile.Parsed(entry, 0, parseWeight)
		if name, used := resourceName(entry); used {
			choice.Weights[name] = weight
			largest = max(largest, weight)
		}
	}
	// Only their proportions count, so weights beyond the model's range can be scaled into it.
	if largest > policy.MaxWeight {
		for name, weight := range choice.Weights {
			choice.Weights[name] = weight / largest * policy.MaxWeight
		}
	}
}

func parseWeight(text string) (float64, error) {
	weight, err := strconv.ParseFloat(text, 64)
	if err != nil || weight < 0 || math.IsNaN(weight) || math.IsInf(weight, 0) {
		return 0, fmt.Errorf("a resource's weight must be a number of at least 0, not %.80q", text)
	}
	return math.Abs(weight), nil // without the sign of -0
}
