package kube

import (
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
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
)

const (
	connectTimeout = 10 * time.Second
	requestTimeout = 40 * time.Second // longer than an admission webhook may take
)

// clients is the ways to one API server.
type clients struct {
	client   kubernetes.Interface
	metadata metadata.Interface
	dynamic  dynamic.Interface
}

func connect(ctx context.Context, cluster *rest.Config, log *slog.Logger) (clients, error) {
	c, err := reach(ctx, cluster)
	if err != nil {
		return c, err
	}
	return c, checkRights(ctx, c.client, log)
}

// reach returns clients that may list what no scheduler can do without.
func reach(ctx context.Context, cluster *rest.Config) (c clients, err error) {
	config := rest.CopyConfig(cluster)
	config.UserAgent, config.ContentType = keys.Component, runtime.ContentTypeProtobuf
	// The number of calls in flight is bounded instead, which lets the API server set the pace.
	config.QPS = -1
	if c.client, err = kubernetes.NewForConfig(config); err == nil {
		c.metadata, err = metadata.NewForConfig(config)
	}
	if err == nil {
		c.dynamic, err = dynamic.NewForConfig(config)
	}
	if err != nil {
		return c, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	// An informer would retry for ever, where the user needs to hear what is wrong.
	for _, name := range []string{"nodes", "pods", "namespaces"} {
		err := tryListing(ctx, c.metadata, v1.SchemeGroupVersion.WithResource(name))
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

// watchRight reports whether a resource can be watched. Otherwise says what follows if not.
type watchRight func(resource schema.GroupVersionResource, otherwise string) bool

func (c clients) mayWatch(ctx context.Context, log *slog.Logger) watchRight {
	return func(resource schema.GroupVersionResource, otherwise string) bool {
		if denied(ctx, c.client, "list", resource) || denied(ctx, c.client, "watch", resource) {
			log.Warn("allot may not list and watch a resource, so "+otherwise, "resource", resource.Resource)
			return false
		}
		return true
	}
}

// checkRights fails for a right without which allot would decide wrongly, and warns of the others.
func checkRights(ctx context.Context, client kubernetes.Interface, log *slog.Logger) error {
	for _, name := range []string{"nodes", "pods", "namespaces"} {
		if denied(ctx, client, "watch", v1.SchemeGroupVersion.WithResource(name)) {
			return fmt.Errorf("allot may not watch %s: examples/role.yaml has the rights that it needs", name)
		}
	}
	// These may have been granted in some namespaces alone.
	for _, right := range [][2]string{{"create", "pods/binding"}, {"get", "pods"}, {"delete", "pods"}, {"patch", "pods/status"}, {"create", "events"}} {
		if denied(ctx, client, right[0], v1.SchemeGroupVersion.WithResource(right[1])) {
			log.Warn("allot lacks a right in some namespaces, or in all", "verb", right[0], "resource", right[1])
		}
	}
	return nil
}

// denied reports whether the API server says that allot may not do something throughout the cluster.
func denied(ctx context.Context, client kubernetes.Interface, verb string, resource schema.GroupVersionResource) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	name, subresource, _ := strings.Cut(resource.Resource, "/")
	review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: name, Subresource: subresource},
		},
	}, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}

func tryListing(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	return err
}
