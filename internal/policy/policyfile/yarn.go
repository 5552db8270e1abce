package policyfile

import (
	"cmp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/capacity"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/distribution"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/fair"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// readYARN reads the policy among Hadoop's files. The settings of the source override those that came with it.
func readYARN(files *distribution.Files, source Source, report *diag.Report) *policy.Policy {
	config := hadoop.NewConfig(report)
	if files.Settings != nil {
		config.Add(files.Settings)
	}
	settings := cmp.Or(source.Settings, source.settingsBeside)
	if settings != "" && settings != source.Path {
		addSettings(config, settings, report)
	}
	switch root := choosePolicy(files, config, report); {
	case report.Stopped():
	case root == nil:
		report.Errorf(diag.Place{File: source.Path}, "there is no policy here: the file has neither "+
			"capacity-scheduler nor yarn_fs_scheduled_allocations, and settings alone go with --settings")
	case root.Name == "allocations":
		return fair.Read(root, hadoop.ReadSite(config, source.ResourceNames), report)
	case root.Name == "configuration":
		if root != files.Settings {
			config.Add(root)
		}
		if root == files.Capacity && files.IsOverlay {
			distribution.AddShippedQueue(config, root.At, report)
		}
		site := hadoop.ReadSite(config, source.ResourceNames)
		site.HasSettings = settings != "" || files.Settings != nil
		return capacity.Read(root.At, site, report)
	default:
		report.Errorf(root.At, "this is not a policy: the Fair Scheduler's begins with <allocations>, "+
			"and the Capacity Scheduler's with <configuration>")
	}
	return nil
}

// choosePolicy returns the file that has the queues, or nil.
func choosePolicy(files *distribution.Files, config *hadoop.Config, report *diag.Report) *hadoop.Element {
	if files.Fair != nil && files.Capacity != nil {
		// Only Cloudera Manager keeps both, and its pools are there for the Fair Scheduler.
		chosen, other := files.Fair, files.Capacity
		if config.Get(hadoop.SchedulerClassKey).Set && !namesFairScheduler(config) {
			chosen, other = other, chosen
		}
		report.Warnf(other.At, "the queues here have no effect: the policy is the other scheduler's, on line %d",
			report.Locate(chosen.At).Line)
		return chosen
	}
	root := cmp.Or(files.Unnamed, files.Fair, files.Capacity)
	// The Capacity Scheduler also takes its keys from yarn-site.xml.
	if root == nil && len(config.Keys("yarn.scheduler.capacity.")) > 0 {
		return files.Settings
	}
	return root
}

func namesFairScheduler(config *hadoop.Config) bool {
	return strings.HasSuffix(config.Get(hadoop.SchedulerClassKey).Trimmed(), ".FairScheduler")
}

// addSettings reads yarn-site.xml, in any of its forms.
func addSettings(config *hadoop.Config, path string, report *diag.Report) {
	failed := report.Watch()
	f, ok := parseFile(path, report)
	if !ok {
		return
	}
	files := f.hadoopFiles(report)
	if failed() || refuseSecondDocument(f.documents) {
		return
	}
	if files == nil || files.Unnamed == nil && files.Settings == nil {
		if !f.documents[0].RefuseTemplate(isProse) {
			f.documents[0].Errorf("there are no settings here: they are yarn-site.xml, its keys as key=value text, " +
				"or the yarn-site of Ambari, EMR or Cloudera Manager")
		}
		return
	}
	config.Add(cmp.Or(files.Unnamed, files.Settings))
	for _, queues := range []*hadoop.Element{files.Capacity, files.Fair} {
		if queues != nil {
			report.Warnf(queues.At, "the queues here have no effect: this file is read only for its settings")
		}
	}
}
