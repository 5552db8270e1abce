package hadoop

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// MaxIncludes is how many files a configuration may include, however they are nested.
const MaxIncludes = 1000

// Config is Hadoop configuration files, read one over the other.
type Config struct {
	report     *diag.Report
	properties map[string]*property
	includes   int
}

type property struct {
	text  string
	at    diag.Place
	final bool
	used  bool
	// expanded is nil until the text is first asked for. Every queue may ask for it again.
	expanded *string
}

// NewConfig returns a configuration without properties.
func NewConfig(report *diag.Report) *Config {
	return &Config{report: report, properties: map[string]*property{}}
}

// Add reads a <configuration>. A property replaces an earlier property of its name, unless that is final.
func (c *Config) Add(root *Element) {
	if root.Name != "configuration" {
		c.report.Errorf(root.At, "a Hadoop configuration begins with <configuration>, not <%s>", root.Name)
		return
	}
	c.add(root, []string{filepath.Clean(root.At.File)})
}

// add reads one element. Including lists the files that the element is within, the outermost first.
func (c *Config) add(e *Element, including []string) {
	if c.report.Stopped() {
		return
	}
	switch e.Name {
	case "configuration", "fallback":
		for _, child := range e.Children {
			c.add(child, including)
		}
	case "property":
		c.addProperty(e)
	case "include":
		c.include(e, including)
	default:
		c.report.WarnOncef(e.Name, e.At, "<%s> has no effect: a configuration holds <property> elements", e.Name)
	}
}

func (c *Config) addProperty(e *Element) {
	for _, child := range e.Children {
		if !slices.Contains([]string{"name", "value", "final", "description", "source", "tag"}, child.Name) {
			c.report.WarnOncef(child.Name, child.At, "<%s> has no effect within <property>", child.Name)
		}
	}
	key, text := strings.TrimSpace(e.part("name")), e.part("value")
	switch earlier := c.properties[key]; {
	case key == "":
		c.report.WarnOncef("", e.At, "a property without a name has no effect")
	case text == "": // as in Hadoop, that sets nothing
	case earlier != nil && earlier.final:
		if text != earlier.text {
			c.report.WarnOncef(key, e.At, "this %s has no effect: it is final at %s", key, earlier.at)
		}
	default:
		if earlier != nil && earlier.at.File == e.At.File && text != earlier.text {
			c.report.Warnf(earlier.at, "this %s has no effect: it is set again on line %d", key, e.At.Line)
		}
		c.properties[key] = &property{text: text, at: e.At, final: strings.TrimSpace(e.part("final")) == "true"}
	}
}

// part returns the name, the value or another part of a property, which may be a child or an attribute.
func (e *Element) part(name string) string {
	if child := e.Child(name); child != nil {
		return child.Text
	}
	text, _ := e.Attribute(name)
	return text
}

func (c *Config) include(e *Element, including []string) {
	href, _ := e.Attribute("href")
	path := href
	address, err := url.Parse(href)
	if err == nil && address.Scheme == "file" && (address.Host == "" || address.Host == "localhost") {
		path = cmp.Or(address.Path, address.Opaque)
	} else if href == "" || strings.Contains(href, "://") || strings.HasPrefix(href, "jar:") {
		c.report.Errorf(e.At, "cannot include %q: only local files are read", href)
		return
	}
	path = c.Beside(e.At, path)
	if slices.Contains(including, path) {
		c.report.Errorf(e.At, "%s includes itself", path)
		return
	}
	c.includes++
	if c.includes > MaxIncludes {
		c.report.Errorf(diag.Place{File: including[0]}, "it includes more than %d files", MaxIncludes)
		return
	}
	data, err := c.report.Load(path, MaxBytes)
	if fallback := e.Child("fallback"); errors.Is(err, fs.ErrNotExist) && fallback != nil {
		c.add(fallback, including)
	} else if err != nil {
		c.report.Errorf(e.At, "cannot include %s: %v", path, err)
	} else if root := ParseXML(path, data, c.report); root != nil {
		c.add(root, append(slices.Clip(including), path))
	}
}

// Beside resolves a path that is written at a place.
func (c *Config) Beside(at diag.Place, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(at.File), path)
}

// Get returns a property, which may be unset, with its variables expanded. It counts as used from then on.
func (c *Config) Get(key string) Value {
	p := c.properties[key]
	if p == nil {
		return Value{Key: key, report: c.report}
	}
	p.used = true
	if p.expanded == nil {
		p.expanded = new(c.expand(p))
	}
	return Value{Key: key, Text: *p.expanded, At: p.at, Set: true, report: c.report}
}

// Keys returns in alphabetical order the keys that begin with a prefix. It visits every property.
func (c *Config) Keys(prefix string) []string {
	keys := slices.Collect(maps.Keys(c.properties))
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	return keys
}

// Unused returns the properties with a prefix that nothing has read.
func (c *Config) Unused(prefix string) (unused []Value) {
	for _, key := range c.Keys(prefix) {
		if p := c.properties[key]; !p.used {
			unused = append(unused, Value{Key: key, Text: p.text, At: p.at, Set: true, report: c.report})
		}
	}
	return unused
}
