package gangspec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	kuberesource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/allot-scheduler/allot/internal/resource"
)

// The Spark operator adds up Spark's amounts as if they were Kubernetes's. So a PodGroup of its making has 512m as half
// a byte, lacks 1g altogether, and never has the overhead. The application itself says what its executors will ask for.

const (
	sparkRoleKey = "spark-role"
	executorRole = "executor"
	mebibyte     = 1 << 20

	// Spark's defaults.
	defaultExecutors, defaultExecutorMiB = 2, 1024
	minOverheadMiB                       = 384
	jvmOverhead, otherOverhead           = 0.1, 0.4
)

// sparkSpec is the part of a SparkApplication's spec that decides what its first executors ask of nodes.
type sparkSpec struct {
	Type                 string            `json:"type"`
	MemoryOverheadFactor string            `json:"memoryOverheadFactor"`
	NodeSelector         map[string]string `json:"nodeSelector"`
	SparkConf            map[string]string `json:"sparkConf"`
	DynamicAllocation    struct {
		Enabled          bool `json:"enabled"`
		InitialExecutors int  `json:"initialExecutors"`
		MinExecutors     int  `json:"minExecutors"`
	} `json:"dynamicAllocation"`
	BatchSchedulerOptions struct {
		Resources map[string]any `json:"resources"`
	} `json:"batchSchedulerOptions"`
	Executor struct {
		Instances      *intstr.IntOrString `json:"instances"`
		Cores          *intstr.IntOrString `json:"cores"`
		CoreRequest    string              `json:"coreRequest"`
		Memory         string              `json:"memory"`
		MemoryOverhead string              `json:"memoryOverhead"`
		GPU            struct {
			Name     string `json:"name"`
			Quantity int64  `json:"quantity"`
		} `json:"gpu"`
		sparkPlacement `json:",inline"`
		Template       struct {
			Spec sparkPlacement `json:"spec"`
		} `json:"template"`
	} `json:"executor"`
}

type sparkPlacement struct {
	NodeSelector map[string]string `json:"nodeSelector"`
	Tolerations  []v1.Toleration   `json:"tolerations"`
	Affinity     struct {
		NodeAffinity *v1.NodeAffinity `json:"nodeAffinity"`
	} `json:"affinity"`
}

const executorSelectorPrefix = "spark.kubernetes.executor.node.selector."

// sparkSettings are the keys of sparkConf that are read. The rest may hold secrets.
var sparkSettings = regexp.MustCompile(`^spark\.(executor\.(instances|cores|memory\w*|pyspark\.memory)|` +
	`memory\.offHeap\..*|dynamicAllocation\..*|` +
	`kubernetes\.(memoryOverheadFactor|executor\.request\.cores|(executor\.)?node\.selector\..*))$`)

func readSparkSpec(app *unstructured.Unstructured) sparkSpec {
	spec := readSpec[sparkSpec](app)
	maps.DeleteFunc(spec.SparkConf, func(key, _ string) bool { return !sparkSettings.MatchString(key) })
	return spec
}

// SparkPod is the first pod of a Spark job.
type SparkPod struct {
	IsDriver bool
	// CPU and Memory are its requests, in millicores and bytes.
	CPU, Memory int64
	// Application is nil unless the pod's owner is a SparkApplication that has been seen.
	Application *unstructured.Unstructured
}

// SparkPodOf returns zero for a pod that is not Spark's. The owner may be nil.
func SparkPodOf(pod *v1.Pod, owner metav1.Object) SparkPod {
	if pod.Labels[sparkRoleKey] == "" {
		return SparkPod{}
	}
	requests := requestsOf(pod)
	app, _ := owner.(*unstructured.Unstructured)
	return SparkPod{pod.Labels[sparkRoleKey] == "driver", requests[v1.ResourceCPU], requests[v1.ResourceMemory], app}
}

// correctForSpark replaces the total of a Spark job's PodGroup by what its executors will ask for.
func (d *Declaration) correctForSpark(first SparkPod, stated kuberesource.Quantity) {
	if first.IsDriver && first.Application != nil && d.Minimum <= 1 && len(d.Roles) == 0 {
		spec := readSparkSpec(first.Application)
		// An amount that the user has given is in Kubernetes's units, and needs no correction.
		if len(spec.BatchSchedulerOptions.Resources) > 0 {
			return
		}
		if shape, isValid := spec.executorShape(); isValid {
			executors := Role{executorRole, min(spec.firstExecutors(), MaxPlaceholders), shape}
			d.Roles, d.Minimum, d.Total = []Role{executors}, 1+executors.Minimum, nil
			return
		}
	}
	if first.CPU == 0 || stated.Value() >= mebibyte || d.Total.Cpu().IsZero() {
		return
	}
	// Without the application, the executors are taken to have as many cores as the first pod.
	pods := min((d.Total.Cpu().MilliValue()+first.CPU-1)/first.CPU, MaxPlaceholders)
	memory := first.Memory * pods
	if heap := stated.MilliValue(); heap > 0 {
		memory = (heap + max(minOverheadMiB*pods, int64(jvmOverhead*float64(heap)))) * mebibyte
	}
	d.Total[v1.ResourceMemory] = quantityOf(v1.ResourceMemory, min(memory, resource.MaxAmount))
}

func (s *sparkSpec) setting(field *intstr.IntOrString, key string) string {
	if field != nil {
		return field.String()
	}
	return s.SparkConf[key]
}

func (s *sparkSpec) count(key string) int {
	count, _ := strconv.Atoi(s.SparkConf[key])
	return count
}

// firstExecutors counts the executors that the driver asks for at its start.
func (s *sparkSpec) firstExecutors() int {
	instances, err := strconv.Atoi(s.setting(s.Executor.Instances, "spark.executor.instances"))
	if dynamic := s.DynamicAllocation; dynamic.Enabled || s.SparkConf["spark.dynamicAllocation.enabled"] == "true" {
		return max(0, instances, dynamic.InitialExecutors, dynamic.MinExecutors,
			s.count("spark.dynamicAllocation.initialExecutors"), s.count("spark.dynamicAllocation.minExecutors"))
	}
	if err != nil {
		return defaultExecutors
	}
	return max(instances, 0)
}

func (s *sparkSpec) executorShape() (shape *Shape, isValid bool) {
	e, template := &s.Executor, &s.Executor.Template.Spec
	cores := cmp.Or(e.CoreRequest, s.SparkConf["spark.kubernetes.executor.request.cores"],
		s.setting(e.Cores, "spark.executor.cores"), "1")
	amounts := map[string]json.RawMessage{
		resource.CPUName: []byte(cores), resource.MemoryName: fmt.Append(nil, s.executorMiB(), "Mi"),
	}
	if e.GPU.Name != "" {
		amounts[e.GPU.Name] = fmt.Append(nil, e.GPU.Quantity)
	}
	requests, err := readRequests(amounts)
	shape = &Shape{
		Requests: requests, NodeSelector: map[string]string{},
		Tolerations: slices.Concat(template.Tolerations, e.Tolerations),
	}
	for _, prefix := range []string{"spark.kubernetes.node.selector.", executorSelectorPrefix} {
		for key, value := range s.SparkConf {
			if label, isSelector := strings.CutPrefix(key, prefix); isSelector {
				shape.NodeSelector[label] = value
			}
		}
	}
	for _, selector := range []map[string]string{template.NodeSelector, s.NodeSelector, e.NodeSelector} {
		maps.Copy(shape.NodeSelector, selector)
	}
	if nodes := cmp.Or(e.Affinity.NodeAffinity, template.Affinity.NodeAffinity); nodes != nil {
		shape.Affinity = &v1.Affinity{NodeAffinity: nodes}
	}
	return shape, err == nil
}

func (s *sparkSpec) executorMiB() int64 {
	conf := s.SparkConf
	heap := cmp.Or(sparkMiB(s.Executor.Memory), sparkMiB(conf["spark.executor.memory"]), defaultExecutorMiB)
	ofBothRoles := cmp.Or(s.MemoryOverheadFactor, conf["spark.kubernetes.memoryOverheadFactor"])
	factor, err := strconv.ParseFloat(cmp.Or(conf["spark.executor.memoryOverheadFactor"], ofBothRoles), 64)
	if isJVM := s.Type != "Python" && s.Type != "R"; err != nil && isJVM {
		factor = jvmOverhead
	} else if err != nil {
		factor = otherOverhead
	}
	total := heap + cmp.Or(sparkMiB(s.Executor.MemoryOverhead), sparkMiB(conf["spark.executor.memoryOverhead"]),
		max(int64(factor*float64(heap)), minOverheadMiB))
	if s.Type == "Python" {
		total += sparkMiB(conf["spark.executor.pyspark.memory"])
	}
	if offHeap := conf["spark.memory.offHeap.size"]; conf["spark.memory.offHeap.enabled"] == "true" {
		// This one setting is in bytes unless it has a unit.
		total += cmp.Or(sparkMiB(offHeap+"b"), sparkMiB(offHeap))
	}
	return total
}

var sparkSize = regexp.MustCompile(`^(\d{1,15})(b|[kmgt]b?)?$`)

// sparkMiB reads one of Spark's sizes, such as 512m or 2GB. It returns 0 for anything else.
func sparkMiB(text string) int64 {
	parts := sparkSize.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // it is all digits
	bytes := number * float64(int64(1)<<(10*strings.Index("bkmgt", cmp.Or(parts[2], "m")[:1])))
	return int64(min(bytes, resource.MaxAmount)) / mebibyte
}
