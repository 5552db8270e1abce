package table

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

func read(t *testing.T, content string, columns ...string) (*Table, *diag.Report) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("t.csv", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var report diag.Report
	return Read("t.csv", columns, &report), &report
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "job_id,cpu,note\na,1,\nb,2,x\n"
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean":            clean,
		"semicolons":       "job_id;cpu;note\na;1;one, two\nb;2;x\n",
		"bars":             strings.ReplaceAll(clean, ",", "|"),
		"UTF-16 with tabs": utf16,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"title":            "Jobs; by cpu, 12\" wide\n\ncpu\n" + clean,
		"empty rows":       ",,\njob_id,cpu,note\n\na,1,\n , ,\nb,2,x\n,,\n",
		"other header":     "Note, CPU ,Job ID\n,1,a\n\"x\ny\", \"2\", b\n",
		"joined":           "job_id,cpu\na,1\njob_id,cpu\nb,2",
		"trailing commas":  "job_id,cpu\na,1,,\nb,2,\n",
	} {
		table, report := read(t, content, "job_id", "cpu")
		got := fmt.Sprint(report.Err())
		for i := 0; table != nil && i < table.Len(); i++ {
			got += " " + table.Row(i).Text("job_id") + "=" + table.Row(i).Text("cpu")
		}
		if got != "<nil> a=1 b=2" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestBrokenFiles(t *testing.T) {
	for content, want := range map[string]string{
		"":                       "t.csv: the file is empty",
		"Title\nid,cores\na,1\n": `t.csv:2: there is no column "cpu": the header has id, cores`,
		"id,cpu\na,1\nTotal,1\n": "t.csv:3: this looks like a row of totals: remove it, or give it another name",
		"id,cpu,CPU\n":           `t.csv:1: two columns are named "cpu"`,
		"id,cpu\na,1\nb\n":       "t.csv:3: this row has 1 cells, and the header on line 1 has 2",
		"id,cpu\na,1,5\n":        "t.csv:2: this row has 3 cells, and the header on line 1 has 2",
		"id,cpu\n\"a,1\nb,2\n":   `t.csv:2: extraneous or missing " in quoted-field`,
		"id,cpu\ncaf\xe9,1\n":    "t.csv: the file is not text in UTF-8: save it as CSV UTF-8",
	} {
		if table, report := read(t, content, "id", "cpu"); table != nil || fmt.Sprint(report.Err()) != want {
			t.Errorf("%q: got %v", content, report.Err())
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, test := range [][3]string{
		{",", "12", "12Mi"},
		{",", "12 Gi", "12Gi"},
		{",", "4.0", "4Mi"},
		{",", "1.234", "1.234Mi"},
		{",", "1,234,567.5", "1234567.5Mi"},
		{",", "1,234", "could have a thousands separator"},
		{",", "1h30m", "1h30m"},
		{",", "1e3", "1000Mi"},
		{";", "1,5", "1.5Mi"},
		{";", "0,125", "0.125Mi"},
		{";", "1.234,5", "1234.5Mi"},
		{";", "1\u00a0234,5", "1234.5Mi"},
		{";", "1.234", "could have a thousands separator"},
	} {
		table, _ := read(t, fmt.Sprintf("a%sb\nx%[1]s\"%s\"\n", test[0], test[1]), "a", "b")
		got, err := table.Row(0).Number("b", "Mi")
		if got != test[2] && (err == nil || !strings.Contains(err.Error(), test[2])) {
			t.Errorf("%q: got %q, %v", test, got, err)
		}
	}
}

func TestDates(t *testing.T) {
	const second = "2026-03-04T15:30:00Z"
	for column, want := range map[string]string{
		"2026-03-04 15:30":              second,
		"2026-03-04T16:30:00.000+01:00": second,
		"2026/3/4 15:30:00 UTC":         second,
		"04.03.2026 15:30":              second,
		"Mar 4, 2026 3:30 pm":           second,
		"04/03/2026 15:30\n25/03/2026":  second,
		"3/4/26 3:30 PM\n3/25/26":       second,

		"03/03/2026\n04/03/2026": `t.csv:3: column "at": "04/03/2026" could have the day or the month first`,

		"25/03/2026\n03/25/2026":             `t.csv:3: column "at": "03/25/2026" is not a date like the others`,
		"2026-03-04 15:30\n2026-03-04 25:00": `t.csv:3: column "at": "2026-03-04 25:00" is not a date`,
	} {
		table, report := read(t, "at;\n"+column, "at")
		got := table.Dates("at", report)[0].UTC().Format(time.RFC3339)
		if report.Err() != nil {
			got = report.Err().Error()
		}
		if !strings.HasPrefix(got, want) || !IsDate(table.Row(0).Text("at")) {
			t.Errorf("%q: got %s", column, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Title\r\na;b\r\n\"1.234,5\";Mar 4, 2026 3:30 pm\r\n")
	f.Add("b,a\n04/03/2026,1e3\n25/03/2026,1 234\n")
	f.Fuzz(func(t *testing.T, content string) {
		report := diag.Report{Files: diag.Memory(map[string]string{"t.csv": content})}
		table := Read("t.csv", []string{"a", "b"}, &report)
		if (table == nil) == (report.Err() == nil) {
			t.Fatalf("got the table %v with the error %v", table, report.Err())
		} else if table == nil {
			return
		}
		table.Dates("b", &report)
		for i := range table.Len() {
			row := table.Row(i)
			if number, err := row.Number("a", ""); err == nil && (number == "") != (row.Text("a") == "") {
				t.Errorf("%q has become %q", row.Text("a"), number)
			}
		}
	})
}
