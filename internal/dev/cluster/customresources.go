package cluster

import (
	"context"
	"fmt"
	"time"

	crd "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// InstallPodGroups has the cluster serve a kind of PodGroup.
func (c *Cluster) InstallPodGroups(ctx context.Context, resource schema.GroupVersionResource) error {
	return c.InstallKind(ctx, resource, "PodGroup", crd.NamespaceScoped,
		crd.CustomResourceColumnDefinition{Name: "Phase", Type: "string", JSONPath: ".status.phase"},
		crd.CustomResourceColumnDefinition{Name: "Minimum", Type: "integer", JSONPath: ".spec.minMember"},
		crd.CustomResourceColumnDefinition{Name: "Running", Type: "integer", JSONPath: ".status.running"})
}

// InstallKind has the cluster serve a custom resource, with any fields. It returns once that can be listed.
func (c *Cluster) InstallKind(
	ctx context.Context, resource schema.GroupVersionResource, kind string, scope crd.ResourceScope,
	columns ...crd.CustomResourceColumnDefinition,
) error {
	client, err := apiextensions.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	definition := &crd.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name: resource.GroupResource().String(),
			// A group under k8s.io must say whether it is approved.
			Annotations: map[string]string{crd.KubeAPIApprovedAnnotation: "unapproved, for a sandbox"},
		},
		Spec: crd.CustomResourceDefinitionSpec{
			Group: resource.Group, Scope: scope,
			Names: crd.CustomResourceDefinitionNames{Plural: resource.Resource, Kind: kind},
			Versions: []crd.CustomResourceDefinitionVersion{{
				Name: resource.Version, Served: true, Storage: true,
				Schema: &crd.CustomResourceValidation{
					OpenAPIV3Schema: &crd.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
				Subresources: &crd.CustomResourceSubresources{Status: &crd.CustomResourceSubresourceStatus{}},

				AdditionalPrinterColumns: columns,
			}},
		},
	}
	isServed := func(ctx context.Context) (bool, error) {
		path := []string{"/apis", resource.Group, resource.Version, resource.Resource}
		return c.Client.Discovery().RESTClient().Get().AbsPath(path...).Do(ctx).Error() == nil, nil
	}
	_, err = client.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, definition, metav1.CreateOptions{})
	if err == nil || apierrors.IsAlreadyExists(err) {
		err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, isServed)
	}
	if err != nil {
		return fmt.Errorf("cannot install %s: %w", resource.GroupResource(), err)
	}
	return nil
}

// NativeGroupFlags returns the flags with which the API server of a minor release has Kubernetes's own PodGroups, with
// their topology and disruption mode. A release without them gets no flags.
func NativeGroupFlags(minor uint) []string {
	const gates = "--feature-gates=GenericWorkload=true,TopologyAwareWorkloadScheduling=true"
	switch {
	case minor == 36:
		return []string{
			gates + ",GangScheduling=true,WorkloadAwarePreemption=true",
			"--runtime-config=scheduling.k8s.io/v1alpha2=true",
		}
	case minor > 36:
		return []string{gates, "--runtime-config=scheduling.k8s.io/v1beta1=true"}
	}
	return nil
}
