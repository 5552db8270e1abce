package policyfile

import (
	"bytes"
	"encoding/base64"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// unwrap returns what some documents hold if they are Kubernetes objects or Helm values, and else nil.
func unwrap(documents []yamlfile.Value, report *diag.Report) *wrapping {
	first := documents[0]
	if isBarePolicy(first) && !first.Has("kind") && !first.Has(defaultsKey) && !first.Has(configurationKey) {
		return nil
	}
	w := &wrapping{report: report}
	for _, document := range documents {
		w.search(document)
	}
	if !w.hasValues && !first.Has("kind") {
		return nil
	}
	return w
}

// read reads the policy in the ConfigMap that all the files come to. First is the file's first document.
func (w *wrapping) read(first yamlfile.Value, source Source) *policy.Policy {
	files := slices.Concat(w.files, w.overriding)
	m, values := merge(files)
	key := m.policyKey()
	if key == "" {
		return w.withoutPolicy(m, files, first)
	}
	chosen := values[key].Value
	if chosen.IsMap() || chosen.IsList() {
		if !chosen.RefusePlaceholder() {
			chosen.Errorf(`%q must be the policy as text: write "%[1]s: |"`, chosen.Name())
		}
		return nil
	}
	for _, v := range append(w.strays, policiesAmong(files)...) {
		if v != chosen && (v.Verbatim() != chosen.Verbatim() || v.Verbatim() == "") {
			v.Warnf("the queues here have no effect: the policy is %q, on line %d", chosen.Name(), chosen.At().Line)
		}
	}
	directory := source.Path
	source.Path = filepath.Join(directory, key)
	return m.read(source, w.report, func(key string) (io.ReadCloser, error) {
		file, exists := values[key]
		switch path := filepath.Join(directory, key); {
		case exists && !file.inBase64:
			return io.NopCloser(bytes.NewReader(file.Embed(path))), nil
		case exists:
			w.report.Embed(path, file.At(), false)
		}
		return m.open(key)
	})
}

// merge lays files over each other. It also returns each file that is left, by its name once uncompressed.
func merge(files []wrappedFile) (ConfigMap, map[string]wrappedFile) {
	m, values := ConfigMap{}, map[string]wrappedFile{}
	for _, file := range files {
		content := file.Verbatim()
		plainKey := strings.TrimSuffix(file.key, compressed)
		if file.inBase64 {
			content = yamlfile.Parsed(file.Value, "", func(text string) (string, error) {
				decoded, err := base64.StdEncoding.DecodeString(text)
				return string(decoded), err
			})
		}
		delete(m, plainKey+compressed)
		m[file.key] = []byte(content)
		values[plainKey] = file
	}
	return m, values
}

// policiesAmong returns the files that seem to have queues.
func policiesAmong(files []wrappedFile) (found []yamlfile.Value) {
	for _, file := range files {
		if file.Has("partitions") || mayBePolicy(file.key, file.Verbatim()) {
			found = append(found, file.Value)
		}
	}
	return found
}

// withoutPolicy refuses a file whose queues would be lost, were it taken to have none.
func (w *wrapping) withoutPolicy(m ConfigMap, files []wrappedFile, first yamlfile.Value) *policy.Policy {
	failed := w.report.Watch()
	if !slices.ContainsFunc(files, func(file wrappedFile) bool { return isFileKey(file.key) }) {
		w.strays = append(w.strays, policiesAmong(files)...)
	}
	for _, v := range w.strays {
		v.Errorf("the queues here would be lost: a policy is text under the key %q, in a ConfigMap's data or below %q",
			m.policyKeys()[0], defaultsKey)
	}
	for _, v := range w.references {
		v.Errorf("there is no policy here, and %q names values that are elsewhere: give the file that has those",
			v.Name())
	}
	if failed() {
		return nil
	}
	if len(m) == 0 && w.hasValues {
		return m.defaultPolicy(first.At(), w.report)
	}
	if kind := first.Fields().Get("kind"); len(m) == 0 {
		kind.Errorf("there is no policy here: this is a %.80q, and neither a ConfigMap with data nor %q follows",
			kind.Text(""), defaultsKey)
		return nil
	}
	return m.withoutPolicy(first.At(), w.report)
}
