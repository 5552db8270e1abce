// Package policyfile reads policy files. Each dialect has a translator here into the one model of package policy.
package policyfile

import (
	"bytes"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// Weights stay within these bounds, so that a share divided by one is an ordinary number.
const (
	leastWeight = 0.000001
	mostWeight  = 1_000_000
)

// Read reads and validates a policy file. It returns nil if it has reported an error.
func Read(path string, report *diag.Report) *policy.Policy {
	data, ok := report.ReadFile(path, yamlfile.MaxBytes)
	if !ok {
		return nil
	}
	return Parse(path, data, report)
}

// Parse is Read for a file's content. The dialect is told from the content; name is for messages.
func Parse(name string, data []byte, report *diag.Report) *policy.Policy {
	if bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("<")) {
		report.Errorf(diag.Place{File: name}, "this is XML, and YARN's policy files are not read yet: use allot's format or YuniKorn's queues.yaml")
		return nil
	}
	failed := report.Watch()
	document, ok := yamlfile.Parse(name, data, report)
	if !ok {
		return nil
	}
	var p *policy.Policy
	switch {
	case document.Has("partitions"):
		p = readYuniKorn(document)
	case document.Has("kind") || document.Has("yunikornDefaults"):
		document.Errorf("this is a Kubernetes object or Helm values, not a policy: save the queues.yaml in it as a file of its own")
	default:
		p = readNative(document)
	}
	// A tree with holes in it would only raise errors that follow from the holes.
	if !failed() {
		p.Validate(report)
	}
	if failed() {
		return nil
	}
	return p
}
