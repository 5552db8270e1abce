package oracle

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var (
	withHadoop = flag.Bool("hadoop", false, "also run Hadoop, which needs Java and Maven")
	record     = flag.Bool("record", false, "run Hadoop on the cases that have changed, and record its answers")
)

const oracleDirectory = "../../../hadoop-oracle"

func needHadoop(t testing.TB) {
	if !*withHadoop {
		t.Skip("this runs Hadoop, with Java and Maven: run it with -args -hadoop")
	}
}

// askHadoop builds the oracle, and runs cases on it. Hadoop keeps the number of resources from when it first loads a
// class, so the cases that declare the same resources have a Java process of their own.
func askHadoop(t testing.TB, cases []*testCase) []*answer {
	t.Helper()
	// The Capacity monitor keeps queues in sets by their identity. With one hash for all, their order is steady.
	return askHadoopWith(t, cases, "-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=2")
}

func askHadoopWith(t testing.TB, cases []*testCase, javaOptions ...string) []*answer {
	t.Helper()
	if len(cases) == 0 {
		return nil
	}
	runInOracle(t, nil, "mvn", "--batch-mode", "--quiet", "compile")
	libraries, err := os.ReadFile(filepath.Join(oracleDirectory, "target", "classpath"))
	check(t, err)
	classPath := filepath.Join("target", "classes") + string(os.PathListSeparator) + string(libraries)
	batches := map[string][]*testCase{}
	for _, c := range cases {
		declared := c.Settings["yarn.resource-types"]
		batches[declared] = append(batches[declared], c)
	}
	answers := make([]*answer, len(cases))
	for _, batch := range batches {
		args := slices.Concat(javaOptions, []string{"-cp", classPath, "dev.allot.oracle.Oracle"})
		output := runInOracle(t, encode(t, batch), "java", args...)
		got := decode(t, bytes.NewReader(output))
		if len(got) != len(batch) {
			t.Fatalf("Hadoop has answered %d of %d cases", len(got), len(batch))
		}
		for i, c := range batch {
			got[i].Case, got[i].Fingerprint = c.Name, c.fingerprint()
			answers[slices.Index(cases, c)] = got[i]
		}
	}
	return answers
}

func runInOracle(t testing.TB, input []byte, program string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stdin, command.Stderr = oracleDirectory, bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", program, err, output[max(len(output)-2000, 0):], &complaints)
	}
	return output
}

func recordPath(set string) string { return filepath.Join("testdata", set+".jsonl.gz") }

// recorded returns Hadoop's answers to a set of cases, in their order.
func recorded(t testing.TB, set string, cases []*testCase) []*answer {
	t.Helper()
	known := map[string]*answer{}
	if file, err := os.ReadFile(recordPath(set)); !*record || err == nil {
		check(t, err)
		text, err := gzip.NewReader(bytes.NewReader(file))
		check(t, err)
		for _, a := range decode(t, text) {
			known[a.Case+a.Fingerprint] = a
		}
	}
	var changed []*testCase
	for _, c := range cases {
		if known[c.Name+c.fingerprint()] == nil {
			changed = append(changed, c)
		}
	}
	if len(changed) > 0 && !*record {
		t.Fatalf("%d cases have no recorded answer, such as %s: run with -args -record", len(changed), changed[0].Name)
	}
	for _, a := range askHadoop(t, changed) {
		a.Nanos = 0
		known[a.Case+a.Fingerprint] = a
	}
	answers := make([]*answer, len(cases))
	for i, c := range cases {
		answers[i] = known[c.Name+c.fingerprint()]
	}
	if *record {
		write(t, recordPath(set), answers)
	}
	return answers
}

func write(t testing.TB, path string, answers []*answer) {
	var file bytes.Buffer
	text, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	check(t, err)
	_, err = text.Write(encode(t, answers))
	check(t, err)
	check(t, text.Close())
	check(t, os.WriteFile(path, file.Bytes(), 0o644))
}

func encode[T any](t testing.TB, values []T) []byte {
	var lines bytes.Buffer
	for _, v := range values {
		check(t, json.NewEncoder(&lines).Encode(v))
	}
	return lines.Bytes()
}

func decode(t testing.TB, lines io.Reader) (answers []*answer) {
	for decoder := json.NewDecoder(lines); decoder.More(); {
		a := &answer{}
		check(t, decoder.Decode(a))
		answers = append(answers, a)
	}
	return answers
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHadoopStillGivesTheRecordedAnswers(t *testing.T) {
	needHadoop(t)
	var sample []*testCase
	var want []*answer
	for _, set := range []string{small, fair, capacity} {
		cases := casesOf(t, set)
		for i, a := range recorded(t, set, cases) {
			if set == small || i%10 == 0 {
				sample, want = append(sample, cases[i]), append(want, a)
			}
		}
	}
	for i, got := range askHadoop(t, sample) {
		got.Nanos = 0
		if !reflect.DeepEqual(got, want[i]) {
			t.Errorf("Hadoop now answers\n%sand the record has\n%s",
				encode(t, []*answer{got}), strings.TrimSpace(string(encode(t, want[i:i+1]))))
		}
	}
}
