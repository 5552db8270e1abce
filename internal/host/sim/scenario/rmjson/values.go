package rmjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
)

// Hadoop's JSON is made from XML, by libraries that differ between releases. They may write a number in quotes, a name
// of digits without them, a list of one as its item, and an empty value as "". The types here take all of those forms.

func isEmpty(data []byte) bool { return string(data) == "null" || string(data) == `""` }

// mistyped returns the kind of error to which the decoder adds the field's name.
func mistyped[T any](data []byte) error {
	shown := fmt.Sprintf("%.40s", bytes.Join(bytes.Fields(data[:min(len(data), openingBytes)]), []byte(" ")))
	return &json.UnmarshalTypeError{Value: shown, Type: reflect.TypeFor[T]()}
}

// number is a whole number.
type number int64

func (n *number) UnmarshalJSON(data []byte) error {
	if isEmpty(data) {
		return nil
	}
	// A tool that has rewritten the answer may spell a large number with an exponent.
	value, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) > 1<<62 {
		return mistyped[number](data)
	}
	*n = number(value)
	return nil
}

// text is a single value of any type.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	switch {
	case isEmpty(data):
	case data[0] == '{' || data[0] == '[':
		return mistyped[text](data)
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(t))
	default:
		*t = text(data)
	}
	return nil
}

// list also takes a key that is repeated, which is how releases before 3.5 write the entries of a map.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if isEmpty(data) {
		return nil
	}
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	var items []T
	err := json.Unmarshal(data, &items)
	*l = append(*l, items...)
	return err
}

// optional is an object that may be empty.
type optional[T any] struct{ value T }

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	if isEmpty(data) {
		return nil
	}
	return json.Unmarshal(data, &o.value)
}

// checkTexts says why a record's texts are too long to be kept.
func checkTexts(texts ...text) error {
	for _, t := range texts {
		if len(t) > maxTextBytes {
			return fmt.Errorf("%.40q… is longer than %d bytes", t, maxTextBytes)
		}
	}
	return nil
}
