package quantity

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/allot-scheduler/allot/internal/resource"
)

// commonDevices are the names whose misspellings are recognized.
var commonDevices = []string{
	resource.GPUName, "nvidia.com/gpu.shared", "amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe",
	"habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore",
	"aws.amazon.com/neurondevice", "vpc.amazonaws.com/efa",
}

var (
	// Virtual, passed-through and integrated GPUs, and other processors, have names that are one letter from "gpu".
	otherProcessor = regexp.MustCompile(`^([vpis]gpu|[dn]pu|gpu[0-9])$`)
	migProfile     = regexp.MustCompile(`^nvidia\.com/mig-([0-9]+c\.)?[0-9]+g\.[0-9]+gb([.-][a-z.]+)?$`)
	hugePages      = regexp.MustCompile(`^hugepages-[0-9]+[KMG]i$`)
	sizeUnit       = regexp.MustCompile(`([KMGTPE]i|[MG])$`)
)

// DoubtName says why a legal resource name is probably a mistake, or returns "". Any vendor may coin a
// name, so only the near misses of common names can be told.
func DoubtName(name string) string {
	const effect = "%q is probably misspelt, and then applies to no pod: %s"
	if strings.HasPrefix(name, "hugepages-") && !hugePages.MatchString(name) {
		return fmt.Sprintf(effect, name, "huge pages have names such as hugepages-2Mi")
	}
	if strings.HasPrefix(strings.ToLower(name), "nvidia.com/mig") && !migProfile.MatchString(name) {
		return fmt.Sprintf(effect, name, "MIG profiles have names such as nvidia.com/mig-1g.10gb")
	}
	if meant := meantDevice(name); meant != name {
		return fmt.Sprintf(effect, name, fmt.Sprintf("did you mean %q?", meant))
	}
	return ""
}

// meantDevice returns the name that was probably meant, which may be the name itself.
func meantDevice(name string) string {
	// A ResourceQuota has this prefix, and no pod does.
	if rest, found := strings.CutPrefix(name, "requests."); found && CheckName(rest) == nil {
		return meantDevice(rest)
	}
	// A ResourceQuota counts the devices of a class under this name.
	if class, found := strings.CutSuffix(name, ".deviceclass.resource.k8s.io/devices"); found {
		return "deviceclass.resource.kubernetes.io/" + class
	}
	domain, device, hasDomain := strings.Cut(strings.ToLower(name), "/")
	if !hasDomain || slices.Contains(commonDevices, name) || otherProcessor.MatchString(device) {
		return name
	}
	for _, common := range commonDevices {
		commonDomain, commonDevice, _ := strings.Cut(common, "/")
		if isNearDomain(domain, commonDomain) && isOneSlipFrom(device, commonDevice) {
			return common
		}
	}
	return name
}

func isNearDomain(domain, common string) bool {
	withoutEnding := func(domain string) string {
		if i := strings.LastIndexByte(domain, '.'); i >= 0 {
			return domain[:i]
		}
		return domain
	}
	return isOneSlipFrom(domain, common) || withoutEnding(domain) == withoutEnding(common) || domain == "limits."+common
}

// isOneSlipFrom reports whether two words are the same but for at most one letter, or for two that are swapped.
func isOneSlipFrom(word, meant string) bool {
	distance := levenshtein.ComputeDistance(word, meant)
	sorted := func(text string) string { return string(slices.Sorted(slices.Values([]byte(text)))) }
	return distance <= 1 || distance == 2 && sorted(word) == sorted(meant)
}

// DoubtAmount says why an amount in a policy is probably a mistake, or returns "".
// Text is how the amount was written.
func DoubtAmount(name, text string, amount int64) string {
	switch {
	case resource.IsBytes(name) && amount > 0 && amount < 1<<20:
		return name + " is in bytes, so this is less than 1Mi: add a unit"
	case name == resource.CPUName && sizeUnit.MatchString(text) && amount > 0:
		return fmt.Sprintf("%q is %s cores: a thousandth of a core is written m", text, resource.Format(name, amount))
	case slices.Contains(commonDevices, name) && sizeUnit.MatchString(text) && amount > 0:
		return fmt.Sprintf("%q is %d devices: %s counts devices, not their memory", text, amount, name)
	}
	return ""
}
