package policyfile

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/quantity"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// nativeVersion is the version of allot's own format. docs/policy.md is its reference.
const nativeVersion = "1"

func readNative(document yamlfile.Value) *policy.Policy {
	fields := document.Fields()
	version := fields.Get("version")
	if !version.Present() && document.IsMap() {
		version.Errorf(`"version" is missing: allot's own format begins with "version: %s", and YuniKorn's with "partitions:"`, nativeVersion)
	} else if text := version.Text(nativeVersion); text != nativeVersion {
		version.Errorf("this release reads version %s of the policy format, not %q", nativeVersion, text)
		return nil
	}
	defer fields.Close()

	// The top level is the root queue, which has no siblings to have a weight or a guarantee against.
	root := policy.NewLeaf(policy.RootName)
	root.At, root.Parent = document.At(), true
	root.Maximum = quantity.Read(fields.Get("maximum"), resource.MaxTotal)
	root.Order = readOrder(fields.Get("order"), root.Order, policy.ByArrival)
	readNativeChildren(fields, root)

	p := policy.New(root)
	readNativeNodes(fields.Get("nodes"), &p.Nodes)
	if rules := fields.Get("placement"); rules.Present() {
		p.Placement = readNativePlacement(rules)
	} else if len(root.Children) == 0 {
		p.Placement = policy.PerNamespace().Placement
	}
	return p
}

// readNativeLeaf reads the settings that every queue below root has, and a template too.
func readNativeLeaf(v yamlfile.Value, fields *yamlfile.Fields, parent *policy.Queue) *policy.Queue {
	return &policy.Queue{
		At:         v.At(),
		Weight:     fields.Get("weight").Float(1, leastWeight, mostWeight),
		Guarantee:  quantity.Read(fields.Get("guarantee"), resource.MaxTotal),
		Maximum:    quantity.Read(fields.Get("maximum"), resource.MaxTotal),
		Order:      readOrder(fields.Get("order"), parent.Order, policy.ByArrival),
		QueueOrder: parent.QueueOrder,
		ShareBy:    parent.ShareBy,
	}
}

// readNativeChildren reads the settings that only a parent has.
func readNativeChildren(fields *yamlfile.Fields, q *policy.Queue) {
	queueOrder, shareBy, template, children := fields.Get("queueOrder"), fields.Get("shareBy"), fields.Get("template"), fields.Get("queues")
	q.QueueOrder = readOrder(queueOrder, q.QueueOrder, policy.ByShare)
	q.ShareBy = yamlfile.OneOf(shareBy, q.ShareBy, policy.ShareByWeight, policy.ShareByGuarantee)
	if q.Parent = q.Parent || children.Present() || template.Present(); !q.Parent {
		for _, v := range []yamlfile.Value{queueOrder, shareBy} {
			if v.Present() {
				v.Errorf(`%q ranks a queue's children, and %s has none: for its jobs, use "order"`, v.Name(), q.Name)
			}
		}
		return
	}

	templateFields := template.Fields()
	q.Template = readNativeLeaf(template, templateFields, q)
	templateFields.Close()

	if children.IsList() {
		children.Errorf(`"queues" maps each name to its settings, as in "batch: {weight: 2}", and is not a list`)
		return
	}
	for _, v := range children.Entries() {
		childFields := v.Fields()
		child := readNativeLeaf(v, childFields, q)
		child.Name = v.Name()
		readNativeChildren(childFields, child)
		childFields.Close()
		q.Children = append(q.Children, child)
	}
}

// readOrder reads one order key or a list of them, and completes it with the key that breaks ties.
func readOrder(v yamlfile.Value, inherited []policy.OrderKey, last policy.OrderKey) []policy.OrderKey {
	if !v.Present() {
		return inherited
	}
	var keys []policy.OrderKey
	for _, item := range v.OneOrList() {
		switch key := yamlfile.OneOf(item, "", policy.ByArrival, policy.ByShare, policy.ByPriority); {
		case slices.Contains(keys, key):
			item.Errorf("%q lists %s twice", v.Name(), key)
		case key != "":
			keys = append(keys, key)
		}
	}
	if !slices.Contains(keys, last) {
		keys = append(keys, last)
	}
	return keys
}

func readNativeNodes(v yamlfile.Value, choice *policy.NodeChoice) {
	fields := v.Fields()
	defer fields.Close()
	choice.Strategy = yamlfile.OneOf(fields.Get("choice"), choice.Strategy, policy.Spread, policy.BinPack)
	if weights := fields.Get("weights").Entries(); len(weights) > 0 {
		choice.Weights = map[string]float64{}
		for _, entry := range weights {
			if err := quantity.CheckName(entry.Name()); err != nil {
				entry.Errorf("%v", err)
			}
			choice.Weights[entry.Name()] = entry.Float(1, 0, mostWeight)
		}
	}
}

func readNativePlacement(v yamlfile.Value) []policy.Rule {
	var rules []policy.Rule
	for _, item := range v.List() {
		fields := item.Fields()
		queue := fields.Require("queue")
		if queue.IsMap() {
			queue.Errorf(`put quotes around a queue that starts with a variable, as in "%s"`, policy.NamespaceVariable)
		} else {
			rules = append(rules, policy.Rule{At: item.At(), Queue: queue.Text("")})
			rules[len(rules)-1].Create = fields.Get("create").Bool(false)
			rules[len(rules)-1].Final = fields.Get("final").Bool(false)
			fields.Close()
		}
	}
	if v.IsList() && len(v.List()) == 0 {
		v.Errorf(`"placement" has no rules, so nothing could run: leave it out for the default ones`)
	}
	return rules
}
