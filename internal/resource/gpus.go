package resource

import "regexp"

// gpuNames matches the whole devices that makers' plugins advertise, and NVIDIA's slices and shares of them. It leaves
// out resources such as nvidia.com/gpumem, which measure a device.
var gpuNames = regexp.MustCompile(
	`/(v?gpu|tpu|npu|neuron|neurondevice|neuroncore|gaudi|mig-.*|gpu\.shared)$|^gpu\.intel\.com/(i915|xe)$|` +
		`^deviceclass\.resource\.kubernetes\.io/gpu\.`)

// IsGPU reports whether a resource is a GPU or another accelerator, of whichever maker.
func IsGPU(name string) bool { return gpuNames.MatchString(name) }
