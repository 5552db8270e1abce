package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// namesInCode returns what a pattern's group matches in a Go file, or in all the Go files under a directory. It leaves
// out tests.
func namesInCode(t *testing.T, path, pattern string) (names []string) {
	t.Helper()
	declaration := regexp.MustCompile(pattern)
	collect := func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := os.ReadFile(filepath.Join(root, file))
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			names = append(names, match[1])
		}
		return err
	}
	must(t, fs.WalkDir(os.DirFS(root), path, collect))
	if len(names) == 0 {
		t.Fatalf("nothing in %s matches %s", path, pattern)
	}
	return names
}

func TestPodReferenceNamesEveryKeyAndReason(t *testing.T) {
	const (
		reference = "docs/reference/pods.md"
		reasons   = "internal/host/kube/keys/reasons.go"
	)
	kinds := []struct{ heading, prefix, path, pattern string }{
		{"Labels and annotations", "allot.dev/", "internal", `(?:AllotPrefix \+ "|"allot\.dev/)([a-z-]+)"`},
		{"Why a pod waits", "allot.dev/", reasons, `PodConditionType = AllotPrefix \+ "(\w+)"`},
		{"Why a pod waits", "", reasons, `\bReason\w+ += "(\w+)"`},
		{"Why a pod waits", "", "internal/host/kube/statussync.go", `\bmodel\.\w+: +"(\w+)",`},
		{"Events", "", reasons, `\bEvent\w+ += "(\w+)"`},
		{"Events", "", "internal/app/serve", `\bevent\w+ += "(\w+)"`},
	}
	source := string(readPage(t, reference).source)
	for _, kind := range kinds {
		_, rest, _ := strings.Cut(source, "\n## "+kind.heading+"\n")
		section, _, _ := strings.Cut(rest, "\n## ")
		for _, name := range namesInCode(t, kind.path, kind.pattern) {
			if !strings.Contains(section, "`"+kind.prefix+name+"`") {
				t.Errorf("%s does not name %s under %q", reference, kind.prefix+name, kind.heading)
			}
		}
	}
}
