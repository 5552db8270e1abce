package yamlfile

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestJSONMayEscapeACharacterInTwoHalves(t *testing.T) {
	var report diag.Report
	root, ok := Parse("f", []byte(`{"a": "\ud83d\ude00 \\ud83d\\ude00"}`), &report)
	if !ok || root.TextMap()["a"] != `😀 \ud83d\ude00` {
		t.Errorf("got %q, %v", root.TextMap(), report.Err())
	}
}
