package hadoop

import (
	"os"
	"regexp"
	"strings"
)

// maxSubstitutions is Hadoop's own limit.
const maxSubstitutions = 20

var (
	variable = regexp.MustCompile(`\$\{([^${} ]+)\}`)
	fromEnv  = regexp.MustCompile(`^env\.([^:-]+)(?:(:?)-(.*))?$`)
)

// expand replaces the variables of a property, innermost first. As in Hadoop, it stops at a variable that has no value.
func (c *Config) expand(p *property) string {
	text := p.text
	for range maxSubstitutions + 1 {
		found := variable.FindStringSubmatchIndex(text)
		if found == nil {
			return text
		}
		reference := text[found[0]:found[1]]
		value, known := c.lookUp(text[found[2]:found[3]])
		switch {
		case !known:
			c.report.WarnOncef(reference, p.at, "%s has no value, so it stays as it is", reference)
			return text
		case strings.Contains(value, reference):
			c.report.WarnOncef(reference, p.at, "%s refers to itself, so nothing here is expanded", reference)
			return p.text
		}
		// Each substitution searches and copies the whole text.
		length := len(text) + len(value)
		c.report.Check(textLimit, length, p.at)
		c.report.Spend(byteLimit, length, p.at)
		if c.report.Stopped() {
			return ""
		}
		text = text[:found[0]] + value + text[found[1]:]
	}
	c.report.Errorf(p.at, "this needs more than %d substitutions of variables", maxSubstitutions)
	return ""
}

func (c *Config) lookUp(name string) (value string, known bool) {
	if parts := fromEnv.FindStringSubmatch(name); parts != nil {
		value, known = os.LookupEnv(parts[1])
		if strings.Contains(name, "-") && (!known || value == "" && parts[2] == ":") {
			return parts[3], true
		}
		if known {
			return value, true
		}
	}
	if p := c.properties[name]; p != nil {
		p.used = true
		return p.text, true
	}
	return "", false
}
