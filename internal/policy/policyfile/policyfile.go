// Package policyfile reads policy files. It tells the dialect from the content, and each dialect's package translates
// into the one model of package policy.
package policyfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/capacity"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/fair"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/yunikorn"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// Source is a policy file, with what YARN's dialects need beside it.
type Source struct {
	Path string
	// Settings is the path of yarn-site.xml, or empty.
	Settings string
	// ResourceNames maps YARN's resource names to Kubernetes's.
	ResourceNames map[string]string
}

// CheckResourceNames says why the resource names cannot be used.
func (s Source) CheckResourceNames() error {
	for _, yarnName := range slices.Sorted(maps.Keys(s.ResourceNames)) {
		if err := quantity.CheckName(s.ResourceNames[yarnName]); err != nil {
			return fmt.Errorf("for %s: %w", yarnName, err)
		}
	}
	return nil
}

// Read reads and validates a policy. It returns nil if it has reported an error.
func Read(source Source, report *diag.Report) *policy.Policy {
	return validated(report, func() *policy.Policy { return read(source, true, report) })
}

func validated(report *diag.Report, translate func() *policy.Policy) *policy.Policy {
	failed := report.Watch()
	p := translate()
	if p != nil {
		checkSize(p, report)
	}
	// What could not be read has its default, so the rest is still worth checking.
	if p != nil && !report.Stopped() {
		p.Validate(report)
	}
	if failed() {
		return nil
	}
	return p
}

func read(source Source, mayBeWrapped bool, report *diag.Report) *policy.Policy {
	data, ok := report.ReadFile(source.Path, hadoop.MaxBytes)
	if !ok {
		return nil
	}
	if hadoop.IsXML(data) {
		p := readYARN(data, source, report)
		if p != nil {
			warnOfDoubts(p, report)
		}
		return p
	}
	documents, ok := yamlfile.ParseAll(source.Path, data, report)
	if !ok {
		return nil
	}
	if mayBeWrapped {
		if w := unwrap(documents, report); w != nil {
			return w.read(documents[0], source)
		}
	}
	if len(documents) > 1 {
		documents[1].Errorf("a second YAML document starts here, and a policy is only one")
		return nil
	}
	if source.Settings != "" || len(source.ResourceNames) > 0 {
		report.Warnf(diag.Place{File: source.Path},
			"settings and resource names have no effect: they are for YARN's files, and this is none")
	}
	if documents[0].Has("partitions") {
		return yunikorn.Read(documents[0])
	}
	return native.Read(documents[0])
}

func readYARN(data []byte, source Source, report *diag.Report) *policy.Policy {
	config := hadoop.NewConfig(report)
	if source.Settings != "" {
		addSettings(config, source.Settings, report)
	}
	switch root := hadoop.ParseXML(source.Path, data, report); {
	case root == nil:
	case root.Name == "allocations":
		return fair.Read(root, hadoop.ReadSite(config, source.ResourceNames), report)
	case root.Name == "configuration":
		config.Add(root)
		site := hadoop.ReadSite(config, source.ResourceNames)
		site.HasSettings = source.Settings != ""
		return capacity.Read(root.At, site, report)
	default:
		report.Errorf(root.At, "this is no policy: the Fair Scheduler's begins with <allocations>, "+
			"and the Capacity Scheduler's with <configuration>")
	}
	return nil
}

func addSettings(config *hadoop.Config, path string, report *diag.Report) {
	if data, ok := report.ReadFile(path, hadoop.MaxBytes); ok {
		if settings := hadoop.ParseXML(path, data, report); settings != nil {
			config.Add(settings)
		}
	}
}
