package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestOversizedDocumentsAreRefused(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		// The missing bracket shows that the parser has not been given it.
		"tiny values": {"[" + strings.Repeat("a,", MaxValues), "f: more than 2500000 values of YAML"},
		"a long alias": {
			"- &a " + strings.Repeat("x", 1<<20) + strings.Repeat("\n- *a", 20_000), "f:32: more than 32 MiB of YAML",
		},
		"merge keys": {
			"a: &a {b: [" + strings.Repeat("x,", 9999) + "]}\nc: [" + strings.Repeat("{<<: *a},", 400) + "]",
			"f:2: more than 2500000 values",
		},
		"a long list": {
			"a:\n" + strings.Repeat("- b\n", MaxEntries+1), "f:2: this list or mapping has more than 250000",
		},
		"a long key":  {"a: 1\n? " + strings.Repeat("k", 2000), "f:2: this key is longer than 1024 bytes"},
		"a tag alias": {"%TAG ! long\n---\n!a b", "f: YAML's %TAG directive is not read"},
	} {
		var report diag.Report
		_, ok := Parse("f", []byte(test.text), &report)
		if ok || !strings.HasPrefix(fmt.Sprint(report.Err()), test.want) {
			t.Errorf("%s: got %v", name, report.Err())
		}
	}
}

func TestAMappingsOwnKeysAndThenItsEarlierSourcesWin(t *testing.T) {
	var report diag.Report
	const text = "{<<: [{<<: {a: deep, b: deep}, b: first}, {a: second, c: second, d: second}], d: own}"
	root, _ := Parse("f", []byte(text), &report)
	got := fmt.Sprint(root.TextMap())
	if got != "map[a:deep b:first c:second d:own]" || !root.Has("A") || root.Has("e") {
		t.Errorf("got %s, %v", got, report.Err())
	}
}

func countNodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countNodes(child)
	}
	return count
}

func FuzzEstimateIsNeverFarTooLow(f *testing.F) {
	for _, layout := range [][3]string{
		{"[", "a,", "]"}, {"{", "a,", "}"}, {"[", "a: ,", "]"}, {"[", `"a":b,`, "]"}, {"[&x a,", "*x:1,", "]"},
		{"{", "{},", "}"}, {"[", "? a,", "]"}, {"", "- - a:\n", ""}, {"", "?\n", ""}, {"", "-\u2028", ""},
		{"", "-\r", ""},
	} {
		f.Add(layout[0] + strings.Repeat(layout[1], 50) + layout[2])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var document yaml.Node
		if yaml.Unmarshal([]byte(text), &document) != nil {
			return
		}
		if made, estimate := countNodes(&document), estimateValues([]byte(text)); made > 3*estimate/2+4 {
			t.Errorf("%q has %d values, and is estimated at %d", text, made, estimate)
		}
	})
}
