package diag

import (
	"errors"
)

// Limit bounds a sum over all the files of one reading, so that many small files cannot do what one large file may not.
type Limit struct {
	Max int
	// Refusal says that the limit has been passed. It has one %d, for Max.
	Refusal string
	// InMiB has the refusal give Max, which counts bytes, in MiB.
	InMiB bool
}

// Spend counts an amount against a limit. Past the limit it reports that, and [Report.Stopped] holds from then on.
func (r *Report) Spend(limit Limit, amount int, at Place) {
	r.Check(limit, amount, at)
	if r.spent == nil {
		r.spent = map[Limit]int{}
	}
	r.spent[limit] += amount
}

// Check is Spend that counts nothing: for an estimate, or for a limit on one thing alone.
func (r *Report) Check(limit Limit, amount int, at Place) {
	if amount > limit.Max-r.spent[limit] {
		r.Refuse(limit, at)
	}
}

// Refuse reports that a limit has been passed, and stops the reading.
func (r *Report) Refuse(limit Limit, at Place) {
	shown := limit.Max
	if limit.InMiB {
		shown >>= 20
	}
	r.Stopf(at, limit.Refusal, shown)
}

// Stopf reports an error after which no other problem is worth reporting, and stops the reading.
func (r *Report) Stopf(at Place, format string, args ...any) {
	r.Errorf(at, "%v", limitError(sprintf(format, args)))
}

// limitError says that a limit has been passed. Reporting this error stops the reading.
type limitError string

func (e limitError) Error() string { return string(e) }

func isLimitError(arg any) bool {
	err, _ := arg.(error)
	_, found := errors.AsType[limitError](err)
	return found
}
