package quantity

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxTime bounds every length of time, so that the sum of a few times cannot overflow.
const MaxTime = 100 * 365 * 24 * time.Hour

var (
	leadingDays = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)(?:days?,?|d)(.*)$`)
	slurmDays   = regexp.MustCompile(`^([0-9]+)-([0-9]+:)`)
	clockTime   = regexp.MustCompile(`^([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$`)
)

// ParseTime reads a length of time: seconds, a form such as 1d2h30m, or a clock reading such as 26:30:00 or 1-02:30:00.
func ParseTime(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		seconds, err = secondsIn(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	}
	switch {
	case err != nil || math.IsNaN(seconds):
		return 0, fmt.Errorf("%.80q is not a length of time such as 90, 90s, 1h30m, 2d or 01:30:00", text)
	case seconds < 0:
		return 0, fmt.Errorf("a time cannot be negative, as %.80q is", text)
	case seconds > MaxTime.Seconds():
		return 0, fmt.Errorf("%.80q is more than 100 years; a plain number counts seconds", text)
	}
	return time.Duration(math.Round(seconds*1e6)) * time.Microsecond, nil
}

func secondsIn(text string) (float64, error) {
	var days float64
	if parts := leadingDays.FindStringSubmatch(slurmDays.ReplaceAllString(text, "${1}d${2}")); parts != nil {
		// The pattern admits only numbers, and a number that is too large gives infinity.
		days, _ = strconv.ParseFloat(parts[1], 64)
		text = "0s" + clockTime.ReplaceAllString(parts[2], "${1}h${2}m${3}s")
	}
	rest, err := time.ParseDuration(clockTime.ReplaceAllString(text, "${1}h${2}m${3}s"))
	return days*24*60*60 + rest.Seconds(), err
}
