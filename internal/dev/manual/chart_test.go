package manual

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// valueSchema is the part of the chart's JSON Schema that describes one value.
type valueSchema struct {
	Ref              string `json:"$ref"`
	Type             string
	Minimum, Maximum *int
	Properties       map[string]*valueSchema
	Definitions      map[string]*valueSchema
}

func readChartFile(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, "charts/allot", name))
	must(t, err)
	return content
}

// chartTable gathers a row for each value, from the comment above it and from its schema.
type chartTable struct {
	t           *testing.T
	definitions map[string]*valueSchema
	rows        [][]string
}

func (c *chartTable) addValues(prefix string, values *yaml.Node, schema *valueSchema) {
	for i := 0; i < len(values.Content); i += 2 {
		key, value := values.Content[i], values.Content[i+1]
		name, property := prefix+key.Value, schema.Properties[key.Value]
		delete(schema.Properties, key.Value)
		switch {
		case property == nil:
			c.t.Errorf("values.schema.json lacks %s", name)
		case property.Properties != nil:
			c.addValues(name+".", value, property)
		case key.HeadComment == "":
			c.t.Errorf("values.yaml has no comment above %s", name)
		default:
			words := strings.Fields(strings.ReplaceAll("\n"+key.HeadComment, "\n#", " "))
			meaning := markCode(strings.Join(words, " "))
			c.rows = append(c.rows, []string{codeList(name), c.typeOf(property), c.defaultOf(value), meaning})
		}
	}
	for name := range schema.Properties {
		c.t.Errorf("values.yaml lacks %s", prefix+name)
	}
}

func (c *chartTable) typeOf(schema *valueSchema) string {
	switch {
	case schema.Ref != "":
		return c.typeOf(c.definitions[strings.TrimPrefix(schema.Ref, "#/definitions/")])
	case schema.Minimum != nil && schema.Maximum != nil:
		return fmt.Sprint(*schema.Minimum, " to ", *schema.Maximum)
	default:
		return schema.Type
	}
}

// defaultOf writes a value on one line. An empty value gives an empty cell.
func (c *chartTable) defaultOf(value *yaml.Node) string {
	if value.Value == "" && len(value.Content) == 0 {
		return ""
	}
	if value.Kind == yaml.ScalarNode {
		return codeList(strings.TrimSpace(value.Value))
	}
	value.Style = yaml.FlowStyle
	text, err := yaml.Marshal(value)
	must(c.t, err)
	return codeList(strings.TrimSpace(string(text)))
}

func TestChartValuesAreCurrent(t *testing.T) {
	var values yaml.Node
	must(t, yaml.Unmarshal(readChartFile(t, "values.yaml"), &values))
	var schema valueSchema
	must(t, json.Unmarshal(readChartFile(t, "values.schema.json"), &schema))
	// Helm passes this value to a chart that is another's dependency.
	delete(schema.Properties, "global")
	table := &chartTable{t: t, definitions: schema.Definitions}
	table.addValues("", values.Content[0], &schema)
	header := []string{"Value", "Type", "Default", "Meaning"}
	keepCurrent(t, "docs/reference/chart.md", "values", markdownTable(header, table.rows))
}
