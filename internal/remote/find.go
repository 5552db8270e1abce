package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/view"
)

const (
	// DefaultAddress is where allot serve listens unless it is told otherwise.
	DefaultAddress = "127.0.0.1:9080"
	// Signpost names a ConfigMap in kube-public.
	Signpost = "allot"
	// SignpostKey is where that has the URL of an allot that is no pod.
	SignpostKey = "url"
	// usualNamespace is searched by a user who may not list the pods of all.
	usualNamespace = "allot-system"
	greetTimeout   = 10 * time.Second
)

// ErrNotFound is wrapped by the error for a cluster that seems to have no allot.
var ErrNotFound = errors.New("no running allot was found")

// At returns the client of the allot at a URL, or at HOST:PORT.
func At(ctx context.Context, address string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("%.200q is no URL", address)
	}
	c, err := greet(ctx, base, http.DefaultTransport)
	if err != nil {
		return nil, fmt.Errorf("cannot ask allot at %s: %w", base.Redacted(), err)
	}
	return c, nil
}

func greet(ctx context.Context, base *url.URL, transport http.RoundTripper) (c *Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	c = &Client{Base: base, Transport: transport}
	if c.About, err = get[view.About](ctx, c, "about", nil); IsUnknown(err) {
		err = errors.New("it has no such API: it is not allot, or runs with --no-views")
	} else if err == nil && !c.About.Scheduling {
		err = view.ErrNotScheduling
	}
	return c, err
}

// Find returns the client of the allot that schedules a cluster. That is the leader among the chart's pods, by way of the
// API server's proxy; or else where a signpost says; or else on this machine. The namespace may be empty.
func Find(ctx context.Context, cluster *rest.Config, namespace string) (*Client, error) {
	config := rest.CopyConfig(cluster)
	config.Timeout = greetTimeout
	core, err := corev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	running := metav1.ListOptions{LabelSelector: kube.ChartSelector, FieldSelector: "status.phase=" + string(v1.PodRunning)}
	pods, listErr := core.Pods(namespace).List(ctx, running)
	if apierrors.IsForbidden(listErr) && namespace == "" {
		pods, listErr = core.Pods(usualNamespace).List(ctx, running)
	}
	if listErr == nil && len(pods.Items) > 0 {
		return leaderAmong(ctx, cluster, core, pods.Items)
	} else if listErr != nil && !apierrors.IsForbidden(listErr) {
		return nil, fmt.Errorf("cannot look for allot in the cluster at %s: %w", cluster.Host, listErr)
	}
	if signpost, err := core.ConfigMaps(metav1.NamespacePublic).Get(ctx, Signpost, metav1.GetOptions{}); err == nil {
		return At(ctx, signpost.Data[SignpostKey])
	}
	if c, err := At(ctx, DefaultAddress); err == nil && c.About.Cluster == cluster.Host {
		return c, nil
	}
	why := "no pod with the label " + kube.ChartSelector + " runs"
	if listErr != nil {
		why = "you may not list the pods of " + cmp.Or(namespace, usualNamespace) + ", as the chart's viewers may"
	}
	return nil, fmt.Errorf("%w for the cluster at %s: %s; see --allot-namespace and --server", ErrNotFound, cluster.Host, why)
}

func leaderAmong(ctx context.Context, cluster *rest.Config, core corev1.CoreV1Interface, pods []v1.Pod) (*Client, error) {
	transport, err := rest.TransportFor(cluster)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, pod := range pods {
		base := core.RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(fmt.Sprint(pod.Name, ":", httpPort(&pod))).SubResource("proxy").URL()
		base.RawQuery = ""
		c, err := greet(ctx, base, transport)
		if err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err))
	}
	return nil, fmt.Errorf("no copy of allot answers as the leader:\n%w", errors.Join(failures...))
}

func httpPort(pod *v1.Pod) int32 {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == "http" {
				return port.ContainerPort
			}
		}
	}
	return 9080
}
