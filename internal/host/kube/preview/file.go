package preview

import (
	"bytes"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// The largest saved cluster that is accepted, in all its files. Kubernetes supports 150,000 pods. The limit allows
// 13 KiB of text for each pod, and each takes about 30 KiB of memory in the two forecasts.
const (
	maxBytes       = 2000 << 20
	maxObjects     = 300_000
	maxObjectBytes = 16 << 20
	// maxBufferedBytes is for a file that must be held in memory: a pipe, or a file in UTF-16.
	maxBufferedBytes = 256 << 20
	// A document of up to maxWholeBytes is parsed at once, so that one item may have an alias of another.
	maxWholeBytes = 1 << 20
)

var (
	byteLimit = diag.Limit{Max: maxBytes, InMiB: true, Refusal: "the saved cluster has more than %d MiB"}
	// Objects are counted twice: at a glance before any is parsed, and then exactly, whatever the layout.
	outlinedLimit     = diag.Limit{Max: maxObjects, Refusal: "the saved cluster has more than %d objects and lists"}
	objectLimit       = diag.Limit{Max: maxObjects, Refusal: "the saved cluster has more than %d objects"}
	objectLengthLimit = diag.Limit{Max: maxObjectBytes, InMiB: true, Refusal: "this object is longer than %d MiB"}
	bufferLimit       = diag.Limit{
		Max: maxBufferedBytes, InMiB: true,
		Refusal: "more than %d MiB from a pipe or in UTF-16: save it to a file in UTF-8",
	}
)

// SaveCommand writes all that a preview reads, but for pod groups.
const SaveCommand = "kubectl get nodes,namespaces,pods,jobs,cronjobs,replicasets,deployments,statefulsets," +
	"daemonsets,pdb,priorityclasses,resourceslices,deviceclasses,resourceclaims --all-namespaces --output yaml"

// ReadFiles puts a snapshot together from what kubectl has printed, as YAML or JSON. It returns nil if it has reported
// an error.
func ReadFiles(paths []string, report *diag.Report) *Snapshot {
	failed, snapshot := report.Watch(), &Snapshot{}
	var files []*savedFile
	for _, path := range paths {
		opened, err := report.Open(path)
		if err != nil {
			report.Errorf(diag.Place{File: path}, "%v", err)
			continue
		}
		defer func() { _ = opened.Close() }() // it was only read
		f := &savedFile{path: path, report: report, snapshot: snapshot}
		f.load(opened)
		files = append(files, f)
	}
	// Every file is counted against the limits before any is parsed, which takes far longer.
	for _, f := range files {
		f.outline()
	}
	for _, f := range files {
		f.read()
	}
	if !failed() && snapshot.nodes() == 0 {
		report.Errorf(diag.Place{File: paths[0]}, "there are no nodes here: save the cluster with %s", SaveCommand)
	}
	if failed() {
		return nil
	}
	return snapshot
}

// savedFile is one file of a saved cluster.
type savedFile struct {
	path      string
	report    *diag.Report
	snapshot  *Snapshot
	content   *io.SectionReader // nil after an error
	documents []document
}

// load makes the content readable twice.
func (f *savedFile) load(opened io.Reader) {
	whole := diag.Place{File: f.path}
	f.content = inPlace(opened)
	if f.content == nil {
		text := transform.NewReader(opened, unicode.BOMOverride(transform.Nop))
		data, err := diag.ReadAll(io.LimitReader(text, maxBufferedBytes+1), maxBufferedBytes+1)
		if err != nil {
			f.report.Errorf(whole, "%v", err)
			return
		}
		f.report.Spend(bufferLimit, len(data), whole)
		f.content = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	f.report.Spend(byteLimit, int(f.content.Size()), whole)
}

// inPlace returns the content of a regular file that is not in UTF-16, and else nil.
func inPlace(opened io.Reader) *io.SectionReader {
	file, onDisk := opened.(*os.File)
	if !onDisk {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	var first [1]byte
	_, err = file.ReadAt(first[:], 0)
	if err != nil || first[0] >= 0xFE {
		return nil
	}
	return io.NewSectionReader(file, 0, info.Size())
}

func (f *savedFile) outline() {
	if f.content != nil {
		f.documents = outline(f.path, f.content, f.report)
	}
}

func (f *savedFile) read() {
	failed, isEmpty := f.report.Watch(), f.content != nil
	for _, d := range f.documents {
		if len(d.items) > 0 && d.length() > maxWholeBytes {
			f.readList(d)
			isEmpty = false
			continue
		}
		for _, v := range f.parse(d.line, d.span) {
			f.add(v, unstructured.Unstructured{})
			isEmpty = false
		}
	}
	if isEmpty && !failed() {
		f.report.Errorf(diag.Place{File: f.path}, "the file is empty")
	}
}

// readList reads a list without its items, and then each item.
func (f *savedFile) readList(d document) {
	before, after := span{d.position, d.items[0].offset}, span{position{offset: d.items[len(d.items)-1].end}, d.end}
	for _, list := range f.parse(d.line, before, after) {
		implied, isList := kindOf(list, unstructured.Unstructured{})
		if !isList {
			list.Errorf(`this has items, but its "kind" is not that of a list: save the cluster with %s`, SaveCommand)
			return
		}
		for _, item := range d.items {
			for _, v := range f.parse(item.line, item) {
				for _, object := range v.OneOrList() {
					f.add(object, implied)
				}
			}
		}
	}
}

// parse reads some spans as one text that begins on a given line.
func (f *savedFile) parse(line int, spans ...span) []yamlfile.Value {
	if f.report.Stopped() {
		return nil
	}
	var data []byte
	for _, s := range spans {
		part := make([]byte, s.length())
		n, err := f.content.ReadAt(part, s.offset)
		if n < len(part) {
			f.report.Errorf(diag.Place{File: f.path}, "the file has changed, or cannot be read: %v", err)
			return nil
		}
		data = append(data, part...)
	}
	documents, _ := yamlfile.ParsePart(diag.Place{File: f.path, Line: line}, data, f.report)
	return documents
}

// kindOf returns the kind and version of an object or, if it is a list, those that it implies for its items.
func kindOf(v yamlfile.Value, implied unstructured.Unstructured) (of unstructured.Unstructured, isList bool) {
	fields := v.Fields()
	kind, isList := strings.CutSuffix(fields.Get("kind").Text(implied.GetKind()), "List")
	of.SetKind(kind)
	of.SetAPIVersion(fields.Get("apiVersion").Text(implied.GetAPIVersion()))
	return of, isList
}

// add takes an object or a list. The API server's own lists name the kind of their items only once, and that kind is
// then implied.
func (f *savedFile) add(v yamlfile.Value, implied unstructured.Unstructured) {
	if !v.IsMap() || !v.Has("kind") && implied.GetKind() == "" {
		v.Errorf(`this is not a Kubernetes object, since it has no "kind": save the cluster with %s`, SaveCommand)
		return
	}
	of, isList := kindOf(v, implied)
	if isList {
		for _, item := range v.Fields().Get("items").List() {
			f.add(item, of)
		}
		return
	}
	object := unstructured.Unstructured{Object: v.Object()}
	v.Spend(objectLimit, 1)
	if object.Object == nil || v.Stopped() {
		return
	}
	object.SetKind(of.GetKind())
	object.SetAPIVersion(of.GetAPIVersion())
	if err := f.snapshot.Add(&object); err != nil {
		v.Errorf("%v", err)
	}
}
