package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	numberAndUnit = regexp.MustCompile(`^([0-9.][0-9.,' \x{a0}\x{202f}]*?) ?([a-zA-Z]*)$`)
	withExponent  = regexp.MustCompile(`^[0-9]{1,20}([.,][0-9]+)?[eE][-+]?[0-9]{1,2}$`)
	// One separator before three digits may mark thousands or decimals.
	eitherWay     = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}$`)
	spacedGroups  = regexp.MustCompile(`^[0-9]{1,3}([' \x{a0}\x{202f}][0-9]{3})+([.,][0-9]+)?$`)
	commaGroups   = regexp.MustCompile(`^[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?$`)
	pointGroups   = regexp.MustCompile(`^[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?$`)
	withoutSpaces = strings.NewReplacer("'", "", " ", "", "\u00a0", "", "\u202f", "", ",", ".")
)

// Number returns a cell with its number spelled plainly: a decimal point, and no thousands separators. A number without
// a unit gets the given unit. A cell that does not start with a number is returned as it is.
func (r Row) Number(column, unit string) (string, error) {
	text := r.Text(column)
	if text != "" && strings.TrimLeft(text, "0123456789") == "" {
		return text + unit, nil // nearly all cells are plain digits, and need not pay for the patterns
	}
	if withExponent.MatchString(text) {
		value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		return strconv.FormatFloat(value, 'f', -1, 64) + unit, err
	}
	parts := numberAndUnit.FindStringSubmatch(text)
	if parts == nil {
		return text, nil
	}
	number := parts[1]
	if parts[2] != "" {
		unit = parts[2]
	}
	switch {
	// Semicolons come from the locales in which a point marks thousands.
	case eitherWay.MatchString(number) && (r.table.separator == ';' || strings.Contains(number, ",")):
		return "", fmt.Errorf("%q could have a thousands separator or three decimals: "+
			"remove the separator, or add a decimal", text)
	case eitherWay.MatchString(number):
	case spacedGroups.MatchString(number):
		number = withoutSpaces.Replace(number)
	case commaGroups.MatchString(number):
		number = strings.ReplaceAll(number, ",", "")
	case pointGroups.MatchString(number):
		number = strings.NewReplacer(".", "", ",", ".").Replace(number)
	case strings.Count(number, ",") == 1 && !strings.Contains(number, "."):
		number = strings.Replace(number, ",", ".", 1)
	}
	// Data frames write a whole number as 4.0.
	if whole, decimals, _ := strings.Cut(number, "."); whole != "" && strings.Trim(decimals, "0") == "" {
		number = whole
	}
	return number + unit, nil
}
