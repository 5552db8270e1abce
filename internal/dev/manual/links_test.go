package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors returns the names that GitHub gives to a page's headings.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](p.tree) {
		var title []byte
		for _, piece := range nodesOf[*ast.Text](heading) {
			title = append(title, piece.Value(p.source)...)
		}
		plain := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(string(title)), ""), " ", "-")
		anchor := plain
		if seen[plain] > 0 {
			anchor = fmt.Sprint(plain, "-", seen[plain])
		}
		seen[plain]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

// links returns where a page's links and images lead within the repository, with paths that start at its top.
func (p page) links(t *testing.T) (links []*url.URL) {
	var destinations [][]byte
	for _, link := range nodesOf[*ast.Link](p.tree) {
		destinations = append(destinations, link.Destination)
	}
	for _, image := range nodesOf[*ast.Image](p.tree) {
		destinations = append(destinations, image.Destination)
	}
	for _, destination := range destinations {
		link, err := url.Parse(string(destination))
		must(t, err)
		switch {
		case link.IsAbs():
			continue
		case link.Path == "":
			link.Path = p.path
		default:
			link.Path = path.Join(path.Dir(p.path), link.Path)
		}
		links = append(links, link)
	}
	return links
}

func checkLink(t *testing.T, from string, link *url.URL) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(root, link.Path)); err != nil {
		t.Errorf("%s links to %s, which does not exist", from, link.Path)
	} else if link.Fragment != "" && !slices.Contains(readPage(t, link.Path).anchors(), link.Fragment) {
		t.Errorf("%s links to %s, which has no such heading", from, link)
	}
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	for _, p := range allPages(t) {
		for _, link := range p.links(t) {
			checkLink(t, p.path, link)
		}
	}
}

// Comments, messages and examples send their readers to the manual too.
func TestLinksInTheSourceLeadToPages(t *testing.T) {
	mention := regexp.MustCompile(`docs/[\w/-]+\.md(#[\w-]+)?`)
	check := func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		source, err := os.ReadFile(filepath.Join(root, file))
		for _, found := range mention.FindAllString(string(source), -1) {
			target, fragment, _ := strings.Cut(found, "#")
			checkLink(t, file, &url.URL{Path: target, Fragment: fragment})
		}
		return err
	}
	for _, directory := range []string{"charts", "cmd", "examples", "hadoop-oracle/src", "internal"} {
		must(t, fs.WalkDir(os.DirFS(root), directory, check))
	}
}

func TestContentsListEveryPage(t *testing.T) {
	const contents = "docs/README.md"
	links := readPage(t, contents).links(t)
	for _, p := range allPages(t) {
		isListed := slices.ContainsFunc(links, func(link *url.URL) bool { return link.Path == p.path })
		if strings.HasPrefix(p.path, "docs/") && p.path != contents && !isListed {
			t.Errorf("%s does not list %s", contents, p.path)
		}
	}
}
