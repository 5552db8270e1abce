package policyfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// outcome returns the names of a policy's top queues, or its errors.
func outcome(t *testing.T, text string) string {
	p, report := policytest.ReadText(t, text)
	if p == nil {
		return report.Err().Error()
	}
	var names []string
	for _, q := range p.Root.Children {
		names = append(names, q.Name)
	}
	return fmt.Sprint(names)
}

func yuniKorn(queue string) string {
	return "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: " + queue + "}]}]}]"
}

func configMap(name, key, content string) string {
	return fmt.Sprintf("kind: ConfigMap\nmetadata: {name: %s}\ndata:\n  %s: |\n    %s\n",
		name, key, strings.ReplaceAll(content, "\n", "\n    "))
}

func compressed(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return "kind: ConfigMap\nbinaryData: {queues.yaml.gz: " + base64.StdEncoding.EncodeToString(packed.Bytes()) + "}"
}

const (
	fairXML     = `<allocations><queue name="a"/></allocations>`
	capacityXML = `<configuration><property name="yarn.scheduler.capacity.root.queues" value="a"/>` +
		`<property name="yarn.scheduler.capacity.root.a.capacity" value="100"/></configuration>`
)

func TestDialectAndWrappingAreToldFromTheContent(t *testing.T) {
	encoder := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String(`<?xml version="1.0" encoding="UTF-16"?>` + fairXML)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"version: 1\nqueues: {a: {}}",
		yuniKorn("a"),
		"\ufeff\r\n  " + fairXML,
		utf16,
		capacityXML,
		configMap("any", "queues.yaml", yuniKorn("a")),
		configMap("any", "queues.yaml", "version: 1\nqueues: {a: {}}"),
		configMap("any", "fair-scheduler.xml", fairXML),
		configMap("yunikorn-configs", "queues.yaml", yuniKorn("a")) + "---\nkind: Namespace\n---\n" +
			configMap("yunikorn-defaults", "queues.yaml", yuniKorn("b")),
		fmt.Sprintf("kind: List\nitems: [{kind: ConfigMap, data: {queues.yaml: %q}}]", yuniKorn("a")),
		fmt.Sprintf("replicas: 1\nyunikornDefaults: {service.policyGroup: g, g.yaml: %q, queues.yaml: %q}",
			yuniKorn("a"), yuniKorn("b")),
		fmt.Sprintf("yunikorn: {yunikornDefaults: {queues.yaml: %q}}", yuniKorn("a")),
		compressed(t, yuniKorn("a")),
		configMap("m", "fair-scheduler.xml", "<allocations/>") + "---\n" +
			configMap("m", "capacity-scheduler.xml", capacityXML),
		configMap("m", "fair-scheduler.xml", fairXML) + "---\n" +
			configMap("m", "capacity-scheduler.xml", "<configuration/>") + "---\n" +
			configMap("m", "yarn-site.xml",
				`<configuration><property name="yarn.resourcemanager.scheduler.class" `+
					`value="a.FairScheduler"/></configuration>`),
	} {
		if got := outcome(t, text); got != "[a]" {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestFilesThatAreNoPolicy(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for _, test := range [][2]string{
		{"", "policy: the file is empty"},
		{"queues: {}", `policy:1: "version" is missing`},
		{"version: 2\nnew: key", `policy:1: this release reads version 1 of the policy format, not "2"`},
		{"- a", "policy:1: this must be keys and values, not a list"},
		{"```yaml", "policy:1: invalid YAML"},
		{"version:\u00a01\nqueues: {}", "no-break space"},
		{
			"version: 1\nqueues:\n\ta: {}",
			"policy:3: invalid YAML: found character that cannot start any token (indent with spaces",
		},
		{"version: 1\n---\nversion: 1", "policy:3: a second YAML document"},
		{"queues: &self {a: *self}", "nested more than 100 deep"},
		{bomb, "more than 2500000 values"},
		{"\n<html/>", "policy:2: this is not a policy"},
		{"kind: Deployment", "policy:1: there is no policy here"},
		{configMap("m", "queue.yaml", "x"), `policy:1: there is no policy here: the keys are ["queue.yaml"]`},

		{configMap("m", "queues.yaml", "version: 1\nqueues: [a]"), `policy:6: "queues" maps each name`},
		{configMap("m", "queues.yaml", configMap("m", "queues.yaml", "a: b")), `policy:5: "version" is missing`},
		{compressed(t, strings.Repeat(" ", 33<<20)), "policy:2: the file is larger than 32 MiB (in queues.yaml)"},
	} {
		text, want := test[0], test[1]
		if got := outcome(t, text); !strings.Contains(got, want) {
			t.Errorf("%.200q: got %s", text, got)
		}
	}
}

func TestRealFilesAreReadAndConverted(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/configs/*/*.*ml")
	if len(paths) == 0 {
		t.Skip("the collection of real policy files is not beside this checkout")
	}
	// Their homes refuse these too.
	refusedAt := map[string]string{"policy-group-helm-values.yaml": ":12: ", "fair-pools-bad-values.xml": ":5: "}
	for _, path := range paths {
		var report diag.Report
		p := policyfile.Read(policyfile.Source{Path: path}, &report)
		line, refused := refusedAt[filepath.Base(path)]
		if refused != (p == nil) || refused && !strings.Contains(report.Err().Error(), path+line) {
			t.Errorf("%s: got %v", path, report.Err())
		} else if p != nil {
			policytest.ConvertsCleanly(t, p, &report)
		}
	}
}

func FuzzWrapping(f *testing.F) {
	f.Add(configMap("yunikorn-configs", "queues.yaml", yuniKorn("a")) + "---\n" +
		configMap("m", "fair-scheduler.xml", fairXML))
	f.Add(fmt.Sprintf("yunikorn: {yunikornDefaults: {service.policyGroup: g, g.yaml: %q}}", yuniKorn("a")))
	f.Add("kind: List\nitems: [{kind: ConfigMap, data: {a: b}}]")
	f.Add(compressed(f, yuniKorn("a")))
	f.Fuzz(func(t *testing.T, text string) { policytest.ReadText(t, text) })
}
