// Package client connects to an API server, checks allot's rights there, and repeats the calls that fail.
package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

const connectTimeout = 10 * time.Second

// essential is the resources that no scheduler can do without.
var essential = []string{"nodes", "pods", "namespaces"}

// Clients is the ways to one API server.
type Clients struct {
	Typed    kubernetes.Interface
	Metadata metadata.Interface
	Dynamic  dynamic.Interface
}

// Connect returns clients that may list nodes, pods and namespaces.
func Connect(ctx context.Context, cluster *rest.Config) (c Clients, err error) {
	config := rest.CopyConfig(cluster)
	config.UserAgent = keys.Component
	config.ContentType = runtime.ContentTypeProtobuf
	// The number of calls in flight is bounded instead, which lets the API server set the pace.
	config.QPS = -1
	c.Typed, err = kubernetes.NewForConfig(config)
	if err == nil {
		c.Metadata, err = metadata.NewForConfig(config)
	}
	if err == nil {
		c.Dynamic, err = dynamic.NewForConfig(config)
	}
	if err != nil {
		return c, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	// An informer would retry for ever, where the user needs to hear what is wrong.
	for _, name := range essential {
		err := c.TryListing(ctx, v1.SchemeGroupVersion.WithResource(name))
		if urlErr, unreachable := errors.AsType[*url.Error](err); unreachable {
			return c, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, urlErr.Err)
		} else if apierrors.IsUnauthorized(err) {
			return c, fmt.Errorf("the cluster at %s does not accept the credentials", config.Host)
		} else if err != nil {
			return c, fmt.Errorf("cannot list the %s of the cluster at %s: %w", name, config.Host, err)
		}
	}
	return c, nil
}

// CheckRights fails for a right without which allot would decide wrongly, and warns of the other rights that it lacks.
func (c Clients) CheckRights(ctx context.Context, log *slog.Logger) error {
	for _, name := range essential {
		if c.IsDenied(ctx, "watch", v1.SchemeGroupVersion.WithResource(name)) {
			return fmt.Errorf("allot may not watch %s: examples/role.yaml has the rights that it needs", name)
		}
	}
	// These rights may have been granted in some namespaces alone.
	for _, right := range []struct{ verb, resource string }{
		{"create", "pods/binding"}, {"get", "pods"}, {"delete", "pods"}, {"patch", "pods/status"}, {"create", "events"},
	} {
		if c.IsDenied(ctx, right.verb, v1.SchemeGroupVersion.WithResource(right.resource)) {
			log.Warn("allot lacks a right cluster-wide, and needs it in each namespace whose pods it schedules",
				"verb", right.verb, "resource", right.resource)
		}
	}
	return nil
}

// IsDenied reports whether the API server says that allot may not do something throughout the cluster.
func (c Clients) IsDenied(ctx context.Context, verb string, resource schema.GroupVersionResource) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	right := &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group}
	right.Resource, right.Subresource, _ = strings.Cut(resource.Resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = right
	review, err := c.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}

// TryListing lists one object of a resource.
func (c Clients) TryListing(ctx context.Context, resource schema.GroupVersionResource) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := c.Metadata.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	return err
}
