package policyfile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func fileText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// withSettings returns a policy's files. Empty settings are left out.
func withSettings(policy, settings string) map[string]string {
	if settings == "" {
		return map[string]string{"policy": policy}
	}
	return map[string]string{"policy": policy, "settings": settings}
}

// wantSamePolicy requires that some files convert as their XML does, and have the wanted problems.
func wantSamePolicy(t *testing.T, files, xml map[string]string, problems ...string) {
	t.Helper()
	p, report := policytest.Read(t, files)
	policytest.Want(t, policytest.Problems(report), problems...)
	if p == nil {
		t.Fatalf("in %q", files)
	}
	if got, want := policytest.Convert(t, p), policytest.Convert(t, policytest.MustRead(t, xml)); got != want {
		t.Errorf("%q gives\n%s\nand its XML\n%s", files, got, want)
	}
}

// long gives the keys that begin with root their prefix.
func long(text string) string {
	return regexp.MustCompile(`(?m)(^|["\s])root\.`).ReplaceAllString(text, "${1}yarn.scheduler.capacity.root.")
}

var webAndBatch = configuration("root.queues=web,batch; root.web.capacity=25; root.batch.capacity=75")

const weightedPools = `<allocations><queue name="root"><schedulingPolicy>drf</schedulingPolicy>
<queue name="web"><weight>1</weight></queue>
<queue name="batch"><weight>3</weight><maxResources>8192 mb, 4 vcores</maxResources></queue></queue></allocations>`

func TestFormsAreReadHoweverTheyAreSaved(t *testing.T) {
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	savings := map[string]func(string) string{
		"as it is":        replacing(),
		"CRLF":            replacing("\n", "\r\n"),
		"CR":              replacing("\n", "\r"),
		"no last break":   strings.TrimSpace,
		"BOM":             func(text string) string { return "\ufeff" + text },
		"blank lines":     func(text string) string { return "\n \n" + strings.ReplaceAll(text, "\n", "\n\n\t\n") },
		"stray blanks":    func(text string) string { return "\t " + strings.ReplaceAll(text, "\n", " \t\n  ") },
		"spaced":          replacing("=", " = ", `":`, `" : `),
		"no-break spaces": replacing(" ", "\u00a0", "=", "\u00a0=\u00a0"),
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	}
	for name, xml := range map[string]string{
		"ambari.properties": webAndBatch, "emr.json": webAndBatch, "cloudera.json": weightedPools,
	} {
		text := fileText(t, "testdata/"+name)
		for saving, save := range savings {
			t.Run(name+"/"+saving, func(t *testing.T) {
				wantSamePolicy(t, withSettings(save(text), ""), withSettings(xml, ""))
			})
		}
		for _, key := range []string{name, "queues.yaml", "capacity-scheduler.xml"} {
			t.Run(name+"/under "+key, func(t *testing.T) {
				wantSamePolicy(t, withSettings(configMap("m", key, text), ""), withSettings(xml, ""))
			})
		}
	}
}

// shapes are the ways to keep the object P of the scheduler's properties, and the object S of the settings.
var shapes = map[string]string{
	"EMR": `[{"Classification": "spark", "Properties": {"a": "{{b}}"}},
		{"Classification": "yarn-env", "Configurations": [{"Classification": "export", "Properties": {"A": "b"}}]},
		{"Classification": "capacity-scheduler", "Properties": P, "Configurations": []},
		{"Classification": "yarn-site", "Properties": S}]`,
	"EMR in lower case": `[{"classification": "yarn-site", "properties": S},
		{"classification": "capacity-scheduler", "properties": P}]`,
	"EMR, nested in one object": `{"Classification": "yarn-site", "Properties": S,
		"Configurations": [{"Classification": "capacity-scheduler", "Properties": P}]}`,
	"describe-cluster": `{"Cluster": {"Id": "j-1", "ReleaseLabel": "emr-7.1.0", "InstanceGroups": [
		{"InstanceGroupType": "MASTER", "Configurations": [{"Classification": "capacity-scheduler", "Properties": P}],
			"LastSuccessfullyAppliedConfigurations": [{"Classification": "capacity-scheduler",
				"Properties": {"yarn.scheduler.capacity.root.state": "STOPPED"}}]},
		{"InstanceGroupType": "CORE", "Configurations": [{"Classification": "yarn-site",
			"Properties": {"yarn.nodemanager.vmem-check-enabled": false}}]}],
		"Configurations": [{"Classification": "yarn-site", "Properties": S}]}}`,
	"CloudFormation": `Resources:
  Cluster:
    Type: AWS::EMR::Cluster
    Properties:
      ReleaseLabel: !Ref Release
      Configurations:
      - {Classification: yarn-site, ConfigurationProperties: {yarn.log.url: !Sub "s3://${Logs}", a: {Ref: B}}}
      - {Classification: yarn-site, ConfigurationProperties: S}
      - {Classification: capacity-scheduler, ConfigurationProperties: P}`,
	"blueprint": `{"Blueprints": {"stack_name": "HDP"}, "configurations": [
		{"yarn-env": {"properties": {"content": "{% if secure %}export A={{ a }}{% endif %}"}}},
		{"yarn-site": S}, {"capacity-scheduler": {"properties_attributes": {}, "properties": P}}]}`,
	"Ambari's API": `{"items": [{"tag": "v3", "type": "yarn-site", "version": 3, "properties": S},
		{"tag": "v1", "type": "capacity-scheduler", "version": 1, "properties": P}]}`,
}

// asPairs returns the properties of some XML as a JSON object and as key=value text.
func asPairs(t *testing.T, xml string) (object, text string) {
	var entries, lines []string
	for _, property := range hadoop.ParseXML("xml", []byte(xml), &diag.Report{}).Children {
		key, value := strings.TrimSpace(property.Child("name").Text), property.Child("value").Text
		if strings.Contains(value, "\n") {
			value = strings.Join(strings.Fields(value), " ")
		}
		entries = append(entries, quote(key)+": "+quote(value))
		lines = append(lines, key+"="+value)
	}
	if len(lines) == 0 {
		t.Fatal("there are no properties")
	}
	return "{" + strings.Join(entries, ", ") + "}", strings.Join(lines, "\n")
}

func TestEveryFormOfACapacityFileGivesWhatItsXMLGives(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/configs/yarn/capacity-*.xml")
	settings := configuration("yarn.acl.enable=true; yarn.scheduler.maximum-allocation-mb=65536; " +
		"yarn.resourcemanager.scheduler.monitor.enable=true")
	settingsObject, settingsText := asPairs(t, settings)
	for _, path := range append(paths, "../../../examples/capacity-scheduler.xml") {
		xml := withSettings(fileText(t, path), settings)
		object, text := asPairs(t, xml["policy"])
		forms := map[string]map[string]string{
			"key=value":  withSettings("capacity-scheduler=null\n"+text, settingsText),
			"configs.py": withSettings(`{"properties": `+object+"}", `{"properties": `+settingsObject+"}"),
			"configs.sh": withSettings(`"properties" : `+object, settingsObject),
			"text in JSON": withSettings(
				`{"type": "capacity-scheduler", "properties": {"capacity-scheduler": `+quote(text)+"}}",
				`[{"Classification": "yarn-site", "Properties": `+settingsObject+"}]"),
			"Cloudera": withSettings(export("resourcemanager_capacity_scheduler_configuration", xml["policy"],
				"yarn_acl_enable", "true", "yarn_scheduler_maximum_allocation_mb", "65536",
				"resourcemanager_config_safety_valve",
				`<property name="yarn.resourcemanager.scheduler.monitor.enable" value="true"/>`), ""),
			"ConfigMap": withSettings(configMap("m", "ambari.txt", text)+"---\n"+
				configMap("m", "yarn-site.properties", settingsText), ""),
		}
		filling := strings.NewReplacer(": P", ": "+object,
			": S}", ": "+settingsObject+"}", ": S,", ": "+settingsObject+",")
		for name, shape := range shapes {
			forms[name] = withSettings(filling.Replace(shape), "")
		}
		_, report := policytest.Read(t, xml)
		anywhere := slices.Repeat([]string{": "}, len(report.Warnings()))
		for name, files := range forms {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) { wantSamePolicy(t, files, xml, anywhere...) })
		}
	}
}

// export returns what Cloudera Manager's API has for some names and values, the first on line 2.
func export(pairs ...string) string {
	items := []string{`{"name": "hdfs_service", "value": "hdfs"}`}
	for pair := range slices.Chunk(pairs, 2) {
		items = append(items, fmt.Sprintf(`{"name": %q, "value": %s}`, pair[0], quote(pair[1])))
	}
	return `{"items": [` + strings.Join(items, ",\n") + "]}"
}

func TestClouderasPoolsGiveWhatTheirXMLGives(t *testing.T) {
	const allocations = "yarn_fs_scheduled_allocations"
	pools := fileText(t, "testdata/cloudera-pools.json")
	settings := configuration("yarn.acl.enable=true; yarn.scheduler.fair.preemption=true")
	xml := withSettings(fileText(t, "testdata/cloudera-pools.xml"), settings)
	switches := []string{"yarn_acl_enable", "true", "resourcemanager_fair_scheduler_preemption", "true"}
	whole := export(append(switches, allocations, pools, "impala_scheduled_allocations", `{"queues": []}`)...)
	for name, files := range map[string]map[string]string{
		"bare":               withSettings(pools, settings),
		"with its quotes":    withSettings(quote(pools), settings),
		"export as settings": withSettings(pools, export(switches...)),
		"export":             withSettings(whole, ""),
		"deployment":         withSettings(`{"clusters": [{"services": [{"config": `+whole+"}]}]}", ""),
		"full view":          withSettings(strings.ReplaceAll(whole, `"value"`, `"default"`), ""),
		"by name":            withSettings(fmt.Sprintf("{%q: %s}", allocations, pools), settings),
		"XML in an export": withSettings(
			export("resourcemanager_fair_scheduler_configuration", xml["policy"]), settings),
	} {
		t.Run(name, func(t *testing.T) { wantSamePolicy(t, files, xml) })
	}
}

func TestTheSchedulerClassChoosesAmongClouderasPolicies(t *testing.T) {
	both := []string{
		"yarn_fs_scheduled_allocations", fileText(t, "testdata/cloudera.json"),
		"resourcemanager_capacity_scheduler_configuration", webAndBatch,
	}
	wantSamePolicy(t, withSettings(export(both...), ""), withSettings(weightedPools, ""),
		"policy:3: the policy is the other scheduler's, on line 2")
	both = append(both, "yarn_resourcemanager_scheduler_class", "a.CapacityScheduler")
	wantSamePolicy(t, withSettings(export(both...), ""), withSettings(webAndBatch, ""),
		"policy:2: the policy is the other scheduler's, on line 3")
}

func TestBlanksInKeyValueText(t *testing.T) {
	xml := configuration("yarn.acl.enable=true; root.queues=a,b; root.a.capacity=50; root.b.capacity=50",
		"root.acl_submit_applications= ; root.acl_administer_queue= ops; root.a.acl_submit_applications=ann",
		"root.b.acl_submit_applications=bo web; yarn.scheduler.capacity.queue-mappings=u:ann:a,u:bo:b")
	const text = "# From Ambari\n! and edited\nyarn.acl.enable=true\nroot.queues=a,\\\n  b\n" +
		"root.a.capacity=50\nroot.b.capacity=50  \nroot.a.state=\nroot.b.state= \n" +
		"root.acl_submit_applications= \nroot.acl_administer_queue= ops\nroot.a.acl_submit_applications=ann \n" +
		"root.b.acl_submit_applications=bo web\nyarn.scheduler.capacity.queue-mappings=u\\:ann\\:a,u:bo:b\n"
	for _, sign := range []string{"=", " = ", "= ", "  =  ", "\t=\t"} {
		wantSamePolicy(t, withSettings(long(strings.ReplaceAll(text, "=", sign)), ""), withSettings(xml, ""))
	}
}

func TestAnOverlayWithoutQueuesHasTheShippedQueue(t *testing.T) {
	const key = "yarn.scheduler.capacity.maximum-am-resource-percent"
	wantSamePolicy(t,
		withSettings(`{"Classification": "capacity-scheduler", "Properties": {"`+key+`": 0.5}}`, ""),
		withSettings(configuration("root.queues=default; root.default.capacity=100; "+key+"=0.5"), ""),
		`policy:1: there is only the queue "default"`)
}

func TestWhichSettingOfAFormCounts(t *testing.T) {
	const queues = `"root.queues": "web,batch", "root.web.capacity": 25, "root.batch.capacity": 75`
	const key = "yarn.scheduler.maximum-allocation-mb"
	site := func(amount string) string {
		return `[{"Classification": "yarn-site", "Properties": {"` + key + `": ` + amount + ", " + queues + "}}]"
	}
	xml := withSettings(webAndBatch, configuration(key+"=2048"))
	t.Run("the flag's", func(t *testing.T) {
		wantSamePolicy(t, withSettings(long(site("1024")), key+"=2048"), xml)
	})
	t.Run("the master's", func(t *testing.T) {
		text := `{"InstanceGroups": [{"InstanceRole": "MASTER", "Configurations": ` + site("2048") + "},\n" +
			`{"InstanceRole": "TASK", "Configurations": ` + site("1") + "}],\n" + `"Configurations": ` + site("2") + "}"
		wantSamePolicy(t, withSettings(long(text), ""), xml,
			"policy:2: do not run the ResourceManager", "policy:3: it is set again on line 1")
	})
	t.Run("the final", func(t *testing.T) {
		settings := fmt.Sprintf(
			`{"properties": {%q: "2048"}, "properties_attributes": {"final": {%[1]q: "true"}}}`, key)
		wantSamePolicy(t, withSettings(long("{"+queues+`, "`+key+`": 1}`), settings), xml, "policy:1: it is final")
	})
}

func TestProblemsOfFormsHaveTheirLines(t *testing.T) {
	emr := func(properties string) string {
		return long(`[{"Classification": "capacity-scheduler", "Properties": {"root.queues": "a",` +
			"\n" + properties + "}}]")
	}
	pools := func(keys string) string {
		return `{"queues": [{"name": "a", "schedulingPolicy": "fair",` + "\n" + keys + "}]}"
	}
	schedule := func(keys string) string { return pools(`"schedulablePropertiesList": [{` + keys + "}]") }
	const oneQueue = "root.queues=a\nroot.a.capacity=100\n"
	for _, c := range []struct {
		policy, settings string
		want             []string
	}{
		{policy: long("\r\n# c\r\nroot.queues=a\r\n\r\nroot.a.capacity=x"), want: []string{"policy:5: a number"}},
		{policy: long("root.queues=a\rroot.a.capacity=x"), want: []string{"policy:2: must be a number"}},
		{policy: long("[queues]\n" + oneQueue + "oops"), want: []string{"policy:1: not key=value", `policy:4: "oops"`}},
		{policy: long(oneQueue + "root.acl_submit_applications="), want: []string{"policy:3: lets everyone in"}},
		{policy: long("root.queues=b\n" + oneQueue), want: []string{"policy:1: it is set again on line 2"}},
		{policy: long(oneQueue + `root.a.acl_administer_queue="ann"`), settings: "yarn.acl.enable=true", want: []string{
			"policy:2: keeps nobody out", "policy:3: the quotes count as part",
		}},
		{policy: "yarn.acl.enable=true", want: []string{"policy:1: probably yarn-site.xml"}},
		{
			policy: long(oneQueue) + "yarn.scheduler.capcity.root.a.state=STOPPED\nhadoop.root.logger=INFO",
			want:   []string{"policy:3: begin with yarn.scheduler.capacity."},
		},
		{policy: long(oneQueue) + "root.a.state=STOPPED", want: []string{"policy:3: begin with yarn.scheduler"}},
		{policy: long(oneQueue) + "\ufeff" + long("root.a.state=x"), want: []string{"policy:3: RUNNING or STOPPED"}},
		{policy: long(oneQueue), settings: "yarn.acl.enabled=true", want: []string{`settings:1: "yarn.acl.enable"?`}},
		{
			policy: long(oneQueue + "root.acl_administer_queue=ann, bob"), settings: "yarn.acl.enable=true",
			want: []string{`policy:3: the users ["ann"] and the groups ["bob"]`},
		},
		{policy: emr(`"root.a.capacity": 100, "root.acl_submit_applications": null`), want: []string{
			"policy:2: lets everyone in",
		}},
		{policy: "2026-01-31 10:00:00,123 INFO ### Performing \"get\" content:\n" + emr(`"root.a.capacity": "x"`),
			want: []string{"policy:3: must be a number"}},
		{policy: `{"items": [{"type": "capacity-scheduler", "tag": "v1"}]}`, want: []string{"policy: no policy here"}},
		{
			policy: long(`{"Classification": "capacity-scheduler", "Properties": ` +
				`{"root.queues": "default,a", "root.a.capacity": 30}}`),
			want: []string{"policy:1: add up to 130", "policy:1: keeps the capacity of 100"},
		},
		{
			policy: `[{"Classification": "yarn-site.xml", "Properties": {"yarn.acl.enable": true}},` + "\n" +
				emr(`"root.a.capacity": 100`)[1:],
			want: []string{`policy:1: their classification is "yarn-site"`},
		},
		{policy: configMap("m", "a.txt", long(oneQueue+"root.a.stat=x")), want: []string{"policy:7: no such key"}},
		{policy: long("kind: ConfigMap\ndata: { root.queues: a}"), want: []string{"policy:2: would be lost"}},

		{policy: emr(`"root.a.capacity": true`), want: []string{"policy:2: must be a number"}},
		{policy: emr(`"root.a.capacity": 100, "root.a.state": null, "a": "b\/c"`)},
		{policy: emr(`"root.a.capacity": {"Ref": "A"}`), want: []string{"policy:2: resolves no references"}},
		{policy: emr(`"root.a.capacity": !Ref A`), want: []string{"policy:2: resolves no references"}},
		{policy: emr("\n" + `"a": "b"` + "\n" + `"c": "d"`), want: []string{"policy:4: invalid JSON"}},
		{policy: "\n// a comment\n" + emr(""), want: []string{"policy:2: invalid JSON"}},
		{policy: `[{"Classification": "spark"}]`, want: []string{"policy: there is no policy here"}},
		{
			policy: `{"Classification": "capacity-scheduler",` + "\n" + `"Properties": ["a"]}`,
			want:   []string{"policy:2: must be keys and values"},
		},
		{
			policy: `{"Classification": "capacity-scheduler",` + "\n" + `"Propertes": {"a": "b"}}`,
			want:   []string{"policy:1: only the queue", `policy:2: "Propertes" has no effect`},
		},
		{
			policy: long(`[{"Classification": "capacity_scheduler", "Properties": {"root.queues": "a"}}]`),
			want:   []string{"policy: no policy here", `policy:1: their classification is "capacity-scheduler"`},
		},
		{
			policy: `[{"type": "capacity-scheduler", "properties": {}},` + "\n" +
				`{"type": "capacity-scheduler", "properties": {}}]`,
			want: []string{"policy:2: another cluster or version than the one on line 1"},
		},
		{policy: fairXML, settings: "\nversion: 1", want: []string{"settings:2: there are no settings here"}},
		{policy: fairXML, settings: "\nyarn.acl.enable=yes", want: []string{"settings:2: neither true nor false"}},
		{
			policy: fairXML, settings: export("yarn_acl_enable", "false", "yarn_fs_scheduled_allocations", pools("")),
			want: []string{"settings:3: read only for its settings"},
		},

		{policy: schedule(`"weight": "much"`), want: []string{"policy:2: must be a number"}},
		{policy: schedule(`"weight": [1]`), want: []string{"policy:2: must be a number"}},
		{policy: schedule(`"wieght": 2`), want: []string{"policy:2: has no effect"}},
		{policy: schedule(`"maxResources": {"memory": "8g", "vcores": 1}`), want: []string{"policy:2: without a unit"}},
		{policy: schedule(`"maxResources": {"disk": 1}`), want: []string{`policy:2: unknown resource "disk"`}},
		{
			policy: schedule(`"maxResources": {"memory": 1, "memoryPercent": 5}`),
			want:   []string{`policy:2: "memoryPercent" is given too`},
		},
		{
			policy: schedule(`"impalaMaxMemory": 1,` + "\n" + `"impalaQueueTimeout": 2`),
			want:   []string{"policy:2: for Impala's queries (and 1 more like it, on line 3)"},
		},
		{policy: pools(`"aclSubmitApps": ["ann"]`), want: []string{"policy:2: must be a single value"}},
		{policy: pools(`"queues": ["b"]`), want: []string{"policy:2: keys and values for each <queue>"}},
		{
			policy: `[{"name": "yarn_fs_scheduled_allocations",` + "\n" + `"variable": "pools"}]`,
			want:   []string{"policy: no policy here", "policy:2: a variable of a cluster template"},
		},
		{policy: pools(`"name": "b"`), want: []string{"policy:2: given twice"}},
		{
			policy: export("yarn_fs_scheduled_allocations", schedule(`"weight": "much"`)),
			want:   []string{"policy:2: (on line 2 of yarn_fs_scheduled_allocations)"},
		},
		{
			policy: export("yarn_fs_scheduled_allocations", pools(""), "yarn_fs_schedule_rules", `[{"a": 1}]`,
				"yarn_fs_scheduled_allocations_draft", pools(""), "yarn_scheduler_fair_new", "1",
				"yarn_fs_scheduled_allocations_draft", "{}", "resourcemanager_fair_scheduler_configuration", fairXML),
			want: []string{
				"policy:2: replaces it", "policy:3: no schedules", "policy:4: a draft", "policy:5: no such setting",
			},
		},
	} {
		t.Run(c.policy, func(t *testing.T) {
			_, report := policytest.Read(t, withSettings(c.policy, c.settings))
			policytest.Want(t, policytest.Problems(report), c.want...)
		})
	}
}

func TestEachOfClouderasOtherSchedulesGetsOneWarning(t *testing.T) {
	const text = `{"queues": [{"name": "a", "schedulablePropertiesList": [
		{"scheduleName": "night", "weight": 9},
		{"scheduleName": "default", "weight": 2},
		{"scheduleName": "weekend", "weight": 7}]},
		{"name": "b", "schedulablePropertiesList": [{"scheduleName": "night", "weight": 5}]}]}`
	const xml = `<allocations><queue name="a"><weight>2</weight></queue><queue name="b"/></allocations>`
	wantSamePolicy(t, withSettings(text, ""), withSettings(xml, ""),
		"policy:2: at all times (and 1 more like it, on line 5)", `policy:4: the schedule "weekend" has no effect`)
}

func TestLimitsOnSizeHoldForForms(t *testing.T) {
	huge := strings.Repeat("x", 5<<20)
	for _, c := range [][2]string{
		{"this value is longer than 4 MiB", "yarn.a=" + huge},
		{"this value is longer than 4 MiB", `{"yarn.a": "` + huge + `"}`},
		{"this value is longer than 4 MiB", `{"queues": [{"aclSubmitApps": "` + huge + `"}]}`},
		{"more than 1000000 elements", strings.Repeat("a=\n", 400_000)},
		{"the file is larger than 32 MiB", strings.Repeat("yarn.a=b\n", 4<<20)},
		{"nested more than 100 deep", strings.Repeat(`{"users": [], "queues": [`, 60) + strings.Repeat("]}", 60)},
	} {
		report := diag.Report{Files: diag.Memory(map[string]string{"policy": c[1]})}
		policyfile.Read(policyfile.Source{Path: "policy"}, &report)
		policytest.Want(t, policytest.Problems(&report), ": "+c[0])
	}
}

func FuzzForms(f *testing.F) {
	for _, name := range []string{"ambari.properties", "emr.json", "cloudera.json", "cloudera-pools.json"} {
		f.Add(fileText(f, "testdata/"+name))
	}
	f.Add(export("yarn_fs_scheduled_allocations", `{"queues": []}`, "yarn_service_config_safety_valve", "<property/>"))
	for _, shape := range shapes {
		f.Add(shape)
	}
	f.Fuzz(func(t *testing.T, text string) {
		policytest.ReadText(t, text)
		policytest.Read(t, map[string]string{"policy": fairXML, "settings": text})
	})
}
