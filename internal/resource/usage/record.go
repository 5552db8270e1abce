package usage

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"
)

// Record is one day of a ledger. Its stored form is compressed JSON, which docs/reference/usage.md describes.
type Record struct {
	Day Day
	// Began is when usage was first measured, and Through is how far this day is counted.
	Began, Through time.Time
	Rows           []Row
	// Faded is as at Through. Only the last day has it.
	Faded []Faded
}

const (
	formatVersion = 1
	// MaxRecordBytes leaves room in an object of etcd's for the same bytes in base64.
	MaxRecordBytes = 768 << 10
	// maxJSONBytes bounds the memory that reading a record takes.
	maxJSONBytes = 32 << 20
	// digits is the precision of a stored figure. More would only make the record larger.
	digits = 10
)

// ErrLaterVersion is wrapped by the error for a record that a later release has written.
var ErrLaterVersion = errors.New("it is of a later version")

type storedRecord struct {
	Version int           `json:"version"`
	Day     string        `json:"day"`
	Began   time.Time     `json:"began"`
	Through time.Time     `json:"through"`
	Usage   table         `json:"usage"`
	Faded   []storedFaded `json:"faded,omitempty"`
}

type storedFaded struct {
	HalfLife float64 `json:"halfLifeSeconds"`
	table
}

// table has rows by column, which compresses to half of what a list of rows does.
type table struct {
	Queues     []string            `json:"queues"`
	Users      []string            `json:"users"`
	Namespaces []string            `json:"namespaces"`
	Pools      []string            `json:"pools"`
	Used       map[string][]figure `json:"used"`
	Lost       map[string][]figure `json:"lost,omitempty"`
}

type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(f), 'g', digits, 64), nil
}

func tableOf(rows []Row) table {
	t := table{Used: map[string][]figure{}, Lost: map[string][]figure{}}
	set := func(columns map[string][]figure, i int, seconds Seconds) {
		for name, amount := range seconds {
			if columns[name] == nil {
				columns[name] = make([]figure, len(rows))
			}
			columns[name][i] = figure(amount)
		}
	}
	for i, row := range rows {
		t.Queues, t.Users = append(t.Queues, row.Queue), append(t.Users, row.User)
		t.Namespaces, t.Pools = append(t.Namespaces, row.Namespace), append(t.Pools, row.Pool)
		set(t.Used, i, row.Used)
		set(t.Lost, i, row.Lost)
	}
	return t
}

func (t *table) rows() ([]Row, error) {
	count := len(t.Queues)
	errLengths := errors.New("its columns differ in length")
	if len(t.Users) != count || len(t.Namespaces) != count || len(t.Pools) != count {
		return nil, errLengths
	}
	rows := make([]Row, count)
	for i := range rows {
		rows[i].Key = Key{t.Queues[i], t.Users[i], t.Namespaces[i], t.Pools[i]}
	}
	read := func(columns map[string][]figure, of func(*Row) *Seconds) error {
		for name, column := range columns {
			if len(column) != count {
				return errLengths
			}
			for i, amount := range column {
				if amount < 0 || amount > math.MaxFloat32 {
					return fmt.Errorf("it has the figure %v", amount)
				}
				if amount > 0 {
					of(&rows[i]).Add(Seconds{name: float64(amount)}, 1)
				}
			}
		}
		return nil
	}
	return rows, errors.Join(
		read(t.Used, func(r *Row) *Seconds { return &r.Used }), read(t.Lost, func(r *Row) *Seconds { return &r.Lost }))
}

// Encode returns at most [MaxRecordBytes]. If the rows do not fit, the smallest are added up under [Others].
func (r Record) Encode() []byte {
	maxRows := len(r.Rows)
	for _, faded := range r.Faded {
		maxRows = max(maxRows, len(faded.Rows))
	}
	for maxRows = min(maxRows, maxRecordRows); ; {
		data, fullness := r.folded(maxRows).compress()
		if fullness <= 1 || maxRows == 0 {
			return data
		}
		maxRows = int(0.9 * float64(maxRows) / fullness)
	}
}

func (r Record) folded(maxRows int) Record {
	r.Rows, r.Faded = fold(r.Rows, maxRows), slices.Clone(r.Faded)
	for i := range r.Faded {
		r.Faded[i].Rows = fold(r.Faded[i].Rows, maxRows)
	}
	return r
}

// compress also returns the size as a part of what is allowed.
func (r Record) compress() (data []byte, fullness float64) {
	stored := storedRecord{
		Version: formatVersion, Day: r.Day.String(), Began: r.Began.UTC(), Through: r.Through.UTC(),
		Usage: tableOf(r.Rows),
	}
	for _, faded := range r.Faded {
		stored.Faded = append(stored.Faded, storedFaded{faded.HalfLife.Seconds(), tableOf(faded.Rows)})
	}
	text, _ := json.Marshal(stored) // strings and finite numbers cannot fail
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(text) // nor can a write to memory
	_ = writer.Close()
	fullness = max(float64(len(text))/maxJSONBytes, float64(compressed.Len())/MaxRecordBytes)
	return slices.Clone(compressed.Bytes()), fullness
}

// Decode reads a stored record.
func Decode(data []byte) (r Record, err error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return r, fmt.Errorf("it is not compressed with gzip: %w", err)
	}
	// Only a reading to the end checks the checksum.
	text, err := io.ReadAll(io.LimitReader(reader, maxJSONBytes+1))
	if err != nil {
		return r, fmt.Errorf("it cannot be decompressed: %w", err)
	}
	var stored storedRecord
	err = json.Unmarshal(text, &stored)
	if stored.Version > formatVersion {
		return r, fmt.Errorf("%w: %d, and this release reads %d", ErrLaterVersion, stored.Version, formatVersion)
	}
	if err != nil || stored.Version != formatVersion {
		return r, errors.New("it is not a usage record")
	}
	return stored.record()
}

func (s *storedRecord) record() (r Record, err error) {
	midnight, err := time.Parse(time.DateOnly, s.Day)
	r = Record{Day: DayOf(midnight), Began: s.Began, Through: s.Through}
	if err != nil || r.Through.Before(midnight) || r.Through.After((r.Day + 1).Start()) || r.Began.IsZero() {
		return Record{}, errors.New("its times do not fit its day")
	}
	r.Rows, err = s.Usage.rows()
	for _, faded := range s.Faded {
		rows, fadedErr := faded.rows()
		r.Faded = append(r.Faded, Faded{time.Duration(math.Round(faded.HalfLife*1e6)) * time.Microsecond, rows})
		err = errors.Join(err, fadedErr)
	}
	if err != nil {
		return Record{}, err
	}
	return r, nil
}
