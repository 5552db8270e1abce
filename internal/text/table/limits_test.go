package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestOversizedTablesAreRefused(t *testing.T) {
	const header, tooLong = "a,b\n1,2\n", "this row is longer than 1 MiB, or has a quote that is not closed"
	for name, test := range map[string]struct{ content, want string }{
		"one row of commas":     {strings.Repeat(",", 2<<20), "t.csv:1: " + tooLong},
		"one cell":              {strings.Repeat("x", 2<<20), "t.csv:1: " + tooLong},
		"a later row of commas": {header + "\n" + strings.Repeat(",", 2<<20), "t.csv:4: " + tooLong},
		"an open quote":         {header + `"` + strings.Repeat("3,4\n", 1<<19), "t.csv:3: " + tooLong},
		"a long cell": {
			header + "3," + strings.Repeat("x", 5000), "t.csv:3: this row has a cell of more than 4096 bytes",
		},
		"many rows": {header + strings.Repeat("3,4\r", MaxRows), "t.csv: the tables have more than 2000000 rows"},
	} {
		if table, report := read(t, test.content, "a", "b"); table != nil || fmt.Sprint(report.Err()) != test.want {
			t.Errorf("%s: got %.300v", name, report.Err())
		}
	}
}

func TestALongCellIsAcceptedIfItIsNotRead(t *testing.T) {
	long := strings.Repeat("x", 900<<10)
	table, report := read(t, "note,a\n"+long+",1\n"+long+",2\n", "a")
	if table == nil || table.Len() != 2 || table.Row(1).Text("a") != "2" {
		t.Errorf("got %v", report.Err())
	}
}
