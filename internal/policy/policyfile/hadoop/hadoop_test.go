package hadoop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

func set(name, value string, more ...string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value>" + strings.Join(more, "") + "</property>\n"
}

func configuration(parts ...string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + "\n" + strings.Join(parts, "") +
		"</configuration>"
}

func include(href string) string { return `<xi:include href="` + href + `"/>` + "\n" }

func load(text string) (*Config, *diag.Report) {
	report := &diag.Report{Files: diag.Memory(map[string]string{
		"conf/part.xml":     configuration(set("k", "included")),
		"conf/sub/deep.xml": configuration(include("../part.xml")),
		"/etc/one.xml":      set("k", "alone"),
		"conf/loop.xml":     configuration(include("main.xml")),
		"conf/wide.xml":     configuration(strings.Repeat(include("part.xml"), 40)),
	})}
	c := NewConfig(report)
	if root := ParseXML("conf/main.xml", []byte(text), report); root != nil {
		c.Add(root)
	}
	return c, report
}

func TestValueOfAKey(t *testing.T) {
	t.Setenv("SET", "env")
	t.Setenv("EMPTY", "")
	const latin1 = `<?xml version="1.0" encoding="ISO-8859-1"?>` + "\r\n"
	const entities = `<!DOCTYPE configuration [<!ENTITY a "x"><!ENTITY b '&a;&a;'>]>`
	fallback := "<xi:fallback>" + set("k", "fallback") + "</xi:fallback>"
	for _, test := range [][2]string{
		{configuration(set(" k\n", " v ")), " v "},
		{configuration(set("k", "a\u00a0b")), "a b"},
		{configuration(`<property name="k" value="attribute"/>`), "attribute"},
		{configuration(set("k", "first"), set("k", "last"), set("k", "")), "last"},
		{configuration(set("k", "first", "<final>true</final>"), set("k", "no")), "first"},
		{configuration(set("k", "<![CDATA[a<b]]><!-- c -->&amp;")), "a<b&"},
		{configuration(set("k", "${a}/${${b}}"), set("a", "1"), set("b", "a")), "1/1"},
		{configuration(set("k", "${a}${unknown}${a}"), set("a", "1")), "1${unknown}${a}"},
		{configuration(set("k", "x${k}")), "x${k}"},
		{configuration(set("k", "${env.SET}${env.EMPTY:-a}${env.EMPTY-b}${env.UNSET_HERE-c}")), "envac"},
		{configuration(include("sub/deep.xml")), "included"},
		{configuration(include("file:///etc/one.xml")), "alone"},
		{configuration(`<xi:include href="gone.xml">` + fallback + "</xi:include>"), "fallback"},
		{latin1 + configuration(set("k", "caf\xe9")), "café"},
		{entities + configuration(set("k", "&b;")), "xx"},
	} {
		text, want := test[0], test[1]
		c, report := load(text)
		if got := c.Get("k").Text; got != want || report.Err() != nil {
			t.Errorf("%s\ngot %q, %v", text, got, report.Err())
		}
	}
}

func TestBrokenAndOversizedFiles(t *testing.T) {
	laughs := `<!DOCTYPE c [<!ENTITY e0 "laugh">`
	for i := range 9 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, test := range [][2]string{
		{
			"<configuration>\n<property>\n</configuration>",
			"conf/main.xml:3: invalid XML: element <property> closed by </configuration>",
		},
		{"<configuration/>\n<configuration/>", "conf/main.xml:2: invalid XML: <configuration> comes after the end"},
		{"<allocations/>", "conf/main.xml:1: a Hadoop configuration begins with <configuration>"},
		{strings.Repeat("<a>", 200), "nested more than 100 deep"},
		{laughs + "]><c>&e9;</c>", `the entity "e3" is too large`},
		{`<!DOCTYPE c [<!ENTITY e SYSTEM "part.xml">]><c>&e;</c>`, `the entity "e" is external`},
		{configuration(include("gone.xml")), "conf/main.xml:2: cannot include conf/gone.xml"},
		{configuration(include("http://127.0.0.1/part.xml")), "only local files are read"},
		{configuration(include("loop.xml")), "conf/loop.xml:2: conf/main.xml includes itself"},
		{configuration(strings.Repeat(include("wide.xml"), 40)), "it includes more than 1000 files"},
		{configuration(set("k", "${a}"), set("a", "${k}")), "conf/main.xml:2: this needs more than 20 substitutions"},
		{
			`<!DOCTYPE c [<!ENTITY e "` + strings.Repeat("x", 4000) + `">]><c>` + strings.Repeat("&e;", 20_000) +
				"</c>",
			`the entity "e" is too large`,
		},
	} {
		text, want := test[0], test[1]
		c, report := load(text)
		c.Get("k")
		if !strings.Contains(fmt.Sprint(report.Err()), want) {
			t.Errorf("%.200s\ngot %v", text, report.Err())
		}
	}
}

func TestSite(t *testing.T) {
	c, report := load(configuration(
		set("yarn.resource-types", "yarn.io/gpu, fpga, other"), set("yarn.acl.enable", " TRUE "),
		set("yarn.scheduler.minimum-allocation-mb", "0x200"), set("yarn.scheduler.maximum-allocation-vcores", "8"),
		set("yarn.resource-types.yarn.io/gpu.maximum-allocation", "2")))
	s := ReadSite(c, map[string]string{"fpga": "example.com/fpga"})
	got := fmt.Sprint(s.Resources, "|", s.MinimumAllocation, "|", s.LargestTask, "|", s.ACLsEnabled,
		len(report.Warnings()))
	if got != "[cpu example.com/fpga memory nvidia.com/gpu]|cpu=1 memory=512Mi|cpu=8 nvidia.com/gpu=2|true 1" {
		t.Errorf("got %s, %v", got, report.Err())
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE c [<!ENTITY a "x">]>` +
		configuration(set("k", "${a}&a;${env.X:-y}", "<final>true</final>"), set("a", "u,v g"), include("sub/deep.xml"),
			set("yarn.resource-types", "a/b")))
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := load(text)
		ReadSite(c, nil)
		for _, key := range c.Keys("") {
			c.Get(key)
		}
		if unused := c.Unused(""); len(unused) > 0 {
			t.Errorf("%s is unused, although it was read", unused[0].Key)
		}
	})
}
