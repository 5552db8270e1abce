package preview

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

func readSaved(t *testing.T, contents ...string) (*Snapshot, error) {
	t.Chdir(t.TempDir())
	var paths []string
	for i, content := range contents {
		paths = append(paths, fmt.Sprint("file", i))
		if err := os.WriteFile(paths[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var report diag.Report
	return ReadFiles(paths, &report), report.Err()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	savedPods = 40
	// The note has all that could pass for the end of an item, and makes the list too long to be parsed at once.
	note      = "items:\n- a \"}], {\\\n---\n# é\n"
	savedNode = "{apiVersion: v1, kind: Node, metadata: {name: n1}}"
)

func TestALargeListIsReadAnItemAtATime(t *testing.T) {
	longNote := strings.Repeat(note, maxWholeBytes/savedPods/len(note)+1)
	var bare, typed []any
	for i := range savedPods {
		annotations := map[string]string{"allot.dev/note": longNote}
		metadata := map[string]any{"name": fmt.Sprint("pod-", i), "annotations": annotations}
		bare = append(bare, map[string]any{"metadata": metadata})
		typed = append(typed, map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
	}
	list := map[string]any{"apiVersion": "v1", "kind": "List", "items": typed}
	podList := map[string]any{"apiVersion": "v1", "kind": "PodList", "items": bare}
	asYAML, asJSON := string(must(yaml.Marshal(list))), string(must(json.MarshalIndent(list, "", "    ")))
	for name, text := range map[string]string{
		"YAML":                  asYAML,
		"JSON":                  asJSON,
		"JSON on one line":      string(must(json.Marshal(podList))),
		"a kind after items":    string(must(yaml.Marshal(podList))),
		"keys without quotes":   "---\n" + strings.Replace(asJSON, `"items":`, "items:", 1),
		"a comment among items": strings.Replace(asJSON, "\n        },\n", "\n        }, # 5\" disks\n", 1),
		"BOM and CRLF":          "\ufeff" + strings.ReplaceAll(asYAML, "\n", "\r\n"),
		"UTF-16":                must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asYAML)),
		"among other documents": "# saved\n---\n" + savedNode + "\n---\n" + asYAML + "---\n---\n" + savedNode,
	} {
		snapshot, err := readSaved(t, text, savedNode)
		if err != nil || len(snapshot.pods()) != savedPods ||
			snapshot.pods()[savedPods-1].Annotations["allot.dev/note"] != longNote {
			t.Errorf("%s: the pods are not all there: %v", name, err)
		}
	}
	for _, text := range []string{asYAML, asJSON} {
		var report diag.Report
		found := outline("f", strings.NewReader(text), &report)
		if len(found) != 1 || len(found[0].items) != savedPods {
			t.Errorf("%.20q is not split into its items: %v", text, report.Err())
		}
		before, after, _ := strings.Cut(text, "pod-30")
		line, twice := 1+strings.Count(before, "\n"), `a", "name": "b`
		if text == asYAML {
			line++
			twice = "a\n    name: b"
		}
		broken, want := before+twice+after, fmt.Sprintf("file0:%d: ", line)
		if _, err := readSaved(t, broken); !strings.HasPrefix(fmt.Sprint(err), want+`"name" is already set`) {
			t.Errorf("want an error at %s, got %v", want, err)
		}
		if _, err := readSaved(t, text[:len(text)-len(text)/50], savedNode); err == nil {
			t.Errorf("%.20q is read although it is cut short", text)
		}
	}
}

func TestOversizedSavedClustersAreRefusedUnparsed(t *testing.T) {
	half := "kind: List\nitems:\n" + strings.Repeat("- {\n", maxObjects/2+1)
	long := "kind: List\nitems:\n- a: " + strings.Repeat("x", 17<<20)
	for want, contents := range map[string][]string{
		"file1:150002: the saved cluster has more than 300000 objects": {half, half},
		"file0:3: this object is longer than 16 MiB":                   {long},
	} {
		if _, err := readSaved(t, contents...); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("want %s, got %.300v", want, err)
		}
	}
}
