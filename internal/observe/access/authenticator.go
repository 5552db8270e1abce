// Package access asks Kubernetes who a caller is, and what the caller may see.
package access

import (
	"context"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	// frontProxyConfigMap is in kube-system, and says how the API server vouches for its callers.
	frontProxyConfigMap = "extension-apiserver-authentication"
	// cacheTTL is how long a token or a right still counts after it has been revoked.
	cacheTTL = 10 * time.Second
	// reviewTimeout bounds all that is asked of the API server about one request's token, or about its rights.
	reviewTimeout = 10 * time.Second
	// Anybody can send a token, so the reviews of tokens have a low rate.
	tokenReviewsPerSecond = 50
)

// Caller is an authenticated user.
type Caller struct {
	Name   string              `json:"name"`
	UID    string              `json:"uid,omitempty"`
	Groups []string            `json:"groups,omitempty"`
	Extra  map[string][]string `json:"extra,omitempty"`
}

// Authenticator accepts the users for whom the API server vouches, and the bearer tokens that the cluster accepts.
type Authenticator struct {
	requests  authenticator.Request
	authority *dynamiccertificates.ConfigMapCAController
	headers   *headerrequest.RequestHeaderAuthRequestController
}

// NewAuthenticator returns an Authenticator that knows the API server only while [Authenticator.Run] runs.
func NewAuthenticator(cluster *rest.Config) (*Authenticator, error) {
	client, err := newClient(cluster, tokenReviewsPerSecond)
	if err != nil {
		return nil, err
	}
	authority, err := dynamiccertificates.NewDynamicCAFromConfigMapController(
		"front-proxy", metav1.NamespaceSystem, frontProxyConfigMap, "requestheader-client-ca-file", client)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(frontProxyConfigMap, metav1.NamespaceSystem, client,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	requests, _, err := authenticatorfactory.DelegatingAuthenticatorConfig{
		TokenAccessReviewClient:  client.AuthenticationV1(),
		TokenAccessReviewTimeout: reviewTimeout,
		WebhookRetryBackoff:      &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 3},
		CacheTTL:                 cacheTTL,
		RequestHeaderConfig: &authenticatorfactory.RequestHeaderConfig{
			CAContentProvider:   authority,
			AllowedClientNames:  headerrequest.StringSliceProviderFunc(headers.AllowedClientNames),
			UsernameHeaders:     headerrequest.StringSliceProviderFunc(headers.UsernameHeaders),
			UIDHeaders:          headerrequest.StringSliceProviderFunc(headers.UIDHeaders),
			GroupHeaders:        headerrequest.StringSliceProviderFunc(headers.GroupHeaders),
			ExtraHeaderPrefixes: headerrequest.StringSliceProviderFunc(headers.ExtraHeaderPrefixes),
		},
	}.New()
	return &Authenticator{requests, authority, headers}, err
}

// newClient bounds the rate of calls, so that no caller of allot's can load the API server through it.
func newClient(cluster *rest.Config, perSecond int) (*kubernetes.Clientset, error) {
	config := rest.CopyConfig(cluster)
	config.QPS, config.Burst = float32(perSecond), 2*perSecond
	return kubernetes.NewForConfig(config)
}

// Run follows the API server's authority and headers until ctx ends.
func (a *Authenticator) Run(ctx context.Context) {
	var controllers sync.WaitGroup
	controllers.Go(func() { a.authority.Run(ctx, 1) })
	controllers.Go(func() { a.headers.Run(ctx, 1) })
	controllers.Wait()
}

// Authenticate returns who has sent a request, and reports whether that is known.
func (a *Authenticator) Authenticate(r *http.Request) (Caller, bool) {
	response, known, err := a.requests.AuthenticateRequest(r)
	if err != nil || !known {
		return Caller{}, false
	}
	u := response.User
	return Caller{u.GetName(), u.GetUID(), u.GetGroups(), u.GetExtra()}, true
}
