package native

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/policy"
)

// mapping builds YAML whose keys stay in the order in which they are added.
type mapping struct{ yaml.Node }

func newMapping() *mapping { return &mapping{yaml.Node{Kind: yaml.MappingNode}} }

// newFlowMapping returns a mapping that is written on one line.
func newFlowMapping() *mapping {
	return &mapping{yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}}
}

func (m *mapping) isEmpty() bool { return len(m.Content) == 0 }

func (m *mapping) add(key string, value any) {
	m.Content = append(m.Content, nodeOf(key), nodeOf(value))
}

func (m *mapping) addIf(wanted bool, key string, value any) {
	if wanted {
		m.add(key, value)
	}
}

func (m *mapping) addUnlessEmpty(key string, value *mapping) { m.addIf(!value.isEmpty(), key, value) }

// bare is text that needs no quotes, although YAML may take it for a number.
type bare string

func nodeOf(value any) *yaml.Node {
	switch value := value.(type) {
	case *mapping:
		return &value.Node
	case []*mapping:
		return listOf(value, 0)
	case []string:
		return listOf(value, yaml.FlowStyle)
	case []policy.OrderKey:
		return listOf(value, yaml.FlowStyle)
	case float64:
		return nodeOf(bare(strconv.FormatFloat(value, 'f', -1, 64)))
	case time.Duration:
		if value == policy.Never {
			return nodeOf(never)
		}
		return nodeOf(bare(strings.Replace(value.String(), "m0s", "m", 1)))
	case bare, bool, int, int32:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
	// The tag makes the encoder quote text that YAML would take for something else. The encoder misses the merge key.
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(value)}
	if node.Value == "<<" || strings.Contains(node.Value, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func listOf[T any](items []T, style yaml.Style) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		list.Content = append(list.Content, nodeOf(item))
	}
	return list
}
