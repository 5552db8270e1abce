package dashboard

import (
	"fmt"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
)

// policy is closed to tenants, since queues and placement rules name users and jobs.
func (v *visit) policy() (any, error) {
	if !v.Scope.IsEverything() {
		return nil, fmt.Errorf("%w see the policy, which is for those who may view all namespaces", view.ErrForbidden)
	}
	v.Title = "Policy"
	var text strings.Builder
	err := native.Write(&text, v.source.Policy())
	return text.String(), err
}
