package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
)

// keySchema is the part of a JSON Schema that the reference shows. It is read as YAML, which keeps the order of keys.
type keySchema struct {
	Ref              string `yaml:"$ref"`
	Description      string
	Default, Type    yaml.Node
	Const            string
	Enum, Required   []string
	Minimum, Maximum *int
	Items            *keySchema
	AllOf            []*keySchema `yaml:"allOf"`
	AnyOf            []*keySchema `yaml:"anyOf"`
	Values           yaml.Node    `yaml:"additionalProperties"`
	Properties       policyKeys
	Definitions      policyKeys
}

type policyKey struct {
	name string
	*keySchema
}

type policyKeys []policyKey

func (keys *policyKeys) UnmarshalYAML(node *yaml.Node) error {
	for pair := range slices.Chunk(node.Content, 2) {
		key := policyKey{name: pair[0].Value}
		if err := pair[1].Decode(&key.keySchema); err != nil {
			return err
		}
		*keys = append(*keys, key)
	}
	return nil
}

func (keys policyKeys) find(name string) *keySchema {
	for _, key := range keys {
		if key.name == name {
			return key.keySchema
		}
	}
	return nil
}

// inheritedMark ends the description of each key that a queue's children inherit.
const inheritedMark = " Inherited."

// keyTables writes the tables of the reference.
type keyTables struct {
	t      *testing.T
	schema *keySchema
	text   strings.Builder
	// objects has the mappings that a row has linked to. Each gets a table of its own.
	objects policyKeys
}

func TestPolicyKeysAreCurrent(t *testing.T) {
	w := keyTables{t: t}
	must(t, yaml.Unmarshal(native.Schema, &w.schema))
	queue := w.schema.Definitions.find("queue")
	var ofPolicy, ofQueue, inherited policyKeys
	for _, key := range w.schema.Properties {
		if queue.Properties.find(key.name) == nil {
			ofPolicy = append(ofPolicy, key)
		}
	}
	for _, key := range queue.Properties {
		if key.Ref != "" {
			key.keySchema = w.schema.Properties.find(key.name)
		}
		if strings.HasSuffix(key.Description, inheritedMark) {
			inherited = append(inherited, key)
		} else {
			ofQueue = append(ofQueue, key)
		}
	}
	w.writeSection("Top level", ofPolicy, w.schema.Required)
	w.writeSection("Queue", ofQueue, nil)
	w.writeSection("Inherited", inherited, nil)
	w.text.WriteString("## Types\n\n| Type | Values |\n|---|---|\n")
	for _, definition := range w.schema.Definitions {
		if definition.Properties == nil {
			fmt.Fprintf(&w.text, "| %s | %s |\n", definition.name, definition.Description)
		}
	}
	keepCurrent(t, "docs/reference/policy-keys.md", "policy keys", w.text.String())
}

// writeSection writes a table of keys, and then the tables of the mappings that are new in it.
func (w *keyTables) writeSection(title string, keys policyKeys, required []string) {
	next := len(w.objects)
	w.writeTable("## "+title, keys, required)
	for ; next < len(w.objects); next++ {
		object := w.objects[next]
		w.writeTable("### "+object.name, object.Properties, object.Required)
	}
}

func (w *keyTables) writeTable(heading string, keys policyKeys, required []string) {
	fmt.Fprintf(&w.text, "%s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", heading)
	for _, key := range keys {
		if key.Description == "" {
			w.t.Errorf("the schema does not describe %s under %q", key.name, heading)
		}
		byDefault := w.spell(&key.Default)
		if slices.Contains(required, key.name) {
			byDefault = "required"
		}
		fmt.Fprintf(&w.text, "| `%s` | %s | %s | %s |\n", key.name, w.typeOf(key.name, key.keySchema), byDefault,
			strings.TrimSuffix(key.Description, inheritedMark))
	}
	w.text.WriteString("\n")
}

// spell returns a value as a policy would write it, on one line.
func (w *keyTables) spell(value *yaml.Node) string {
	if value.IsZero() {
		return ""
	}
	dropQuotes(value)
	text, err := yaml.Marshal(value)
	must(w.t, err)
	return "`" + strings.TrimSpace(string(text)) + "`"
}

func dropQuotes(node *yaml.Node) {
	node.Style &^= yaml.DoubleQuotedStyle
	for _, child := range node.Content {
		dropQuotes(child)
	}
}

// typeOf puts the type of a key's value into words.
func (w *keyTables) typeOf(key string, s *keySchema) string {
	switch {
	case s.Ref != "":
		return w.typeOfReference(s.Ref)
	case s.AllOf != nil:
		return w.typeOf(key, s.AllOf[0])
	case s.AnyOf != nil:
		return w.typeOfChoice(key, s.AnyOf[0], s.AnyOf[1])
	case s.Const != "":
		return "`" + s.Const + "`"
	case s.Enum != nil:
		return "`" + strings.Join(slices.Compact(slices.Clone(s.Enum)), "`, `") + "`"
	case s.Items != nil:
		return "list of " + w.typeOf(key, s.Items)
	case s.Properties != nil:
		if w.objects.find(key) == nil {
			w.objects = append(w.objects, policyKey{key, s})
		}
		return linkToTable(key)
	case s.Values.Kind == yaml.MappingNode:
		var values keySchema
		must(w.t, s.Values.Decode(&values))
		return "map of " + w.typeOf(key, &values)
	}
	return typeOfScalar(s)
}

func (w *keyTables) typeOfReference(ref string) string {
	name := ref[strings.LastIndex(ref, "/")+1:]
	target := cmp.Or(w.schema.Definitions.find(name), w.schema.Properties.find(name))
	switch {
	case name == "queue":
		return linkToTable(name)
	case target.Properties == nil:
		return name
	}
	return w.typeOf(name, target)
}

func (w *keyTables) typeOfChoice(key string, first, second *keySchema) string {
	if second.Items != nil && slices.Equal(first.Enum, second.Items.Enum) {
		return w.typeOf(key, first) + ", or a list"
	}
	return w.typeOf(key, first) + " or " + w.typeOf(key, second)
}

func linkToTable(name string) string { return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name)) }

func typeOfScalar(s *keySchema) string {
	name := s.Type.Value
	if len(s.Type.Content) > 0 {
		name = s.Type.Content[0].Value
	}
	// Larger bounds are those of the machine's numbers, or stand among the policy's limits.
	const maxShownBound = 1000
	if s.Minimum != nil && s.Maximum != nil && *s.Maximum <= maxShownBound {
		return fmt.Sprintf("%s, %d–%d", name, *s.Minimum, *s.Maximum)
	}
	return name
}
