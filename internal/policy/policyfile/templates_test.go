package policyfile_test

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

const emrHead = "{\"Classification\": \"capacity-scheduler\",\n\"Properties\": "

// Each file has MARK on its line 3, and a comment or a description with a mark before that where it can.
var templatedPolicies = map[string]string{
	"Fair value":     "<!-- {{ a }} -->\n<allocations><queue name='a'>\n<weight>MARK</weight></queue></allocations>",
	"Fair ACL":       "<allocations>\n<queue name='a'>\n<aclSubmitApps>MARK</aclSubmitApps></queue></allocations>",
	"Fair name":      "<allocations>\n\n<queue name='MARK'/></allocations>",
	"Fair structure": "<allocations>\n<queue name='a'/>\nMARK\n</allocations>",
	"before XML":     "\n\nMARK\n<allocations/>",
	"Capacity value": configuration("root.queues=a", "root.a.capacity=100", "root.a.acl_administer_queue=MARK"),
	"Capacity key":   configuration("root.queues=a", "root.a.capacity=100", "root.MARK.capacity=1"),
	"Capacity structure": "<configuration>\n<property><description>{{ a }}</description></property>\nMARK\n" +
		"</configuration>",
	"text value":      long("# {{ a }}\nroot.queues=a\nroot.a.capacity=MARK"),
	"text key":        long("root.queues=a\n\nroot.MARK.capacity=100"),
	"text structure":  long("root.queues=a\n\nMARK\nroot.a.capacity=100"),
	"before text":     long("\n\nMARK\nroot.queues=a"),
	"EMR string":      long(emrHead + "{\n\"root.queues\": \"MARK\"}}"),
	"EMR value":       long(emrHead + "{\n\"root.queues\": MARK}}"),
	"EMR properties":  "{\"Classification\": \"capacity-scheduler\",\n\n\"Properties\": MARK}",
	"EMR structure":   "[\n\nMARK\n{\"Classification\": \"capacity-scheduler\"}]",
	"EMR item":        "[{\"Classification\": \"capacity-scheduler\"},\n\nMARK]",
	"blueprint":       "configurations:\n\n- capacity-scheduler: MARK",
	"Cloudera":        "{\"queues\": [{\"name\": \"a\",\n\"schedulablePropertiesList\": [{\n\"weight\": MARK}]}]}",
	"Cloudera export": export("yarn_acl_enable", "true", "yarn_fs_scheduled_allocations", `{"queues": MARK}`),
	"own value":       "version: 1 # {{ a }}\nqueues:\n  a: {weight: MARK}",
	"own string":      "version: 1\nqueues:\n  a: {submit: {users: ['MARK']}}",
	"own structure":   "version: 1\nqueues:\nMARK\n  a: {}",
	"YuniKorn":        "partitions:\n- name: default\n  queues: [{name: root, submitacl: 'MARK'}]",
	"ConfigMap":       "kind: ConfigMap\ndata:\n  queues.yaml: MARK",
	"Helm values":     "image: a\n\nyunikornDefaults: MARK",
	"Helm policy":     "yunikornDefaults:\n  queues.yaml: |\n    partitions: MARK",
}

var templatedSettings = map[string]string{
	"XML":  configuration("yarn.a=b", "yarn.b=c", "yarn.acl.enable=MARK"),
	"text": "yarn.a=b\n\nyarn.acl.enable=MARK",
	"JSON": "{\"properties\":\n{\n\"yarn.acl.enable\": \"MARK\"}}",
}

func TestATemplateGetsOneErrorThatSaysSo(t *testing.T) {
	for mark, kind := range map[string]string{
		"{{ share | default(1) }}": "Jinja", "{{share}}": "Jinja", "{% if a < b %}": "Jinja",
		"<%= @share %>": "ERB", "<% if @a -%>": "ERB", "{{ .Values.share }}": "Helm",
	} {
		want := ":3: this file is an unrendered " + kind + " template"
		for name, text := range templatedPolicies {
			t.Run(name+"/"+mark, func(t *testing.T) {
				_, report := policytest.ReadText(t, strings.ReplaceAll(text, "MARK", mark))
				policytest.Want(t, policytest.Problems(report), "policy"+want)
			})
		}
		for name, text := range templatedSettings {
			t.Run("settings/"+name+"/"+mark, func(t *testing.T) {
				const withWarning = "<allocations><a/></allocations>"
				_, report := policytest.Read(t, withSettings(withWarning, strings.ReplaceAll(text, "MARK", mark)))
				policytest.Want(t, policytest.Problems(report), "settings"+want)
			})
		}
	}
}

func TestValidFilesAreNotTakenForTemplates(t *testing.T) {
	const marks = "{{ a }} {% b %} <%= c %>"
	const rules = `{"rules":[{"type":"user","matches":"*","policy":"custom","customPlacement":"%user","a":{"b":{}}}]}`
	const oneQueue = "root.queues=a; root.a.capacity=100"
	for _, c := range [][2]string{
		{"<!-- " + marks + "\n-->" + fairXML},
		{`<allocations><queue name="a" description="{{ a }}"><description>{{ a }}</description></queue></allocations>`},
		{strings.Replace(configuration(oneQueue), "</value>",
			"</value><description><![CDATA["+marks+"]]></description>", 1)},
		{configuration("x=a; root.queues=${x}; root.a.capacity=${y${x}}; ya=100")},
		{configuration(oneQueue, "yarn.scheduler.capacity.mapping-rule-format=json",
			"yarn.scheduler.capacity.mapping-rule-json="+rules)},
		{fairXML, configuration("yarn.application.classpath={{HADOOP_CONF_DIR}}/*")},
		{fairXML, "yarn.timeline-service.location={{yarn_timeline_jar_location}}"},
		{long("# " + marks + "\nroot.queues=a\nroot.a.capacity=100")},
		{"# " + marks + "\nversion: 1 # {{ a }}\nqueues: {a: {}}\nplacement: [{queue: '{user}', when: {users: [a]}}]"},
		{yuniKorn("a, properties: {note: '" + marks + "'}, " +
			"limits: [{limit: '{{ a }}', users: [b], maxapplications: 1}]")},
		{"image: {{ image }}\npodAnnotations: {a: '" + marks + "'}\nyunikornDefaults:\n  queues.yaml: |\n    " +
			yuniKorn("a")},
		{configMap("m", "queues.yaml", yuniKorn("a")) + "---\n" + configMap("m", "alerts", marks)},
	} {
		p, report := policytest.Read(t, withSettings(c[0], c[1]))
		if p == nil || len(p.Root.Children) != 1 {
			t.Errorf("%q: got %v", c, report.Err())
		}
	}
}

func TestABrokenFileIsNotTakenForATemplate(t *testing.T) {
	for text, want := range map[string]string{
		"<!-- {{ a }} -->\n<allocations>":            "policy:2: invalid XML",
		"# {{ a }}\nversion: 1\n\tqueues: '{{ a }}'": ": invalid YAML",
		`{"yarn-env": "{% if a %}"` + "\n" + `"b"}`:  "policy:2: invalid JSON",
	} {
		_, report := policytest.ReadText(t, text)
		policytest.Want(t, policytest.Problems(report), want)
	}
}
