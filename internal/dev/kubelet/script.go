package kubelet

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// The annotations that tell a virtual node what a pod does.
const (
	// RunForAnnotation is how long the pod runs before it ends.
	RunForAnnotation = "sandbox.allot.dev/run-for"
	// StopsInAnnotation is how long it takes to stop once deleted, within its grace period, or "never".
	StopsInAnnotation = "sandbox.allot.dev/stops-in"
)

const (
	defaultRunTime  = 10 * time.Second
	defaultStopTime = time.Second
)

var sleepCommand = regexp.MustCompile(`\bsleep +(inf|infinity|[0-9]+(?:\.[0-9]+)?)([smhd]?)\b`)

var sleepUnits = map[string]time.Duration{
	"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// script is the life of a virtual pod.
type script struct {
	ends, hangs      bool
	outcome          v1.PodPhase
	runsFor, stopsIn time.Duration
}

// readScript takes a pod's run time from its annotation, or else from a sleep in its first container's command.
func readScript(pod *v1.Pod) (script, error) {
	s := script{outcome: v1.PodSucceeded, runsFor: defaultRunTime, stopsIn: defaultStopTime}
	main := pod.Spec.Containers[0]
	// A container that is always restarted never ends its pod.
	s.ends = pod.Spec.RestartPolicy != v1.RestartPolicyAlways
	command := strings.Join(slices.Concat(main.Command, main.Args), " ")
	if found := sleepCommand.FindStringSubmatch(command); found != nil {
		count, _ := strconv.ParseFloat(found[1], 64) // too large a number gives infinity
		nanoseconds := count * float64(sleepUnits[found[2]])
		s.ends = s.ends && nanoseconds < math.MaxInt64/2
		s.runsFor = time.Duration(min(nanoseconds, math.MaxInt64/2))
	}
	s.ends = s.ends || pod.Annotations[RunForAnnotation] != ""
	err := readTime(pod, RunForAnnotation, &s.runsFor)
	s.hangs = strings.EqualFold(pod.Annotations[StopsInAnnotation], "never")
	if !s.hangs {
		err = cmp.Or(readTime(pod, StopsInAnnotation, &s.stopsIn), err)
	}
	seconds := pod.Spec.ActiveDeadlineSeconds
	if seconds != nil && (!s.ends || float64(*seconds) < s.runsFor.Seconds()) {
		s.ends, s.outcome = true, v1.PodFailed
		s.runsFor = time.Duration(*seconds) * time.Second
	}
	return s, err
}

func readTime(pod *v1.Pod, annotation string, into *time.Duration) error {
	text := pod.Annotations[annotation]
	if text == "" {
		return nil
	}
	d, err := quantity.ParseTime(text)
	if err != nil {
		return fmt.Errorf("in %s, %w", annotation, err)
	}
	*into = d
	return nil
}
