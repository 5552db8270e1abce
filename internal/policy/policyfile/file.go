package policyfile

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/distribution"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// parsedFile is a file of any syntax. It has either a root or documents.
type parsedFile struct {
	// root is from XML or key=value text.
	root *hadoop.Element
	// documents are from YAML or JSON.
	documents []yamlfile.Value
}

// parseFile tells the syntax from the content. It returns false if it has reported an error.
func parseFile(path string, report *diag.Report) (f parsedFile, ok bool) {
	data, ok := report.ReadFile(path, hadoop.MaxBytes)
	if !ok {
		return f, false
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		report.Errorf(diag.Place{File: path}, "%v", err)
		return f, false
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))

	if hadoop.IsXML(data) {
		f.root = hadoop.ParseXML(path, data, report)
		return f, f.root != nil
	}
	data = distribution.WithoutLog(data)
	if text := string(data); distribution.IsKeyValue(text) {
		f.root = distribution.ParseKeyValue(path, text, report)
		return f, f.root != nil
	}
	f.documents, ok = yamlfile.ParseAll(path, data, report)
	return f, ok
}

// hadoopFiles returns what the file has of Hadoop's files, or nil if it is in none of their forms.
func (f parsedFile) hadoopFiles(report *diag.Report) *distribution.Files {
	switch {
	case f.root != nil:
		return &distribution.Files{Unnamed: f.root}
	case isBarePolicy(f.documents[0]):
		return nil
	}
	return distribution.Find(f.documents[0], report)
}

// isBarePolicy reports whether a document is in allot's own format or YuniKorn's.
func isBarePolicy(document yamlfile.Value) bool {
	return document.Has("partitions") || document.Has("version") && document.Has("queues")
}
