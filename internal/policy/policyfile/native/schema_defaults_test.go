package native_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// placesOfKeys has a policy for each object of the schema that has defaults. A key of the object goes where %s stands.
var placesOfKeys = map[string]string{
	"":                       "queues: {a: {}}, %s",
	"/properties/nodes":      "nodes: {%s}",
	"/properties/preemption": "preemption: {%s}",
	"/properties/eviction":   "eviction: {%s}",
	"/properties/userLimit":  "userLimit: {%s}",
	"/properties/drivers":    "drivers: {share: 0.5, %s}",
	"/properties/pools":      "pools: {p: {selector: {a: b}, %s}}",
	"/definitions/queue":     "queues: {a: {%s}}",
	"/definitions/rule":      "queues: {a: {}}, placement: [{queue: a, %s}]",
}

// keysAt returns the keys of the object at a path in the schema. It looks into a choice, and into the values of a map.
func keysAt(t *testing.T, path string) map[string]any {
	object := schemaDocument(t).(map[string]any)
	for _, step := range strings.Split(path, "/")[1:] {
		object = object[step].(map[string]any)
	}
	if choices, isChoice := object["anyOf"].([]any); isChoice {
		object = choices[len(choices)-1].(map[string]any)
	}
	if values, isMap := object["additionalProperties"].(map[string]any); isMap {
		object = values
	}
	return object["properties"].(map[string]any)
}

func TestSpellingOutADefaultOfTheSchemaChangesNothing(t *testing.T) {
	validate, tested := validator(t), 0
	converted := func(text string) string {
		return policytest.Convert(t, policytest.MustRead(t, map[string]string{"policy": text}))
	}
	for path, place := range placesOfKeys {
		policyWith := func(entry string) string { return "{version: 1, " + fmt.Sprintf(place, entry) + "}" }
		want := converted(policyWith(""))
		for key, definition := range keysAt(t, path) {
			value, hasDefault := definition.(map[string]any)["default"]
			if !hasDefault {
				continue
			}
			tested++
			spelled, err := json.Marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			text := policyWith(fmt.Sprintf("%s: %s", key, spelled))
			if err := validate(text); err != nil {
				t.Errorf("the schema refuses its own default in %s: %v", text, err)
			}
			if got := converted(text); got != want {
				t.Errorf("%s reads as\n%s\nand without %s as\n%s", text, got, key, want)
			}
		}
	}
	if all := bytes.Count(native.Schema, []byte(`"default":`)); tested != all {
		t.Errorf("the schema has %d defaults, and placesOfKeys leads to %d of them", all, tested)
	}
}

// unusualValues has a value other than the default for each key that both the root and a queue have.
var unusualValues = map[string]string{
	"maximum": "{cpu: 1}", "inPools": "{p: {maximum: {cpu: 1}}}", "maxJobs": "1", "submit": "nobody", "stopped": "true",
	"budget": "{hours: {cpu: 1}, period: day}", "limits": "[{users: ann, maxJobs: 1}]", "pastUse": "{halfLife: 1d}",
	"shareOn": "cpu", "order": "fair", "jobsShareOn": "cpu", "defaultPriority": "1", "maxPriority": "1",
	"largestTask": "{cpu: 1}", "userLimit": "{factor: 2}", "drivers": "{share: 0.5}", "allowedPools": "none",
	"defaultPool": "p", "mayBorrow": "false", "defaultLifetime": "1h", "maxLifetime": "1h",
	"eviction": "{protected: true}", "queueOrder": "fifo", "shareBy": "need", "createDepth": "2",
	"template": "{order: fair}", "parentTemplate": "{order: fair}",
}

func TestSchemaSaysWhichKeysAreInherited(t *testing.T) {
	childUnder := func(entry string) any {
		text := "{version: 1, pools: {p: {selector: {a: b}}}, queues: {a: {}}, " + entry + "}"
		return policytest.Find(t, policytest.MustRead(t, map[string]string{"policy": text}), "a").Inherited
	}
	ofQueue := keysAt(t, "/definitions/queue")
	for key, definition := range keysAt(t, "") {
		if ofQueue[key] == nil || key == "queues" {
			continue
		}
		if unusualValues[key] == "" {
			t.Errorf("unusualValues lacks %s", key)
			continue
		}
		description := definition.(map[string]any)["description"].(string)
		isInherited := !reflect.DeepEqual(childUnder(key+": "+unusualValues[key]), childUnder(""))
		if isInherited != strings.HasSuffix(description, " Inherited.") {
			t.Errorf("whether a child inherits %s is %t, and the schema says %q", key, isInherited, description)
		}
	}
}
