package cli

import (
	"strings"
	"testing"
)

func TestCheckSaysWhoMayAskOnlyIfARuleHeedsTheRequest(t *testing.T) {
	const queues = "version: 1\nqueues: {a: {queues: {b: {}}}}\n"
	for keys, want := range map[string]bool{
		"":                                      true,
		"submit: everyone":                      true,
		"placement: [{queue: 'a.{namespace}'}]": false,
		"placement: [{queue: 'a.{namespace}'}]\nsubmit: everyone": false,
		"placement: [{queue: b, parent: {queue: '{requested}'}}]": true,
	} {
		got, passed := checked(t, file(t, queues+keys))
		saysWho := strings.Contains(got, "may ask for") || strings.Contains(got, "is open to the namespace")
		if !passed || saysWho != want {
			t.Errorf("%s\ngot %s", keys, got)
		}
	}
}
