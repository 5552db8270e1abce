// Package quantity turns Kubernetes quantities into the integer amounts of package resource, and reads lengths of time.
package quantity

import (
	"fmt"
	"regexp"
	"strings"

	kuberesource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Amount converts a quantity, rounding up as Kubernetes does. If that is above limit it returns limit and false.
func Amount(name string, q kuberesource.Quantity, limit int64) (amount int64, fits bool) {
	scale, perUnit := kuberesource.Scale(0), 1.0
	if resource.Plain(name) == resource.CPUName {
		scale, perUnit = kuberesource.Milli, 1000
	}
	// ScaledValue overflows in silence, so an estimate first refuses the quantities that are far too large.
	if q.AsApproximateFloat64()*perUnit > 1.5*float64(limit) {
		return limit, false
	}
	amount = max(q.ScaledValue(scale), 0)
	return min(amount, limit), amount <= limit
}

// The exponent is kept short because Kubernetes's parser expands it digit by digit.
var spelling = regexp.MustCompile(`^\+?([0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40}) ?([eE][-+]?[0-9]{1,2}|[a-zA-Z]*)$`)

// Parse reads a quantity as a user typed it, such as "500m" or "16Gi", up to limit.
func Parse(name, text string, limit int64) (int64, error) {
	text = strings.TrimSpace(text)
	parts := spelling.FindStringSubmatch(text)
	switch {
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("%s cannot be negative, as %q is", name, text)
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%s %q has a comma: write a decimal point, and no thousands separator", name, text)
	case parts == nil:
		return 0, fmt.Errorf("%s %q is not a quantity such as 4, 500m or 16Gi", name, text)
	}
	unit := parts[2]
	q, err := kuberesource.ParseQuantity(parts[1] + unit)
	if err != nil {
		return 0, fmt.Errorf("%s %q has the unknown unit %q: there are m, k, M, G, T, P, E and Ki, Mi, Gi, Ti, Pi, Ei",
			name, text, unit)
	}
	amount, fits := Amount(name, q, limit)
	switch {
	case !fits:
		return 0, fmt.Errorf("%s %q is too large: the most is %s", name, text, resource.Format(name, limit))
	case resource.IsBytes(name) && unit == "m":
		return 0, fmt.Errorf("%s %q means thousandths of a byte: write M or Mi", name, text)
	case !resource.IsBytes(name) && resource.Plain(name) != resource.CPUName && q.CmpInt64(amount) != 0:
		return 0, fmt.Errorf("%s %q is not a whole number", name, text)
	}
	return amount, nil
}

// CheckName says why a name is not that of a Kubernetes resource. A misspelt name would limit nothing.
func CheckName(name string) error {
	switch name {
	case resource.CPUName, resource.MemoryName, resource.PodsName, "ephemeral-storage":
		return nil
	}
	if resource.Plain(name) != name {
		return fmt.Errorf(`%.80q is not a resource name: put a queue's amounts in a pool under "inPools"`, name)
	}
	isExtended := resource.IsExtended(name) && len(validation.IsQualifiedName(name)) == 0
	if isExtended || strings.HasPrefix(name, "hugepages-") {
		return nil
	}
	if meant, known := commonSlips[strings.ToLower(name)]; known {
		return fmt.Errorf("unknown resource %q: did you mean %q?", name, meant)
	}
	return fmt.Errorf("unknown resource %q: there are cpu, memory, pods, ephemeral-storage, hugepages-SIZE, "+
		"and names with a domain such as nvidia.com/gpu", name)
}

var commonSlips = map[string]string{
	"cpu": resource.CPUName, "cpus": resource.CPUName, "vcore": resource.CPUName, "vcores": resource.CPUName,
	"memory": resource.MemoryName, "mem": resource.MemoryName, "gpu": resource.GPUName, "gpus": resource.GPUName,
}
