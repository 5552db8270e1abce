package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
)

// denyCreation makes an admission policy and its binding, which refuse to create one object of a core resource.
// The policy outlasts its deletion for a moment, so it must not reach the next test's namespace.
func denyCreation(ctx context.Context, policyName, resource string, object types.NamespacedName, message string) error {
	admission := shared.Client.AdmissionregistrationV1()
	meta := named(policyName)
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{object.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Create}
	rule.Rule = admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta}
	policy.Spec.MatchConstraints = &admissionv1.MatchResources{
		ResourceRules: []admissionv1.NamedRuleWithOperations{rule},
	}
	isElsewhere := fmt.Sprintf("request.namespace != %q", object.Namespace)
	policy.Spec.Validations = []admissionv1.Validation{{Expression: isElsewhere, Message: message}}
	_, err := admission.ValidatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta}
	binding.Spec.PolicyName = policyName
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{})
	return err
}

func deleteAdmissionPolicy(ctx context.Context, name string) error {
	admission := shared.Client.AdmissionregistrationV1()
	return errors.Join(
		admission.ValidatingAdmissionPolicyBindings().Delete(ctx, name, metav1.DeleteOptions{}),
		admission.ValidatingAdmissionPolicies().Delete(ctx, name, metav1.DeleteOptions{}))
}

// awaitAdmissionPolicies waits until the API server enforces the admission policies as they now stand, which can take
// it a second. It learns of policies in order, so once it enforces a new policy, it has seen
// every earlier change.
func awaitAdmissionPolicies(ctx context.Context) error {
	name := "probe-" + rand.String(8)
	probe := types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: name}
	err := denyCreation(ctx, name, "serviceaccounts", probe, "enforced")
	if err != nil {
		return err
	}
	accounts := core().ServiceAccounts(probe.Namespace)
	var answer error
	isEnforced := func(context.Context) (bool, error) {
		_, answer = accounts.Create(ctx, &v1.ServiceAccount{ObjectMeta: named(name)}, dryRun)
		return answer != nil && strings.Contains(answer.Error(), "enforced"), nil
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, *waitTimeout, true, isEnforced)
	if err != nil {
		return fmt.Errorf("a new admission policy is not enforced: %w", errors.Join(err, answer))
	}
	return deleteAdmissionPolicy(ctx, name)
}
