package distribution

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const (
	classificationKey = "Classification"
	// emrHistoryKey repeats the configurations of a group of nodes, or has those that they replace.
	emrHistoryKey = "LastSuccessfullyAppliedConfigurations"
)

// takeClassification takes {"Classification": "yarn-site", "Properties": {…}}.
func (s *search) takeClassification(v yamlfile.Value, at position) {
	classification := field(v, classificationKey)
	if !classification.Present() {
		return
	}
	file, properties := word(classification), field(v, "Properties", "ConfigurationProperties")
	s.addNamed(file, v, properties, layer{position: at, isOverlay: true})
	isCapacityKey := func(key string) bool { return strings.HasPrefix(key, capacityPrefix) }
	switch {
	case file == capacityFile || file == settingsFile:
		warnOfUnknownFields(v)
	case file == "fair-scheduler":
		v.Warnf("this classification has no effect: give fair-scheduler.xml as the policy, " +
			"and this file with --settings")
	case hasKey(properties, isCapacityKey):
		classification.RefusePlaceholder()
		v.Warnf("the keys of the Capacity Scheduler have no effect under %.80q: their classification is %q",
			file, capacityFile)
	case hasKey(properties, hadoop.BearsOnScheduling):
		v.Warnf("the settings of the scheduler have no effect under %.80q: their classification is %q",
			file, settingsFile)
	}
}

func warnOfUnknownFields(classification yamlfile.Value) {
	for _, entry := range classification.RawEntries() {
		switch strings.ToLower(strings.TrimSpace(entry.Name())) {
		case "classification", "properties", "configurationproperties", "configurations":
		default:
			if !isEmpty(entry) {
				entry.Warnf(`%.80q has no effect: a classification has its keys under "Properties"`, entry.Name())
			}
		}
	}
}

func isEMRCluster(v yamlfile.Value) bool { return v.Has("ReleaseLabel") || v.Has("release_label") }

// isEMRWorkers reports whether a value is a group or fleet of core or task nodes. CloudFormation says that in its key.
func isEMRWorkers(v yamlfile.Value) bool {
	role := word(field(v, "InstanceGroupType", "InstanceFleetType", "InstanceRole"))
	return strings.EqualFold(role, "CORE") || strings.EqualFold(role, "TASK") ||
		strings.HasPrefix(v.Name(), "CoreInstance") || strings.HasPrefix(v.Name(), "TaskInstance")
}
