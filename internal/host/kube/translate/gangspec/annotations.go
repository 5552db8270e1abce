package gangspec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

var blanksAroundSign = regexp.MustCompile(`\s*[=:]\s*`)

// pairsIn splits a list such as "a=1, b = 2" into its items, each without blanks.
func pairsIn(text string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) }
	return strings.FieldsFunc(blanksAroundSign.ReplaceAllString(text, "="), isSeparator)
}

// readMinimum reads a count, or a count for each role.
func (d *Declaration) readMinimum(key, text string) error {
	items := pairsIn(text)
	for _, item := range items {
		name, number, hasRole := strings.Cut(item, "=")
		if !hasRole {
			number = item
		}
		count, err := strconv.Atoi(number) // a number that is out of range comes back as the nearest
		switch {
		case errors.Is(err, strconv.ErrSyntax) || !hasRole && len(items) > 1:
			return fmt.Errorf(`%s is %.80q, and not a whole number such as "4" or a list such as "leader=1, worker=4"`,
				key, text)
		case hasRole:
			err = d.addRole(Role{Name: name, Minimum: count})
		case count > MaxMembers:
			err = errTooMany
		default:
			d.Minimum, err = count, nil
		}
		if err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	if d.Minimum < 1 {
		return fmt.Errorf("%s is %.80q, and must come to at least 1", key, text)
	}
	return nil
}

// readTerms reads the annotations that go with any way of declaring a gang.
func (d *Declaration) readTerms(t Terms, levels policy.Levels) (err error) {
	required, requiredErr := readLevel(WithinKey, t.within)
	preferred, preferredErr := readLevel(PreferWithinKey, t.preferWithin)
	if err := cmp.Or(requiredErr, preferredErr); err != nil {
		return err
	}
	d.Within = Level{required, preferred}
	isWider := levels.Index(preferred) >= 0 && levels.Index(preferred) < levels.Index(required)
	if preferred != "" && (isWider || preferred == required || required == policy.HostnameLabel) {
		d.ignore("%s has no effect, since it is no narrower than %s.", PreferWithinKey, WithinKey)
	}
	if t.timeout != "" {
		d.Timeout, err = readTime(TimeoutKey, t.timeout)
		if err != nil {
			return err
		}
	}
	if t.style == "" {
		return nil
	} else if d.Timeout == 0 {
		return fmt.Errorf("it has %s, but no %s", StyleKey, TimeoutKey)
	}
	return d.readStyle(StyleKey, t.style)
}

func (d *Declaration) readStyle(key, text string) error {
	d.Hard = strings.EqualFold(text, "hard")
	if !d.Hard && !strings.EqualFold(text, "soft") {
		return fmt.Errorf("%s is %.80q, and not soft or hard", key, text)
	}
	return nil
}

// Times returns the most that a pod says it will take from its start until it is gone, and the lifetime that it asks
// for its job. Each is 0 if the pod does not say, or says so wrongly.
func (s Settings) Times(pod *v1.Pod, grace time.Duration) (runTime, lifetime time.Duration, err error) {
	var runTimeErr, lifetimeErr error
	if s.RunTime != "" {
		runTime, runTimeErr = readTime(RunTimeKey, s.RunTime)
	}
	if s.Lifetime != "" {
		lifetime, lifetimeErr = readTime(LifetimeKey, s.Lifetime)
	}
	if seconds := pod.Spec.ActiveDeadlineSeconds; seconds != nil && float64(*seconds) < quantity.MaxTime.Seconds() {
		deadline := time.Duration(*seconds)*time.Second + grace
		runTime = min(cmp.Or(runTime, deadline), deadline)
	}
	return runTime, lifetime, cmp.Or(runTimeErr, lifetimeErr)
}

func readTime(key, text string) (time.Duration, error) {
	length, err := quantity.ParseTime(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("in %s, %w", key, err)
	} else if length == 0 {
		return 0, fmt.Errorf("%s must be above 0", key)
	}
	return length, nil
}
