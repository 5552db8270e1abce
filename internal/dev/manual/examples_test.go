package manual

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

var (
	policyMark   = regexp.MustCompile(`(?m)^version:`)
	scenarioMark = regexp.MustCompile(`(?m)^jobs:`)
	// A block whose first line is a comment such as "# queues.yaml" is the file of that name.
	exampleName = regexp.MustCompile(`^# (\S+\.yaml)\n`)
)

// example is a fenced block of a page.
type example struct{ name, text string }

// examplesIn returns a page's blocks in one language. A block without a file name is named by its line.
func (p page) examplesIn(language string) (examples []example) {
	for _, block := range nodesOf[*ast.FencedCodeBlock](p.tree) {
		if string(block.Language(p.source)) != language {
			continue
		}
		line := 1 + strings.Count(string(p.source[:block.Info.Segment.Start]), "\n")
		e := example{fmt.Sprint("block-at-line-", line), string(block.Lines().Value(p.source))}
		if match := exampleName.FindStringSubmatch(e.text); match != nil {
			e.name = match[1]
		}
		examples = append(examples, e)
	}
	return examples
}

// readExample reads a block as a policy or a scenario, among the files of its page. It returns nil for any other block,
// and for a scenario that needs a file which the page does not show.
func readExample(e example, all []example) *diag.Report {
	files := map[string]string{}
	for _, other := range all {
		files[other.name] = other.text
	}
	// A page may show several versions of one file.
	files[e.name] = e.text
	isComplete := true
	report := &diag.Report{Files: func(path string) (io.ReadCloser, error) {
		file, err := diag.Memory(files)(path)
		isComplete = isComplete && err == nil
		return file, err
	}}
	switch {
	case scenarioMark.MatchString(e.text):
		scenario.Read(e.name, report)
	case policyMark.MatchString(e.text):
		policyfile.Read(policyfile.Source{Path: e.name}, report)
	default:
		return nil
	}
	if !isComplete {
		return nil
	}
	return report
}

func TestPoliciesAndScenariosAreReadWithoutWarnings(t *testing.T) {
	read := 0
	for _, p := range allPages(t) {
		examples := p.examplesIn("yaml")
		for _, e := range examples {
			report := readExample(e, examples)
			if report == nil {
				continue
			}
			read++
			if err := report.Err(); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
			for _, warning := range report.Warnings() {
				t.Errorf("%s: %v", p.path, warning)
			}
		}
	}
	if read == 0 {
		t.Error("the manual has no policy and no scenario")
	}
	t.Logf("%d policies and scenarios", read)
}

// Of the commands on these pages, check and simulate need no cluster. They run among the files that the page shows.
func TestChecksAndSimulationsPrintWhatThePagesShow(t *testing.T) {
	for _, name := range []string{"move-from-kueue", "move-from-yarn", "simulate-a-policy"} {
		t.Run(name, func(t *testing.T) {
			p := readPage(t, "docs/tasks/"+name+".md")
			directory := t.TempDir()
			must(t, os.CopyFS(filepath.Join(directory, "examples"), os.DirFS(filepath.Join(root, "examples"))))
			t.Chdir(directory)
			for _, e := range p.examplesIn("yaml") {
				must(t, os.WriteFile(e.name, []byte(e.text), 0o600))
			}
			ran := 0
			for _, e := range p.examplesIn("console") {
				command, shown, _ := strings.Cut(e.text, "\n")
				if strings.HasPrefix(command, "$ allot check ") || strings.HasPrefix(command, "$ allot simulate ") {
					expectPrinted(t, strings.Fields(command)[2:], shown)
					ran++
				}
			}
			if ran == 0 {
				t.Error("the page has no command to run")
			}
		})
	}
}

// expectPrinted runs allot and compares its output with a page's, in which a line "…" stands for any lines.
func expectPrinted(t *testing.T, args []string, shown string) {
	t.Helper()
	var printed strings.Builder
	command := cli.NewCommand()
	command.SetArgs(args)
	command.SetOut(&printed)
	command.SetErr(&printed)
	status := cli.Execute(t.Context(), command)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", `(.*\n)*`) + "$"
	if status != cli.StatusOK || !regexp.MustCompile(pattern).MatchString(printed.String()) {
		t.Errorf("allot %v has the status %d, and prints:\n%s\nThe page shows:\n%s", args, status, &printed, shown)
	}
}
