package devices

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
)

// selectionTimeout bounds the time that one request's own selectors may take, since any tenant can write those.
const selectionTimeout = 25 * time.Millisecond

// Selectors keeps compiled selectors. It is safe for concurrent use.
type Selectors struct{ *cel.Cache }

// NewSelectors returns an empty cache.
func NewSelectors(features cel.Features) *Selectors {
	const maxCompiled = 128
	return &Selectors{cel.NewCache(maxCompiled, features)}
}

func (s *Selectors) compile(selectors []resourcev1.DeviceSelector) (compiled []cel.CompilationResult) {
	for _, selector := range selectors {
		if selector.CEL != nil {
			compiled = append(compiled, s.GetOrCompile(selector.CEL.Expression))
		}
	}
	return compiled
}

// matchAll takes a selector that fails for a refusal. The allocator reports such a failure.
func matchAll(ctx context.Context, selectors []cel.CompilationResult, d *device) bool {
	input := cel.Device{
		Driver: d.driver, AllowMultipleAllocations: d.AllowMultipleAllocations,
		Attributes: d.Attributes, Capacity: d.Capacity,
	}
	for _, selector := range selectors {
		if selector.Error != nil {
			return false
		}
		if matches, _, err := selector.DeviceMatches(ctx, input); err != nil || !matches {
			return false
		}
	}
	return true
}

func (s *Selectors) classSelects(class *resourcev1.DeviceClass, d *device) bool {
	return matchAll(context.Background(), s.compile(class.Spec.Selectors), d)
}

// selection estimates which devices a request's own selectors accept. It evaluates them once for all the devices that
// agree in what they mention, and accepts every further device once its time is spent. A wrong estimate passes no
// limit, since each allocation is checked against what its pod is charged.
type selection struct {
	compiled []cel.CompilationResult
	text     string
	known    map[string]bool
	left     time.Duration
}

func (s *Selectors) newSelection(selectors []resourcev1.DeviceSelector) *selection {
	sel := &selection{compiled: s.compile(selectors), known: map[string]bool{}, left: selectionTimeout}
	for _, compiled := range sel.compiled {
		sel.text += compiled.Expression + "\n"
	}
	return sel
}

func (s *selection) accepts(d *device) bool {
	if len(s.compiled) == 0 {
		return true
	}
	key := s.mentionedOf(d)
	accepts, isKnown := s.known[key]
	if isKnown || s.left <= 0 {
		return accepts || !isKnown
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), s.left)
	defer cancel()
	s.known[key] = matchAll(ctx, s.compiled, d) || ctx.Err() != nil
	s.left -= time.Since(began)
	return s.known[key]
}

func (s *selection) mentionedOf(d *device) string {
	isMentioned := func(name resourcev1.QualifiedName) bool {
		return strings.Contains(s.text, string(name[strings.LastIndexByte(string(name), '/')+1:]))
	}
	var values []string
	for name, attribute := range d.Attributes {
		if isMentioned(name) {
			value, _ := attribute.Marshal() // generated code that writes to memory
			values = append(values, fmt.Sprintf("%s=%q", name, value))
		}
	}
	for name, capacity := range d.Capacity {
		if isMentioned(name) {
			values = append(values, fmt.Sprintf("%s:%s", name, &capacity.Value))
		}
	}
	slices.Sort(values)
	return fmt.Sprint(d.driver, d.isShareable(), values)
}
