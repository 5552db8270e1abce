package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// syncBudget brings the engine up to date with one disruption budget. It hears which pods that covers through the pods.
func (s *Scheduler) syncBudget(key string) {
	name, _ := cache.ParseObjectName(key) // the key is an informer's
	budget := s.watch.budget(key)
	if budget == nil {
		s.engine.RemoveBudget(key)
		if delete(s.budgets[name.Namespace], key); len(s.budgets[name.Namespace]) == 0 {
			delete(s.budgets, name.Namespace)
		}
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		s.log.Warn("a disruption budget's selector is invalid, and covers no pod", "budget", key, "error", err)
		selector = labels.Nothing()
	}
	if s.budgets[name.Namespace] == nil {
		s.budgets[name.Namespace] = map[string]labels.Selector{}
	}
	s.budgets[name.Namespace][key] = selector
	s.engine.SetBudget(key, model.Budget{Allowed: int(budget.Status.DisruptionsAllowed), Healthy: int(budget.Status.CurrentHealthy)})
}

// syncRetries brings the engine up to date with how many evictions a Job survives.
func (s *Scheduler) syncRetries(key string) {
	if retries, counts := retriesOf(find[*batchv1.Job](s.watch.owners[jobKind], key)); counts {
		s.engine.SetBudget(retriesName(key), model.Budget{Allowed: retries, IsRetries: true})
	} else {
		s.engine.RemoveBudget(retriesName(key))
	}
}

func (s *Scheduler) budgetsOver(pod *v1.Pod) (keys []string) {
	for key, selector := range s.budgets[pod.Namespace] {
		if selector.Matches(labels.Set(pod.Labels)) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
