package usage

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// firstRecord is what testdata/version1.gz holds.
var firstRecord = Record{
	Day: DayOf(noon), Began: time.Date(2026, 1, 5, 8, 30, 0, 0, time.UTC), Through: noon,
	Rows: []Row{
		{
			Key:  Key{"root.ml.train", "ann", "ml", "h100"},
			Used: Seconds{"cpu": 345600, "memory": 2.968681395e15, "nvidia.com/gpu": 86400.5},
			Lost: Seconds{"cpu": 4800, "nvidia.com/gpu": 1200},
		},
		{Key: Key{"root.web", "system:serviceaccount:web:déployeur", "web", ""}, Used: Seconds{"cpu": 0.25}},
	},
	Faded: []Faded{{7 * 24 * time.Hour, []Row{
		{Key: Key{"root.ml.train", "ann", "ml", "h100"}, Used: Seconds{"nvidia.com/gpu": 1234567.891}},
	}}},
}

// Clusters hold records of this form, so neither the file nor what it must give may ever change.
func TestARecordOfVersion1IsReadWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.gz")
	must(t, err)
	for _, stored := range [][]byte{data, firstRecord.Encode()} {
		got, err := Decode(stored)
		must(t, err)
		if !reflect.DeepEqual(got, firstRecord) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestNoDamageGivesOtherFigures(t *testing.T) {
	data := firstRecord.Encode()
	for i := range data {
		flipped := bytes.Clone(data)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{data[:i], flipped} {
			if got, err := Decode(damaged); err == nil && !reflect.DeepEqual(got, firstRecord) {
				t.Errorf("damage at byte %d gives %+v", i, got)
			}
		}
	}
}

func TestARecordThatMakesNoSenseIsRefused(t *testing.T) {
	const good = `{"version":1,"day":"2026-03-31","began":"2026-01-01T00:00:00Z","through":"2026-03-31T12:00:00Z",
		"usage":{"queues":["root.a"],"users":["ann"],"namespaces":["ml"],"pools":[""],"used":{"cpu":[5]}}}`
	for _, c := range []struct{ old, new, want string }{
		{"", "", "<nil>"},
		{`"version":1`, `"version":2`, "later version"},
		{`"version":1,`, "", "not a usage record"},
		{`"ann"`, "", "differ in length"},
		{"[5]", "[5,6]", "differ in length"},
		{"[5]", "[-5]", "the figure -5"},
		{"31T12", "30T12", "do not fit its day"},
		{"[5]", "[5" + strings.Repeat(" ", maxJSONBytes) + "]", "not a usage record"},
	} {
		var data bytes.Buffer
		writer := gzip.NewWriter(&data)
		_, err := writer.Write([]byte(strings.Replace(good, c.old, c.new, 1)))
		must(t, errors.Join(err, writer.Close()))
		if _, err := Decode(data.Bytes()); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %.20s for %s, the error is %v", c.new, c.old, err)
		}
	}
}

// busyDay has rows for some users, who are spread over 2,000 queues and have five resources each.
func busyDay(users, rowsEach int) (rows []Row) {
	random := rand.New(rand.NewPCG(1, 2))
	for user := range users {
		for pool := range rowsEach {
			team := (user + pool) % 2000
			row := Row{Key: Key{
				fmt.Sprintf("root.department%d.team%d", team%40, team), fmt.Sprintf("user%x@example.com", user*7919),
				fmt.Sprint("team", team), fmt.Sprint("pool", pool),
			}}
			seconds := random.Float64() * secondsPerDay
			row.Used = Seconds{"pods": seconds}
			for _, name := range []string{"cpu", "memory", "nvidia.com/gpu", "ephemeral-storage"} {
				row.Used[name] = seconds * random.Float64() * 64
			}
			if random.IntN(10) == 0 {
				row.Lost.Add(row.Used, random.Float64())
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func roundTrip(t *testing.T, rows []Row) Record {
	faded := []Faded{{time.Hour, rows}}
	data := Record{Day: DayOf(noon), Began: noon, Through: noon, Rows: rows, Faded: faded}.Encode()
	t.Logf("%d rows take %d KiB", len(rows), len(data)>>10)
	record, err := Decode(data)
	must(t, err)
	if len(data) > MaxRecordBytes {
		t.Errorf("the record has %d bytes", len(data))
	}
	return record
}

func TestADayOf5000UsersIn2000QueuesFitsWhole(t *testing.T) {
	rows := busyDay(5000, 2)
	if got := roundTrip(t, rows); len(got.Rows) != len(rows) || len(got.Faded[0].Rows) != len(rows) {
		t.Errorf("%d rows become %d, and %d faded", len(rows), len(got.Rows), len(got.Faded[0].Rows))
	}
}

func TestADayOfTooManyUsersKeepsWhatEachQueueUsed(t *testing.T) {
	byQueue := func(rows []Row) Totals {
		totals := Totals{}
		for _, row := range rows {
			totals.Add(Key{Queue: row.Queue}, row)
		}
		return totals
	}
	rows := busyDay(30_000, 1)
	folded := roundTrip(t, rows).Rows
	if len(folded) >= len(rows) || len(folded) < 5000 {
		t.Errorf("%d rows become %d", len(rows), len(folded))
	}
	got := byQueue(folded)
	for key, want := range byQueue(rows) {
		if !isNear(got[key].Used["cpu"], want.Used["cpu"]) || !isNear(got[key].Lost["cpu"], want.Lost["cpu"]) {
			t.Fatalf("%+v becomes %+v", want, got[key])
		}
	}
}

func isNear(got, want float64) bool { return math.Abs(got-want) <= 1e-8*want }
