package manual

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var rewrite = flag.Bool("rewrite", false, "write the generated sections of the manual anew")

// root is the top of the repository.
const root = "../../.."

// page is a parsed Markdown file. Its path starts at the top of the repository.
type page struct {
	path   string
	source []byte
	tree   ast.Node
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	return page{path, source, parser.Parse(text.NewReader(source))}
}

// allPages returns the Markdown files at the top of the repository and under docs.
func allPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		files, err := filepath.Glob(filepath.Join(root, pattern))
		must(t, err)
		if len(files) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, file := range files {
			pages = append(pages, readPage(t, strings.TrimPrefix(file, root+"/")))
		}
	}
	return pages
}

// nodesOf returns the nodes of one type in a tree, in the order of the text.
func nodesOf[T ast.Node](tree ast.Node) (found []T) {
	if node, ok := tree.(T); ok {
		found = append(found, node)
	}
	for child := tree.FirstChild(); child != nil; child = child.NextSibling() {
		found = append(found, nodesOf[T](child)...)
	}
	return found
}

// keepCurrent checks that a page has some text between the lines "<!-- generated: NAME -->" and "<!-- end -->".
// With -rewrite it puts the text there.
func keepCurrent(t *testing.T, path, name, generated string) {
	t.Helper()
	opening, closing := "<!-- generated: "+name+" -->", "<!-- end -->"
	before, rest, isOpened := strings.Cut(string(readPage(t, path).source), opening)
	present, after, isClosed := strings.Cut(rest, closing)
	if !isOpened || !isClosed {
		t.Fatalf("%s lacks the lines %s and %s", path, opening, closing)
	}
	wanted := "\n\n" + strings.TrimSpace(generated) + "\n\n"
	if *rewrite {
		must(t, os.WriteFile(filepath.Join(root, path), []byte(before+opening+wanted+closing+after), 0o600))
	} else if diff := cmp.Diff(present, wanted); diff != "" {
		t.Errorf("%s is out of date, and -args -rewrite mends that:\n%s", path, diff)
	}
}
