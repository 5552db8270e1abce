package alike

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"sigs.k8s.io/randfill"
)

type inner struct {
	Text  string
	Items []int8
}

type sample struct {
	Inner  inner
	Flags  map[bool]bool
	Next   *inner
	Number int8
	hidden []bool
}

// sampleOf has few distinct parts, so that many are equal, and has both nil and empty parts.
func sampleOf(seed int) *sample {
	s := &sample{hidden: make([]bool, seed%2)}
	randfill.NewWithSeed(int64(seed%97)).NilChance(0.3).NumElements(0, 1).Funcs(
		func(text *string, c randfill.Continue) { *text = fmt.Sprint(c.Intn(2)) },
		func(number *int8, c randfill.Continue) { *number = int8(c.Intn(2)) },
	).Fill(s)
	return s
}

func TestSharingChangesNoValue(t *testing.T) {
	var latest Latest[sample]
	var all []*sample
	for seed := range 2000 {
		all = append(all, latest.Share(fmt.Sprint(seed%97%50), sampleOf(seed)))
	}
	for seed, got := range all {
		if want := sampleOf(seed); !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v has become %+v", want, got)
		}
	}
}

func TestEqualValuesAndEqualPartsAreHeldOnce(t *testing.T) {
	var latest Latest[sample]
	numbered := func(number int8) *sample {
		return &sample{Inner: inner{strings.Repeat("a", 40), []int8{1}}, Next: &inner{}, Number: number}
	}
	first := latest.Share("kin", numbered(1))
	if latest.Share("kin", numbered(1)) != first {
		t.Error("an equal value is held twice")
	}
	second := latest.Share("kin", numbered(2))
	sharesText := unsafe.StringData(second.Inner.Text) == unsafe.StringData(first.Inner.Text)
	if !sharesText || second.Next != first.Next || &second.Inner.Items[0] != &first.Inner.Items[0] {
		t.Error("an equal part is held twice")
	}
}

func TestNoValueIsKeptAlive(t *testing.T) {
	var latest Latest[sample]
	shared := weak.Make(latest.Share("kin", &sample{}))
	runtime.GC()
	if shared.Value() != nil {
		t.Error("a value that nobody uses is still there")
	}
	runtime.KeepAlive(&latest)
}

func TestAValueGivesBackWhatItHolds(t *testing.T) {
	if Of("a").Get() != "a" || Of("a") != Of(strings.ToLower("A")) || Of("a") == Of("b") {
		t.Error("a Value does not behave as its value")
	}
	if Of("") != (Value[string]{}) || Of("").Get() != "" {
		t.Error("the zero Value does not hold the zero value")
	}
}
