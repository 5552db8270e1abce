package dashboard

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

const (
	// rowsPerPage keeps a page small, however large the cluster is.
	rowsPerPage = 100
	// pageParameter has the number of a page of rows. Those of other sections' lists begin with it.
	pageParameter = "page"
)

// rows is one page of a table.
type rows[T any] struct {
	Items              []T
	First, Last, Total int
	Previous, Next     string
}

// pageOf is for a page's main table.
func pageOf[T any](v *visit, items []T) (rows[T], error) { return pageIn(v, "", rowsPerPage, items) }

// pageIn is for the list in the section that has some ID. It takes a page past the end as the last, since lists shrink
// while they are looked at.
func pageIn[T any](v *visit, section string, size int, items []T) (r rows[T], err error) {
	parameter, fragment := pageParameter, ""
	if section != "" {
		parameter, fragment = pageParameter+"-"+section, "#"+section
	}
	number, err := strconv.Atoi(cmp.Or(v.Param(parameter), "1"))
	if err != nil || number < 1 {
		return r, view.BadParameter("the page must be a number from 1 up")
	}
	linkTo := func(number int) string {
		query := v.URL.Query()
		query.Set(parameter, strconv.Itoa(number))
		return "?" + query.Encode() + fragment
	}
	number = min(number, 1+(len(items)-1)/size)
	r = rows[T]{First: (number-1)*size + 1, Last: min(number*size, len(items)), Total: len(items)}
	r.Items = items[r.First-1 : r.Last]
	if number > 1 {
		r.Previous = linkTo(number - 1)
	}
	if r.Last < r.Total {
		r.Next = linkTo(number + 1)
	}
	return r, nil
}

// waitingFirst keeps the order otherwise.
func waitingFirst[T any](items []T, waits func(T) bool) []T {
	waiting := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !waits(item) })
	others := slices.DeleteFunc(slices.Clone(items), waits)
	return append(waiting, others...)
}
