package rmjson

import (
	"io"
	"os"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These limits hold for all answers of a scenario together, but for those on one record.
const (
	maxRecordBytes = 16 << 20
	// maxTextBytes is for a user, a queue, a label or an ID, each of which is kept for every app or node.
	maxTextBytes = 4 << 10
	// maxResources is for one record.
	maxResources = 100
)

var (
	byteLimit = diag.Limit{
		Max: 2 << 30, InMiB: true, Refusal: "the ResourceManager's answers come to more than %d MiB",
	}
	fileLimit   = diag.Limit{Max: 10_000, Refusal: "the scenario has more than %d files from a ResourceManager"}
	recordLimit = diag.Limit{
		Max: 2_000_000, Refusal: "the ResourceManager's answers list more than %d apps and nodes, repeats included",
	}
	appLimit          = diag.Limit{Max: 500_000, Refusal: "the scenario has more than %d different apps"}
	recordLengthLimit = diag.Limit{
		Max: maxRecordBytes, InMiB: true, Refusal: "the app or node that begins here is longer than %d MiB",
	}
)

// checkSizes refuses files that are too large together before any is read. A pipe is counted only as it is read.
func checkSizes(paths []string, report *diag.Report) {
	total := 0
	for _, path := range paths {
		whole := diag.Place{File: path}
		report.Spend(fileLimit, 1, whole)
		if info, err := os.Stat(path); err == nil {
			total += int(info.Size())
			report.Check(byteLimit, total, whole)
		}
		if report.Stopped() {
			return
		}
	}
}

// countedFile counts what is read against the limit on bytes.
type countedFile struct {
	io.Reader
	at     diag.Place
	report *diag.Report
}

func (f *countedFile) Read(into []byte) (int, error) {
	n, err := f.Reader.Read(into)
	f.report.Spend(byteLimit, n, f.at)
	if f.report.Stopped() {
		return 0, errStopped
	}
	return n, err
}
