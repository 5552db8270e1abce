package quantity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

func TestParse(t *testing.T) {
	for _, test := range [][3]string{
		{"cpu", "1.5", "1500"},
		{"cpu", " 500 m", "500"},
		{"cpu", "0.0001", "1"},
		{"memory", "1.5Gi", "1610612736"},
		{"memory", "1e3", "1000"},
		{"memory", "1Pi", "1125899906842624"},
		{"memory", "1025Ti", "too large"},
		{"memory", "9223372036854775808", "too large"},
		{"cpu", "9e18", "too large"},
		{"cpu", "1e999999999", "not a quantity"},
		{"memory", "512m", "thousandths of a byte"},
		{"memory", "4GB", `unknown unit "GB"`},
		{"memory", "-1", "negative"},
		{"cpu@x", "1.5", "1500"},
		{"memory@x", "512m", "thousandths of a byte"},
		{"cpu", "1,5", "comma"},
		{"nvidia.com/gpu", "0.5", "not a whole number"},
	} {
		amount, err := Parse(test[0], test[1], resource.MaxAmount)
		if err == nil && fmt.Sprint(amount) != test[2] || err != nil && !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s %q: got %d, %v, want %s", test[0], test[1], amount, err, test[2])
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.25": 250 * time.Millisecond, "1H 30m": 90 * time.Minute,
		"1.5d": 36 * time.Hour, "1d2h": 26 * time.Hour,
		"26:30:00": 1590 * time.Minute, "1-02:30:00": 1590 * time.Minute, "1 day, 2:30:00": 1590 * time.Minute,
		"": -1, "-1s": -1, "1:30": -1, "NaN": -1, "1e30": -1, "soon": -1, "5-": -1, "1-2h": -1,
	} {
		if got, err := ParseTime(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
