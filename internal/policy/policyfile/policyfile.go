// Package policyfile reads policy files. It tells the dialect from the content, and each dialect's package translates
// into the one model of package policy.
package policyfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/yunikorn"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// Source is a policy file, with what YARN's dialects need beside it.
type Source struct {
	Path string
	// Settings is the path of yarn-site.xml in any of its forms, or empty.
	Settings string
	// ResourceNames maps YARN's resource names to Kubernetes's.
	ResourceNames map[string]string
	// SharesNames is set if the resource names have a use beside the policy.
	SharesNames bool

	// settingsBeside is the settings in the policy's ConfigMap. They serve a policy of YARN's that is given no others.
	settingsBeside string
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
	failed := report.Watch()
	f, ok := parseFile(source.Path, report)
	if !ok {
		return nil
	}
	if mayBeWrapped && f.documents != nil {
		if w := unwrap(f.documents, report); w != nil {
			return w.read(f.documents[0], source)
		}
	}
	if refuseSecondDocument(f.documents) {
		return nil
	}
	files := f.hadoopFiles(report)
	if files == nil {
		return readYAML(f.documents[0], source, report)
	}
	if failed() {
		return nil
	}
	p := readYARN(files, source, report)
	if p != nil {
		warnOfDoubts(p, report)
	}
	return p
}

func refuseSecondDocument(documents []yamlfile.Value) (refused bool) {
	if len(documents) > 1 {
		documents[1].Errorf("a second YAML document starts here, and a policy is only one")
	}
	return len(documents) > 1
}

// readYAML reads allot's own format or YuniKorn's.
func readYAML(document yamlfile.Value, source Source, report *diag.Report) *policy.Policy {
	if document.RefuseTemplate(isProse) {
		return nil
	}
	if source.Settings != "" || len(source.ResourceNames) > 0 && !source.SharesNames {
		report.Warnf(diag.Place{File: source.Path},
			"settings and resource names have no effect: they are for YARN's files, and this is not one")
	}
	if document.Has("partitions") {
		return yunikorn.Read(document)
	}
	return native.Read(document)
}

// isProse reports whether a key holds free text. In YuniKorn "limit" is a description, and a queue may have any
// properties beside those that the scheduler knows, which all have dots in their names.
func isProse(above, key string) bool {
	return strings.EqualFold(key, "limit") || strings.EqualFold(key, "description") ||
		strings.EqualFold(above, "properties") && !strings.Contains(key, ".")
}
