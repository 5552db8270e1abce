package policyfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/quantity"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// readYuniKorn translates Apache YuniKorn's queues.yaml. docs/yunikorn.md lists what becomes of each key.
func readYuniKorn(document yamlfile.Value) *policy.Policy {
	fields := document.Fields()
	defer fields.Close()
	fields.Get("checksum") // YuniKorn recomputes it on reading

	partitions := fields.Require("partitions")
	var p *policy.Policy
	for _, v := range partitions.List() {
		partition := v.Fields()
		switch name := cmp.Or(partition.Get("name").Text(""), "default"); {
		case !strings.EqualFold(name, "default"):
			v.Warnf(`partition %q has no effect: on Kubernetes only "default" gets nodes and pods`, name)
		case p != nil:
			v.Errorf(`there are two partitions named "default"`)
		default:
			p = readPartition(partition)
			partition.Close()
		}
	}
	if p == nil && partitions.IsList() {
		partitions.Errorf(`there is no partition named "default", and on Kubernetes no other gets nodes and pods`)
	}
	return p
}

func readPartition(fields *yamlfile.Fields) *policy.Policy {
	warnUnsupported(fields, "limits", "preemption", "usergroupresolver")
	queues := fields.Require("queues")
	top := queues.List()

	var root *policy.Queue
	if len(top) == 1 && strings.EqualFold(top[0].Fields().Get("name").Text(""), policy.RootName) {
		root = readYuniKornQueue(top[0], yuniKornSorting{}, true)
		if root.Guarantee != nil || root.Maximum != nil {
			top[0].Errorf("root cannot have resources: its size is the cluster's")
		}
	} else {
		root = yuniKornSorting{}.newQueue(policy.RootName)
		root.At, root.Parent = queues.At(), true
		for _, v := range top {
			root.Children = append(root.Children, readYuniKornQueue(v, yuniKornSorting{}, false))
		}
	}
	inheritTemplates(root, yuniKornSorting{}.newQueue(""))

	return &policy.Policy{
		Root:      root,
		Nodes:     readNodeSortPolicy(fields.Get("nodesortpolicy")),
		Placement: readPlacementRules(fields.Get("placementrules"), root),
	}
}

func warnUnsupported(fields *yamlfile.Fields, keys ...string) {
	for _, key := range keys {
		if v := fields.Get(key); v.Present() {
			v.Warnf("%q has no effect: allot does not support it yet", key)
		}
	}
}

func readYuniKornQueue(v yamlfile.Value, sorting yuniKornSorting, isRoot bool) *policy.Queue {
	fields := v.Fields()
	defer fields.Close()
	warnUnsupported(fields, "limits", "maxapplications")
	for _, key := range []string{"submitacl", "adminacl"} {
		if acl := fields.Get(key); acl.Present() && acl.Text("*") != "*" {
			acl.Warnf("%q has no effect: allot does not enforce ACLs yet, so everyone may submit", key)
		}
	}

	sorting = sorting.overriddenBy(fields.Get("properties"))
	q := sorting.newQueue(strings.ToLower(fields.Require("name").Text("")))
	q.At = v.At()
	readYuniKornResources(fields.Get("resources"), q)
	for _, child := range fields.Get("queues").List() {
		q.Children = append(q.Children, readYuniKornQueue(child, sorting, false))
	}
	q.Parent = fields.Get("parent").Bool(false) || isRoot || len(q.Children) > 0

	if template := fields.Get("childtemplate"); template.Present() && !q.Parent {
		template.Warnf(`"childtemplate" has no effect on a leaf`)
	} else if template.Present() {
		templateFields := template.Fields()
		warnUnsupported(templateFields, "maxapplications")
		// A created queue takes nothing from its parent's properties.
		q.Template = yuniKornSorting{}.overriddenBy(templateFields.Get("properties")).newQueue("")
		q.Template.At = template.At()
		readYuniKornResources(templateFields.Get("resources"), q.Template)
		templateFields.Close()
	}
	return q
}

// inheritTemplates gives each parent without a template its nearest ancestor's.
func inheritTemplates(q, inherited *policy.Queue) {
	if q.Parent {
		q.Template = cmp.Or(q.Template, inherited)
		for _, child := range q.Children {
			inheritTemplates(child, q.Template)
		}
	}
}

// yuniKornSorting is the two properties that decide order. Its zero value is YuniKorn's default.
type yuniKornSorting struct{ fair, priorityLast bool }

func (s yuniKornSorting) overriddenBy(properties yamlfile.Value) yuniKornSorting {
	for _, property := range properties.Entries() {
		switch name, value := property.Name(), property.Text(""); name {
		case "application.sort.policy":
			if s.fair = value == "fair"; !slices.Contains([]string{"fair", "fifo", "stateaware"}, value) {
				property.Warnf(`%s %q is not "fifo" or "fair", and means "fifo" as it does in YuniKorn`, name, value)
			}
		case "application.sort.priority":
			if s.priorityLast = strings.EqualFold(value, "disabled"); !s.priorityLast && !strings.EqualFold(value, "enabled") {
				property.Warnf(`%s %q is not "enabled" or "disabled", and means "enabled" as it does in YuniKorn`, name, value)
			}
		default:
			property.Warnf("property %q has no effect in allot", name)
		}
	}
	return s
}

func (s yuniKornSorting) newQueue(name string) *policy.Queue {
	q := &policy.Queue{
		Name:       name,
		Weight:     1,
		Order:      []policy.OrderKey{policy.ByPriority, policy.ByArrival},
		QueueOrder: []policy.OrderKey{policy.ByPriority, policy.ByShare},
		ShareBy:    policy.ShareByGuarantee,
	}
	if s.fair {
		q.Order[1] = policy.ByShare
	}
	if s.priorityLast {
		slices.Reverse(q.Order)
		slices.Reverse(q.QueueOrder)
	}
	if s.fair {
		q.Order = append(q.Order, policy.ByArrival)
	}
	return q
}

func readYuniKornResources(v yamlfile.Value, q *policy.Queue) {
	fields := v.Fields()
	defer fields.Close()
	q.Guarantee = readYuniKornAmounts(fields.Get("guaranteed"))
	q.Maximum = readYuniKornAmounts(fields.Get("max"))
}

func readYuniKornAmounts(v yamlfile.Value) resource.Amounts {
	amounts, valid := resource.Amounts{}, true
	for _, entry := range v.Entries() {
		name, used := yuniKornResourceName(entry)
		if !used {
			continue
		}
		amount := yamlfile.Parsed(entry, -1, func(text string) (int64, error) {
			amount, err := quantity.Parse(name, text, resource.MaxTotal)
			if err != nil && name == resource.CPUName {
				err = fmt.Errorf("vcore%s", strings.TrimPrefix(err.Error(), name))
			}
			return amount, err
		})
		if !entry.Present() {
			entry.Errorf("%s has no amount", entry.Name())
		}
		if name == resource.MemoryName && amount > 0 && amount < 1<<20 {
			entry.Warnf("memory is in bytes, so this is less than 1Mi: add a unit")
		}
		amounts[name], valid = amount, valid && amount >= 0
	}
	if len(amounts) == 0 || !valid {
		return nil
	}
	if slices.Max(slices.Collect(maps.Values(amounts))) == 0 {
		v.Warnf("%q has no effect: as in YuniKorn, it is dropped when all of its amounts are zero", v.Name())
		return nil
	}
	return amounts
}

// yuniKornResourceName returns the Kubernetes name of an entry's resource, and false if no pod can use it.
func yuniKornResourceName(entry yamlfile.Value) (name string, used bool) {
	switch name := entry.Name(); {
	case name == "vcore":
		return resource.CPUName, true
	case name == resource.CPUName:
		entry.Warnf(`"cpu" has no effect here, as in YuniKorn, which calls it "vcore"`)
		return "", false
	case quantity.CheckName(name) != nil:
		entry.Warnf("%q has no effect: no Kubernetes pod can ask for a resource of that name", name)
		return "", false
	default:
		return name, true
	}
}

func readNodeSortPolicy(v yamlfile.Value) policy.NodeChoice {
	fields := v.Fields()
	defer fields.Close()
	choice := policy.NodeChoice{Strategy: policy.Spread, Weights: map[string]float64{}}
	if kind := fields.Get("type"); kind.Text("") != "" && yamlfile.OneOf(kind, "fair", "fair", "binpacking") == "binpacking" {
		choice.Strategy = policy.BinPack
	}
	weights := fields.Get("resourceweights").Entries()
	if len(weights) == 0 {
		choice.Weights = map[string]float64{resource.CPUName: 1, resource.MemoryName: 1}
	}
	for _, entry := range weights {
		if name, used := yuniKornResourceName(entry); used {
			choice.Weights[name] = entry.Float(0, 0, mostWeight)
		}
	}
	return choice
}
