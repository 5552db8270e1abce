package fair

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// YARN's names of the two resources that it always has.
const (
	memoryMB = "memory-mb"
	vcores   = "vcores"
)

// spelling is a list of resources as a file writes it, in YARN's names and units.
type spelling struct {
	form    form
	entries []entry
	// skipped is the text that Hadoop reads past.
	skipped string
}

// form decides what becomes of the resources that a spelling does not name.
type form uint8

const (
	named   form = iota // "memory-mb=1024, vcores=2" leaves them alone
	pair                // "1024 mb, 2 vcores" and "50% memory, 20% cpu" have none of them
	uniform             // "50%" has one nameless entry, for every resource
)

type entry struct {
	name      string
	isPercent bool
	amount    int64
	percent   float64
}

func (s spelling) inPercent() bool { return s.entries[0].isPercent }

// The older forms are searched, not parsed: all releases but the latest take the first number that has the right unit.
var (
	megabytes     = regexp.MustCompile(`(-?\d+)(?:\.\d*)?\s*mb`)
	cores         = regexp.MustCompile(`(-?\d+)(?:\.\d*)?\s*vcores`)
	anyPercent    = regexp.MustCompile(`(-?\d+(?:\.\d*)?)\s*%`)
	memoryPercent = regexp.MustCompile(anyPercent.String() + `\s*memory`)
	cpuPercent    = regexp.MustCompile(anyPercent.String() + `\s*cpu`)
)

// term is one thing to search for.
type term struct {
	name    string
	pattern *regexp.Regexp
	example string
}

// parseSpelling reads any of the forms. A spelling without an error has at least one entry.
func parseSpelling(text string) (spelling, error) {
	text = strings.TrimRight(text, ",")
	inPercent := strings.Contains(text, "%")
	switch {
	case strings.Contains(text, "="):
		return parseNamed(text, inPercent)
	case !inPercent:
		const example = `"1024 mb, 2 vcores"`
		return search(text, pair, false,
			term{memoryMB, megabytes, "memory in mb, as in " + example},
			term{vcores, cores, "vcores, as in " + example})
	case strings.Contains(text, ","):
		const example = `"50% memory, 20% cpu"`
		return search(text, pair, true,
			term{memoryMB, memoryPercent, "percentage of memory, as in " + example},
			term{vcores, cpuPercent, "percentage of cpu, as in " + example})
	}
	return search(text, uniform, true, term{"", anyPercent, "number before its %"})
}

func search(text string, f form, inPercent bool, terms ...term) (spelling, error) {
	s, rest := spelling{form: f}, strings.ToLower(text)
	for _, t := range terms {
		at := t.pattern.FindStringSubmatchIndex(rest)
		if at == nil {
			return s, errors.New("it has no " + t.example)
		}
		e, err := parseEntry(t.name, rest[at[2]:at[3]], inPercent)
		if err != nil {
			return s, err
		}
		s.entries = append(s.entries, e)
		rest = rest[:at[0]] + "," + rest[at[1]:]
	}
	s.skipped = strings.Join(strings.Fields(strings.ReplaceAll(rest, ",", " ")), " ")
	return s, nil
}

func parseNamed(text string, inPercent bool) (spelling, error) {
	s := spelling{form: named}
	for item := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(item, "=")
		name, number = strings.TrimSpace(name), strings.TrimSpace(number)
		if name == "" || number == "" || strings.Contains(number, "=") {
			return s, fmt.Errorf("%.40q is not name=value", strings.TrimSpace(item))
		}
		if inPercent {
			at := anyPercent.FindStringSubmatchIndex(number)
			if at == nil {
				return s, fmt.Errorf("%.40s is not a percentage: give every resource as a percentage, or none", name)
			}
			s.skipped = cmp.Or(s.skipped, strings.TrimSpace(number[:at[0]]+number[at[1]:]))
			number = number[at[2]:at[3]]
		}
		e, err := parseEntry(name, number, inPercent)
		if err != nil {
			return s, err
		}
		s.entries = append(s.entries, e)
	}
	return s, nil
}

func parseEntry(name, number string, isPercent bool) (e entry, err error) {
	e = entry{name: name, isPercent: isPercent}
	if isPercent {
		e.percent, err = strconv.ParseFloat(number, 64)
	} else {
		e.amount, err = strconv.ParseInt(number, 10, 64)
	}
	switch {
	case strings.HasPrefix(number, "-"):
		return e, fmt.Errorf("%.40s is negative", number)
	case errors.Is(err, strconv.ErrRange):
		return e, fmt.Errorf("%.40s is too large", number)
	case err != nil:
		return e, fmt.Errorf("%.40q is not a whole number without a unit", number)
	}
	return e, nil
}
