package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	connectTimeout = 10 * time.Second
	requestTimeout = 40 * time.Second // longer than an admission webhook may take
)

// LoadKubeconfig reads a kubeconfig. Without a path it looks where kubectl does, and then for a pod's service account.
func LoadKubeconfig(path string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && path == "":
		return nil, errors.New("there is no cluster to schedule: give --kubeconfig, set KUBECONFIG, or run allot in a pod")
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("%s: the kubeconfig has no current context with a cluster", path)
	case err != nil:
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	return config, nil
}

func connect(ctx context.Context, cluster *rest.Config) (kubernetes.Interface, metadata.Interface, error) {
	config := rest.CopyConfig(cluster)
	config.UserAgent, config.ContentType = component, runtime.ContentTypeProtobuf
	// The number of calls in flight is bounded instead, which lets the API server set the pace.
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	// An informer would retry for ever, where the user needs to hear what is wrong.
	for _, name := range []string{"nodes", "pods", "namespaces"} {
		err := tryListing(ctx, metadataClient, v1.SchemeGroupVersion.WithResource(name))
		if urlErr, unreachable := errors.AsType[*url.Error](err); unreachable {
			return nil, nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, urlErr.Err)
		} else if apierrors.IsUnauthorized(err) {
			return nil, nil, fmt.Errorf("the cluster at %s does not accept the credentials", config.Host)
		} else if err != nil {
			return nil, nil, fmt.Errorf("cannot list the %s of the cluster at %s: %w", name, config.Host, err)
		}
	}
	return client, metadataClient, nil
}

func tryListing(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	return err
}
