package gangspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	kuberesource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

type taskGroup struct {
	Name        string                     `json:"name"`
	MinMember   *int                       `json:"minMember"`
	MinResource map[string]json.RawMessage `json:"minResource"`
	Shape
}

var taskGroupFields = []string{
	"name", "minMember", "minResource", "labels", "nodeSelector", "tolerations", "affinity",
	"topologySpreadConstraints",
}

// readTaskGroups accepts groups without members or resources. YuniKorn does not, but KubeRay sends them.
func (d *Declaration) readTaskGroups(text string) error {
	var groups []taskGroup
	if err := json.Unmarshal([]byte(text), &groups); err != nil {
		if wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); isType && wrong.Field != "" {
			return fmt.Errorf("%s has a JSON %.80s for %.80s, which does not fit there",
				TaskGroupsKey, wrong.Value, strings.TrimPrefix(wrong.Field, "Shape."))
		} else if isType {
			return fmt.Errorf("%s is not a JSON list of objects", TaskGroupsKey)
		}
		return fmt.Errorf("%s is not JSON: %w", TaskGroupsKey, err)
	}
	for _, group := range groups {
		if group.MinMember == nil {
			return fmt.Errorf("%s has no minMember for %.63q", TaskGroupsKey, group.Name)
		}
		var err error
		group.Requests, err = readRequests(group.MinResource)
		if err != nil {
			return fmt.Errorf("%s has a wrong minResource for %.63q: %.300s", TaskGroupsKey, group.Name, err.Error())
		}
		if err := d.addRole(Role{group.Name, *group.MinMember, &group.Shape}); err != nil {
			return fmt.Errorf("%s %w", TaskGroupsKey, err)
		}
	}
	if d.Minimum > MaxPlaceholders {
		return fmt.Errorf("%s asks for more than the %d members that task groups may have",
			TaskGroupsKey, MaxPlaceholders)
	}
	d.noteUnreadFields(text)
	return nil
}

func (d *Declaration) noteUnreadFields(text string) {
	var groups []map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &groups) // it has been read as a list of objects already
	unread := map[string]bool{}
	for _, group := range groups {
		for field := range group {
			isField := func(known string) bool { return strings.EqualFold(known, field) }
			if !slices.ContainsFunc(taskGroupFields, isField) {
				unread[field] = true
			}
		}
	}
	if len(unread) > 0 {
		fields := strings.Join(slices.Sorted(maps.Keys(unread)), ", ")
		d.ignore("In %s, these have no effect: %.200s.", TaskGroupsKey, fields)
	}
}

// readRequests takes strings and numbers.
func readRequests(amounts map[string]json.RawMessage) (v1.ResourceList, error) {
	requests := v1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if err := quantity.CheckName(name); err != nil {
			return nil, err
		}
		amount, err := quantity.Parse(name, strings.Trim(string(amounts[name]), `"`), resource.MaxAmount)
		if err != nil {
			return nil, err
		}
		if amount > 0 && name != resource.PodsName {
			requests[v1.ResourceName(name)] = quantityOf(v1.ResourceName(name), amount)
		}
	}
	return requests, nil
}

// quantityOf is the inverse of [quantity.Amount].
func quantityOf(name v1.ResourceName, amount int64) kuberesource.Quantity {
	if name == v1.ResourceCPU {
		return *kuberesource.NewMilliQuantity(amount, kuberesource.DecimalSI)
	} else if resource.IsBytes(string(name)) {
		return *kuberesource.NewQuantity(amount, kuberesource.BinarySI)
	}
	return *kuberesource.NewQuantity(amount, kuberesource.DecimalSI)
}

func (d *Declaration) readParameters(text string) (err error) {
	d.Timeout = gang.DefaultTimeout
	for _, pair := range pairsIn(text) {
		name, value, _ := strings.Cut(pair, "=")
		switch strings.ToLower(name) {
		case "placeholdertimeoutinseconds":
			if value != "0" { // which YuniKorn takes for the default
				d.Timeout, err = readTime(name, value)
			}
		case "gangschedulingstyle":
			err = d.readStyle(name, value)
		default:
			err = fmt.Errorf("%.80q is neither placeholderTimeoutInSeconds nor gangSchedulingStyle", name)
		}
		if err != nil {
			return fmt.Errorf("in %s, %w", ParametersKey, err)
		}
	}
	return nil
}
