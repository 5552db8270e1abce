package oracle

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const small = "small"

// A smallCase shows one report or one cause. Its file is named for that.
type smallCase struct {
	testCase `yaml:",inline"`
	// Keys is a Capacity policy, without the keys' prefix.
	Keys map[string]string
	// Hadoop and Allot have what each side comes to, by job.
	Hadoop, Allot map[string]string
}

func smallCases(t testing.TB) (cases []*smallCase) {
	paths, err := filepath.Glob(filepath.Join("testdata", small, "*.yaml"))
	check(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		c, decoder := &smallCase{}, yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(c); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		c.Name = strings.TrimSuffix(filepath.Base(path), ".yaml")
		c.fillIn()
		cases = append(cases, c)
	}
	return cases
}

// fillIn gives a case what its file may leave out.
func (c *smallCase) fillIn() {
	c.Scheduler = fair
	if c.Keys != nil {
		properties := map[string]string{}
		for key, value := range c.Keys {
			properties[capacityPrefix+key] = value
		}
		c.Scheduler, c.Policy = capacity, configuration(properties)
	}
	if c.Looks == nil {
		c.Looks = []int{emptyLook, fullLook}
	}
	usual := size{Memory: 1024, Cores: 1}
	for i := range c.Jobs {
		j := &c.Jobs[i]
		j.User, j.At, j.Size = cmp.Or(j.User, "u1"), cmp.Or(j.At, firstArrival), cmp.Or(j.Size, usual)
		j.Groups = groupsOf[j.User]
	}
}

// describe returns what has become of each job on one side.
func (c *smallCase) describe(states []jobState) map[string]string {
	described := map[string]string{}
	for i, s := range states {
		parts := []string{cmp.Or(s.Queue, "no queue")}
		if s.Masters > 0 {
			parts = append(parts, "master")
		}
		if s.Running > 0 {
			parts = append(parts, fmt.Sprint(s.Running, " running"))
		}
		if s.Killed > 0 {
			parts = append(parts, fmt.Sprint(s.Killed, " killed"))
		}
		if s.Restarts > 0 {
			parts = append(parts, "master killed")
		}
		described[c.Jobs[i].Name] = strings.Join(parts, " / ")
	}
	return described
}

func TestSmallCasesEndAsTheirFilesSay(t *testing.T) {
	cases := smallCases(t)
	answers := recorded(t, small, casesOf(t, small))
	for i, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			refused := map[string]string{"policy": "refused"}
			theirs, ours, last := refused, refused, len(c.Looks)-1
			if answers[i].Refusal == "" {
				theirs = c.describe(answers[i].Looks[last].Jobs)
			}
			if allot := load(&c.testCase); allot.policy != nil {
				allot.simulate(t, &c.testCase)
				ours = c.describe(allot.looks[last].jobs)
			}
			if !maps.Equal(theirs, c.Hadoop) || !maps.Equal(ours, c.Allot) {
				t.Errorf("it comes to\nhadoop: %v\nallot:  %v", theirs, ours)
			}
		})
	}
}

func TestEachCauseHasASmallCaseThatShowsIt(t *testing.T) {
	cases := casesOf(t, small)
	answers := recorded(t, small, cases)
	for _, known := range causes {
		at := slices.IndexFunc(cases, func(c *testCase) bool { return c.Name == known.name })
		if at < 0 {
			t.Errorf("%s has no small case", known.name)
			continue
		}
		found, c := judge(t, cases[at], answers[at])
		if !slices.Contains(found, known.name) || len(c.differences) > 0 {
			t.Errorf("the small case of %s has the causes %v. %s", known.name, found, c.unexplained())
		}
	}
}
