package scenario

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario/rmjson"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const yarnAppsKey = "yarnApps"

// appsEntry is an entry of the jobs that names a ResourceManager's lists of apps.
type appsEntry struct {
	at    diag.Place
	since time.Time
	// queue is for the apps whose own queue a policy lacks. It may be empty.
	queue              string
	namespace          string
	isNamespaceImplied bool
	// groups has each user's. It is nil unless the entry has the key.
	groups map[string][]string
	gang   bool
	master resource.Amounts
	// pod holds for every task. Its request is the size of a worker.
	pod         podEntry
	gracePeriod time.Duration

	specs map[string]*model.Spec
	nodes map[nodeNeed]resource.Amounts
}

// readYARNApps reads an entry's keys and files. The jobs are made once the scenario has its nodes.
func (r *reader) readYARNApps(v yamlfile.Value) {
	failed := v.Watch()
	fields := v.Fields()
	entry := &appsEntry{
		at:          v.At(),
		since:       yamlfile.Parsed(fields.Get("since"), time.Time{}, parseDate),
		queue:       readText(fields.Get("queue"), "", maxQueueBytes),
		namespace:   readName(fields.Get("namespace"), "default"),
		groups:      readGroupsOfUsers(fields.Get("groups")),
		gang:        fields.Get("gang").Bool(false),
		master:      r.readMaster(fields.Get("master")),
		pod:         r.readShape(fields, "container"),
		gracePeriod: yamlfile.Parsed(fields.Get("gracePeriod"), defaultGracePeriod, quantity.ParseTime),
		specs:       map[string]*model.Spec{},
		nodes:       map[nodeNeed]resource.Amounts{},
	}
	entry.isNamespaceImplied = !fields.Get("namespace").Present()
	for _, name := range entry.pod.request.Names() {
		if entry.pod.request[name] == 0 {
			fields.Get("container").Errorf("nothing can be divided among containers of 0 %s", name)
		}
	}
	refuseMegabytes(fields.Get("container"), entry.pod.request)
	refuseMegabytes(fields.Get("master"), entry.master)
	paths := r.matchFiles(fields.Require(yarnAppsKey))
	fields.Close()
	if failed() {
		return
	}
	apps := rmjson.ReadApps(paths, r.report)
	if failed() {
		return
	}
	if len(apps) == 0 {
		v.Warnf("the ResourceManager has listed no apps")
	}
	r.addHistory(entry, apps)
}

// refuseMegabytes refuses memory that is written as in YARN's files, where a bare number is not bytes.
func refuseMegabytes(v yamlfile.Value, amounts resource.Amounts) {
	if memory := amounts[resource.MemoryName]; memory > 0 && memory < 1<<20 {
		v.Errorf("a memory of %d is in bytes: for YARN's megabytes, write %[1]dMi", memory)
	}
}

func (r *reader) readMaster(v yamlfile.Value) resource.Amounts {
	master := r.readResources(v)
	for _, name := range master.Names() {
		if name != resource.CPUName && name != resource.MemoryName {
			v.Errorf("a master may have only cpu and memory: all %s goes to the workers", name)
		}
	}
	return master
}

func readGroupsOfUsers(v yamlfile.Value) map[string][]string {
	if !v.Present() {
		return nil
	}
	if !v.IsMap() {
		v.Errorf(`"groups" must give each user's groups, as in {ann: [analysts, staff]}`)
		return nil
	}
	groups := map[string][]string{}
	for _, user := range v.Entries() {
		groups[user.Name()] = user.Texts()
	}
	return groups
}

func parseDate(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, time.RFC3339} {
		if date, err := time.Parse(layout, text); err == nil {
			return date, nil
		}
	}
	return time.Time{}, errors.New(`write a date as 2026-01-31, or "2026-01-31 08:00", or 2026-01-31T08:00:00+01:00`)
}

// onlyStars leaves * as the one character that a pattern does not take literally.
var onlyStars = strings.NewReplacer("[", "[[]", "?", "[?]")

// matchFiles returns the files that one path or a list names. A * in a path stands for any part of a name.
func (r *reader) matchFiles(v yamlfile.Value) (paths []string) {
	items := v.OneOrList()
	if v.IsList() && len(items) == 0 {
		v.Errorf("%q names no file", v.Name())
	}
	readEach(items, func(item yamlfile.Value) {
		failed := item.Watch()
		path := r.file(item)
		matches := []string{path}
		if strings.Contains(item.Verbatim(), "*") {
			matches, _ = filepath.Glob(onlyStars.Replace(path)) // a bad pattern matches nothing
		}
		if !failed() && (path == "" || len(matches) == 0) {
			item.Errorf("no file matches %q", path)
		}
		paths = append(paths, matches...)
	})
	return paths
}
