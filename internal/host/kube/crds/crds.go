// Package crds has allot's own kinds of object. The leader installs them, so they come with every way of running
// allot, follow its upgrades, and outlast an uninstall together with the usage that they hold.
package crds

import (
	"context"
	"embed"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

//go:embed definitions
var definitions embed.FS

// GroupVersion is that of all the kinds.
var GroupVersion = schema.GroupVersion{Group: "allot.dev", Version: "v1"}

// The resources.
var (
	Queues          = GroupVersion.WithResource("queues")
	NamespaceQueues = GroupVersion.WithResource("namespacequeues")
	UsageRecords    = GroupVersion.WithResource("usagerecords")

	definitionResource = schema.GroupVersionResource{
		Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
	}
)

// repairInterval is how soon a definition comes back that has been deleted, or could not be installed.
const repairInterval = time.Minute

// Keep installs the definitions, and keeps them installed until ctx ends.
func Keep(ctx context.Context, clients client.Clients, log *slog.Logger) {
	hasWarned := map[schema.GroupVersionResource]bool{}
	for ok := true; ok; ok = client.Sleep(ctx, repairInterval) {
		for _, resource := range []schema.GroupVersionResource{Queues, NamespaceQueues, UsageRecords} {
			err := client.Retry(ctx, 5, client.MayPass, func(ctx context.Context) error {
				return install(ctx, clients, resource)
			})
			if err != nil && ctx.Err() == nil && !hasWarned[resource] {
				log.Warn("cannot install a custom resource definition: examples/role.yaml has the rights needed",
					"name", resource.GroupResource().String(), "error", err)
			}
			hasWarned[resource] = err != nil
		}
	}
}

// install uses an apply, since only then can RBAC limit the right to create to one name.
func install(ctx context.Context, clients client.Clients, resource schema.GroupVersionResource) error {
	name := resource.GroupResource().String()
	definition, err := definitions.ReadFile("definitions/" + name + ".yaml")
	if err != nil {
		return err
	}
	return client.WithTimeout(ctx, func(ctx context.Context) error {
		options := metav1.PatchOptions{FieldManager: keys.Component, Force: new(true)}
		all := clients.Dynamic.Resource(definitionResource)
		_, err := all.Patch(ctx, name, types.ApplyPatchType, definition, options)
		return err
	})
}
