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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/observe/aggregated"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

const (
	// DefaultAddress is where allot serve listens unless it is told otherwise.
	DefaultAddress = "127.0.0.1:9080"
	// Signpost names a ConfigMap in kube-public.
	Signpost = "allot"
	// SignpostKey is where that ConfigMap has the URL of an allot that is no pod.
	SignpostKey = "url"
	// greetTimeout leaves allot the time to review a tenant's rights.
	greetTimeout = 15 * time.Second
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
		return nil, fmt.Errorf("%.200q is not a URL", address)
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
	c.About, err = get[view.About](ctx, c, "about", nil)
	if IsUnknown(err) {
		err = errors.New("it has no such API: it is not allot, or runs with --no-views")
	} else if err == nil && !c.About.Scheduling {
		err = view.ErrNotScheduling
	}
	return c, err
}

// Find returns the client of the allot that schedules a cluster. That is the chart's, by way of the API server; or else
// where a signpost says; or else on this machine. The namespace is that of the chart's release, and may be empty.
func Find(ctx context.Context, cluster *rest.Config, namespace string) (*Client, error) {
	config := rest.CopyConfig(cluster)
	config.Timeout = greetTimeout
	core, err := corev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	groups, err := apiGroups(ctx, core.RESTClient(), namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot look for allot in the cluster at %s: %w", cluster.Host, err)
	} else if len(groups) > 0 {
		return firstToAnswer(ctx, cluster, core.RESTClient(), groups)
	}
	if signpost, err := core.ConfigMaps(metav1.NamespacePublic).Get(ctx, Signpost, metav1.GetOptions{}); err == nil {
		return At(ctx, signpost.Data[SignpostKey])
	}
	if c, err := At(ctx, DefaultAddress); err == nil && c.About.Cluster == cluster.Host {
		return c, nil
	}
	return nil, fmt.Errorf("%w for the cluster at %s: it has no API group *.%s%s, which the chart adds unless "+
		"views.enabled is false; see --allot-namespace and --server",
		ErrNotFound, cluster.Host, cmp.Or(namespace, "*"), aggregated.GroupSuffix)
}

// apiGroups returns the groups of the chart's releases. Every user of a cluster may ask for its groups.
func apiGroups(ctx context.Context, client rest.Interface, namespace string) (groups []string, err error) {
	var all metav1.APIGroupList
	if err := client.Get().AbsPath("/apis").Do(ctx).Into(&all); err != nil {
		return nil, err
	}
	for _, group := range all.Groups {
		home, isAllots := aggregated.NamespaceOf(group.Name)
		if isAllots && (namespace == "" || home == namespace) {
			groups = append(groups, group.Name)
		}
	}
	return groups, nil
}

func firstToAnswer(ctx context.Context, cluster *rest.Config, client rest.Interface, groups []string) (*Client, error) {
	transport, err := rest.TransportFor(cluster)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, group := range groups {
		base := client.Get().AbsPath(aggregated.Prefix(group)).URL()
		base.RawQuery = ""
		c, err := greet(ctx, base, transport)
		if err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Errorf("cannot ask allot through the API group %s: %w", group, err))
	}
	return nil, errors.Join(failures...)
}
