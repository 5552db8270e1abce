package sim

import (
	"fmt"
	"testing"
)

const blocksAndRacks = "version: 1\nnodes: {topology: [block, rack]}\nqueues: {a: {}}"

// racksOf returns nodes of one CPU. It takes the block, the name and the size of each rack.
func racksOf(description ...any) string {
	text := "\nnodes:\n"
	for i := 0; i < len(description); i += 3 {
		text += fmt.Sprintf("  - {labels: {block: %[1]s}, name: %[2]s, rack: %[2]s, count: %[3]d, ONE}\n",
			description[i:i+3]...)
	}
	return text
}

func TestWhereGangsGo(t *testing.T) {
	const fourInARack = "parts: {size: 4, together: rack}"
	for name, c := range map[string]struct{ job, rest, want string }{
		"a preference within a requirement": {
			"together: block, preferTogether: rack, tasks: [{count: 4, ONE}]",
			racksOf("x", "p", 3, "x", "q", 3, "y", "r", 2, "y", "s", 5), "[map[y/s:4]]",
		},
		"parts each in a rack": {
			"together: block, " + fourInARack + ", tasks: [{count: 8, ONE}]",
			racksOf("x", "p", 5, "x", "q", 3, "y", "r", 5, "y", "s", 6), "[map[y/r:4 y/s:4]]",
		},
		"parts across entries, without the driver": {
			fourInARack + ", tasks: [{driver: true, nodeSelector: {block: y}, ONE}, {ONE}, {count: 3, ONE}]",
			racksOf("x", "p", 3, "x", "q", 4, "y", "r", 1), "[map[y/r:1] map[x/q:1] map[x/q:3]]",
		},
		"a level for one entry": {
			"tasks: [{count: 3, together: Rack, ONE}, {count: 4, ONE}]",
			racksOf("x", "p", 2, "x", "q", 3, "x", "r", 2), "[map[x/q:3] map[x/p:2 x/r:2]]",
		},
		"a part above the minimum begins where all of it fits": {
			"tasks: [{count: 8, minimum: 4, " + fourInARack + ", ONE}]",
			racksOf("x", "p", 1, "x", "q", 4, "y", "r", 5), "[map[x/q:4 y/r:4]]",
		},
		"a part above the minimum waits whole": {
			"tasks: [{count: 8, minimum: 4, " + fourInARack + ", ONE}]",
			racksOf("x", "p", 3, "x", "q", 4), "[map[x/q:4]]",
		},
		"a replacement waits for its part's rack": {
			fourInARack + ", tasks: [{count: 8, ONE}]",
			"\nuntil: 5m\nevents: [{at: 1m, remove: p-0}]" + racksOf("x", "p", 4, "x", "q", 5), "[map[x/p:3 x/q:4]]",
		},
		"a replacement joins a part that was found running": {
			"tasks: [{startOn: q-0, ONE}, {startOn: q-1, ONE}], parts: {size: 2, together: rack}",
			"\nevents: [{at: 1m, remove: q-1}]" + racksOf("x", "p", 1, "x", "q", 4), "[map[x/q:1] map[x/q:1]]",
		},
		"a lost part moves whole": {
			"together: block, parts: {size: 2, together: rack}, tasks: [{count: 4, ONE}]",
			"\nevents: [{at: 0, cordon: [r-0, s-0, s-1, s-2]}, {at: 1m, remove: [p-0, p-1]}," +
				" {at: 1m, uncordon: [r-0, s-0, s-1, s-2]}]" +
				racksOf("x", "p", 2, "x", "q", 2, "x", "r", 1, "x", "s", 3, "y", "t", 2),
			"[map[x/q:2 x/s:2]]",
		},
		"the tasks of a task group take their placeholders' parts": {
			"taskGroups: [{name: d, minMember: 1}, {name: e, minMember: 4, minResource: {cpu: 1, memory: 1Gi}}], " +
				"parts: {size: 2, together: rack}, tasks: [{name: d, driver: true, nodeSelector: {block: y}}, " +
				"{name: e, count: 2, delay: 1m, ONE}, {name: e, count: 2, delay: 2m, ONE}]",
			racksOf("x", "o", 1, "x", "p", 2, "x", "q", 3, "y", "r", 1), "[map[y/r:1] map[x/q:2] map[x/p:2]]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := "jobs: [{name: g, queue: a, gang: true, " + c.job + "}]" + c.rest
			var got []map[string]int
			for _, row := range run(t, read(t, story{policy: blocksAndRacks, scenario: text}.write(t))).Tasks {
				got = append(got, row.Domains["rack"])
			}
			if fmt.Sprint(got) != c.want {
				t.Errorf("the racks are %v, want %s", got, c.want)
			}
		})
	}
}
