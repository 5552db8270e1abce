package policyfile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/distribution"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/yunikorn"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// ConfigMap is the files of a Kubernetes ConfigMap, by key. A file whose key ends in .gz is compressed.
type ConfigMap map[string][]byte

const (
	usualKey       = "queues.yaml"
	compressed     = ".gz"
	policyGroupKey = "service.policyGroup"
)

// settingsKeys are the keys under which the settings of a policy of YARN's are looked for.
var settingsKeys = []string{"yarn-site.xml", "yarn-site.json", "yarn-site.properties"}

// ReadConfigMap reads the policy in a ConfigMap, whose name is for messages. Of source it uses all but the path.
func ReadConfigMap(name string, m ConfigMap, source Source, report *diag.Report) *policy.Policy {
	return validated(report, func() *policy.Policy {
		key := m.policyKey()
		if key == "" {
			return m.withoutPolicy(diag.Place{File: name}, report)
		}
		for _, other := range slices.Sorted(maps.Keys(m)) {
			if strings.TrimSuffix(other, compressed) != key && mayBePolicy(other, string(m[other])) {
				report.Warnf(diag.Place{File: filepath.Join(name, other)},
					"the queues here have no effect: the policy is %q", key)
			}
		}
		source.Path = filepath.Join(name, key)
		return m.read(source, report, m.open)
	})
}

// Override lays the data of another ConfigMap over it.
func (m ConfigMap) Override(data map[string]string, binaryData map[string][]byte) {
	for key, text := range data {
		delete(m, key+compressed)
		m[key] = []byte(text)
	}
	maps.Copy(m, binaryData)
}

func (m ConfigMap) has(key string) bool { return m[key] != nil || m[key+compressed] != nil }

// policyKeys returns the keys under which a policy is looked for.
func (m ConfigMap) policyKeys() []string {
	return []string{
		cmp.Or(string(m[policyGroupKey]), "queues") + ".yaml", "fair-scheduler.xml", "capacity-scheduler.xml",
	}
}

func (m ConfigMap) policyKey() string {
	keys := m.policyKeys()
	// Hadoop ships a capacity-scheduler.xml, so a directory of its files may have both.
	if !m.namesFairScheduler() {
		slices.Reverse(keys[1:])
	}
	if i := slices.IndexFunc(keys, m.has); i >= 0 {
		return keys[i]
	}
	return m.distributionKey()
}

// distributionKey returns the only key that has a policy in a distribution's form, since those have no usual names.
func (m ConfigMap) distributionKey() string {
	var keys []string
	for key, content := range m {
		text := string(content[:min(len(content), maxSniffedBytes)])
		if !slices.Contains(settingsKeys, key) && distribution.LooksLikePolicy(text) {
			keys = append(keys, key)
		}
	}
	if len(keys) != 1 {
		return ""
	}
	return keys[0]
}

// settingsKey returns "" if there are no settings.
func (m ConfigMap) settingsKey() string {
	if i := slices.IndexFunc(settingsKeys, m.has); i >= 0 {
		return settingsKeys[i]
	}
	return ""
}

func (m ConfigMap) namesFairScheduler() bool {
	unheard := &diag.Report{Files: m.open} // the settings are read again with the policy
	config := hadoop.NewConfig(unheard)
	addSettings(config, m.settingsKey(), unheard)
	return namesFairScheduler(config)
}

func (m ConfigMap) open(key string) (io.ReadCloser, error) {
	switch {
	case m[key+compressed] != nil:
		return gzip.NewReader(bytes.NewReader(m[key+compressed]))
	case m[key] != nil:
		return io.NopCloser(bytes.NewReader(m[key])), nil
	}
	return nil, fs.ErrNotExist
}

func isFileKey(key string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".xml", compressed}, filepath.Ext(key)) ||
		slices.Contains(settingsKeys, key)
}

// mayBePolicy reports whether a file of a ConfigMap seems to have queues. YARN's settings may add to a policy's keys.
func mayBePolicy(key, content string) bool {
	if strings.HasSuffix(key, compressed) {
		return key == usualKey+compressed
	}
	return !slices.Contains(settingsKeys, key) && (looksLikePolicy(content) || looksLikePolicy(key))
}

// withoutPolicy is for a ConfigMap that has none of the keys of a policy. It is an error if there is some other file.
func (m ConfigMap) withoutPolicy(at diag.Place, report *diag.Report) *policy.Policy {
	keys := slices.Sorted(maps.Keys(m))
	isFile := func(key string) bool { return isFileKey(key) || mayBePolicy(key, string(m[key])) }
	if len(keys) == 0 || slices.ContainsFunc(keys, isFile) {
		report.Errorf(at, "there is no policy here: the keys are %q, and a policy is under one of %q",
			keys, m.policyKeys())
		return nil
	}
	return m.defaultPolicy(at, report)
}

// defaultPolicy returns what YuniKorn runs with when its ConfigMap has only other settings.
func (m ConfigMap) defaultPolicy(at diag.Place, report *diag.Report) *policy.Policy {
	report.Warnf(at, "there is no key %q, so each namespace gets a queue, as in YuniKorn", m.policyKeys()[0])
	return yunikorn.Default()
}

// read reads source with the ConfigMap in the place of its directory, and no other files in reach. Open takes a key.
func (m ConfigMap) read(source Source, report *diag.Report, open diag.Files) *policy.Policy {
	outer, directory := report.Files, filepath.Dir(source.Path)
	defer func() { report.Files = outer }()
	given := source.Settings
	if key := m.settingsKey(); key != "" {
		source.settingsBeside = filepath.Join(directory, key)
	}
	report.Files = func(path string) (io.ReadCloser, error) {
		switch {
		case path == given && outer != nil:
			return outer(path)
		case path == given:
			return diag.Disk(path)
		case filepath.Dir(path) != directory:
			return nil, fs.ErrNotExist
		}
		return open(filepath.Base(path))
	}
	return read(source, false, report)
}
