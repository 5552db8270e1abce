package native_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func schemaDocument(t *testing.T) any {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(native.Schema))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// validator returns a function that checks a policy against the schema.
func validator(t *testing.T) func(text string) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", schemaDocument(t)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
}

func TestSchemaTakesEveryOrderKey(t *testing.T) {
	validate := validator(t)
	for name, keys := range map[string][]policy.OrderKey{
		"order": policy.JobOrderKeys, "queueOrder": policy.QueueOrderKeys,
	} {
		for _, key := range keys {
			text := fmt.Sprintf("{version: 1, %[1]s: %[2]s, queues: {a: {%[1]s: [%[2]s]}}}", name, key)
			if err := validate(text); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestSchemaGivesEveryQueueTheKeysOfTheRoot(t *testing.T) {
	type object struct{ Properties map[string]any }
	var schema struct {
		Properties  map[string]any
		Definitions struct{ Queue object }
	}
	if err := json.Unmarshal(native.Schema, &schema); err != nil {
		t.Fatal(err)
	}
	ofWholePolicy := []string{
		"version", "placement", "firstTaskPlacesJob", "admitInOrder", "drainDropped", "nodes", "deviceClasses",
		"preemption", "pools", "growsTo", "holds",
	}
	for key := range schema.Properties {
		if schema.Definitions.Queue.Properties[key] == nil && !slices.Contains(ofWholePolicy, key) {
			t.Errorf("definitions.queue lacks %s", key)
		}
	}
}

func TestSchemaTakesEveryConvertedPolicyAndRefusesSlips(t *testing.T) {
	validate, converted := validator(t), 0
	for _, pattern := range []string{
		"../../../../examples/*",
		"../../../../examples/*/*/*",
		"../../../../../shared/configs/*/*",
		"../../../../../shared/configs/*/*/*",
	} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			p := policyfile.Read(policyfile.Source{Path: path}, new(diag.Report))
			if p == nil {
				continue
			}
			converted++
			if err := validate(policytest.Convert(t, p)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	if converted < 8 {
		t.Errorf("only %d policies were converted, which proves little", converted)
	}
	for _, slip := range []string{
		"queues: {a: {wieght: 1}}", "queues: [a]", "preemption: {reclaim: all}", "eviction: {minimumRun: soon}",
		"weight: 2",
	} {
		if validate("version: 1\n"+slip) == nil {
			t.Errorf("%s is taken", slip)
		}
	}
}

func TestSchemaGivesTheDefaultOfSubmitAtThatKey(t *testing.T) {
	var schema struct {
		Properties map[string]struct{ Description string }
	}
	if err := yaml.Unmarshal(native.Schema, &schema); err != nil {
		t.Fatal(err)
	}
	const want = "a namespace named like it"
	if got := schema.Properties["submit"].Description; !strings.Contains(got, want) {
		t.Errorf("submit is described as %q", got)
	}
	if bytes.Count(native.Schema, []byte(want)) > 1 {
		t.Error("another key has the description of submit")
	}
}

func TestSchemaHasTheKeysThatTheReaderAsksFor(t *testing.T) {
	inSchema, inReader := map[string]bool{}, map[string]bool{}
	var visit func(any)
	visit = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			properties, _ := node["properties"].(map[string]any)
			for key := range properties {
				inSchema[key] = true
			}
			visit(slices.Collect(maps.Values(node)))
		case []any:
			for _, child := range node {
				visit(child)
			}
		}
	}
	visit(schemaDocument(t))
	sources, _ := filepath.Glob("*.go")
	isTest := func(path string) bool { return strings.HasSuffix(path, "_test.go") }
	keyInSource := regexp.MustCompile(`fields\.(?:Get|Require)\("(\w+)"\)|\{"(\w+)", &`)
	for _, path := range slices.DeleteFunc(sources, isTest) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range keyInSource.FindAllStringSubmatch(string(source), -1) {
			inReader[match[1]+match[2]] = true
		}
	}
	if !maps.Equal(inSchema, inReader) {
		t.Errorf("the schema has %v\nthe reader has %v",
			slices.Sorted(maps.Keys(inSchema)), slices.Sorted(maps.Keys(inReader)))
	}
}
