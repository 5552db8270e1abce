package quantity

import (
	"fmt"
	"strings"
	"testing"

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
		{"cpu", "1,5", "comma"},
		{"nvidia.com/gpu", "0.5", "not a whole number"},
	} {
		amount, err := Parse(test[0], test[1], resource.MaxAmount)
		if err == nil && fmt.Sprint(amount) != test[2] || err != nil && !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s %q: got %d, %v, want %s", test[0], test[1], amount, err, test[2])
		}
	}
}
