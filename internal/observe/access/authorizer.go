package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/observe/aggregated"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

const (
	accessReviewsPerSecond = 500
	maxReviewsInFlight     = 8 // for one caller
	maxCachedDecisions     = 50_000
	// A tenant is denied nearly every namespace. In a large cluster a denial is kept for denialTTLPerNamespace times
	// their number, so that an open dashboard costs the API server no more than 50 reviews a second.
	denialTTLPerNamespace = 20 * time.Millisecond
	// callerLocks is how many callers can have their namespaces reviewed at one time.
	callerLocks = 64
)

// Authorizer puts SubjectAccessReviews to the API server, so it follows RBAC and every other authorizer of the cluster.
type Authorizer struct {
	reviews   authorizationclient.SubjectAccessReviewInterface
	group     string
	decisions *cache.LRUExpireCache // whether each question was allowed
	// locks has the requests of one caller take turns, so that the later requests find the decisions in the cache.
	locks [callerLocks]chan struct{}
	seed  maphash.Seed
}

// right is what a review asks about. It has either a resource or the path of a URL.
type right struct {
	resource authorizationv1.ResourceAttributes
	path     string
}

// question is the key of a decision. It has the digest of its caller, who may be in hundreds of groups.
type question struct {
	caller [sha256.Size]byte
	right  right
}

// NewAuthorizer takes the group of the aggregated API, which is empty if there is none.
func NewAuthorizer(cluster *rest.Config, group string) (*Authorizer, error) {
	client, err := newClient(cluster, accessReviewsPerSecond)
	if err != nil {
		return nil, err
	}
	a := &Authorizer{
		reviews:   client.AuthorizationV1().SubjectAccessReviews(),
		group:     group,
		decisions: cache.NewLRUExpireCache(maxCachedDecisions),
		seed:      maphash.MakeSeed(),
	}
	for i := range a.locks {
		a.locks[i] = make(chan struct{}, 1)
	}
	return a, nil
}

func listPodsIn(namespace string) right {
	return right{resource: authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: namespace}}
}

// rightsToEverything returns the rights of which any one lets a caller see all names.
func (a *Authorizer) rightsToEverything() []right {
	rights := []right{listPodsIn(metav1.NamespaceAll)}
	if a.group != "" {
		rights = append(rights, right{resource: authorizationv1.ResourceAttributes{
			Verb: "get", Group: a.group, Resource: aggregated.Resource, Subresource: aggregated.AllNamespaces,
		}})
	}
	return rights
}

// CheckMetrics refuses a caller who may neither get the URL /metrics nor see everything.
func (a *Authorizer) CheckMetrics(ctx context.Context, caller Caller) error {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	allowed, err := a.about(caller).hasAny(ctx, append([]right{{path: "/metrics"}}, a.rightsToEverything()...))
	if err == nil && !allowed {
		err = fmt.Errorf("%w get the non-resource URL /metrics, as user %.200q", view.ErrForbidden, caller.Name)
	}
	return err
}

// Scope returns the namespaces whose pods a caller may list, and refuses a caller who has none.
//
// Kubernetes cannot list a user's namespaces, so each is a review. Each of candidates returns more namespaces to try,
// and is called only if the earlier candidates have given none.
func (a *Authorizer) Scope(ctx context.Context, caller Caller, candidates ...func() []string) (view.Scope, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	subject := a.about(caller)
	seesEverything, err := subject.hasAny(ctx, a.rightsToEverything())
	if err != nil {
		return view.Scope{}, err
	}
	if seesEverything {
		return view.Everything, nil
	}
	lock := a.locks[maphash.String(a.seed, caller.Name)%callerLocks]
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return view.Scope{}, fmt.Errorf("your rights are still being reviewed: %w", ctx.Err())
	}
	for _, more := range candidates {
		namespaces, err := subject.listable(ctx, more())
		if err != nil {
			return view.Scope{}, err
		}
		if len(namespaces) > 0 {
			return view.Only(namespaces...), nil
		}
	}
	return view.Scope{}, fmt.Errorf("%w list the pods of any namespace, as user %.200q", view.ErrForbidden, caller.Name)
}

// subject asks about one caller.
type subject struct {
	*Authorizer
	caller Caller
	digest [sha256.Size]byte
}

func (a *Authorizer) about(caller Caller) subject {
	return subject{a, caller, sha256.Sum256(fmt.Appendf(nil, "%q", caller))}
}

func (s subject) hasAny(ctx context.Context, rights []right) (bool, error) {
	for _, r := range rights {
		allowed, err := s.has(ctx, r, cacheTTL)
		if err != nil || allowed {
			return allowed, err
		}
	}
	return false, nil
}

// listable returns the namespaces, out of some, whose pods the caller may list.
func (s subject) listable(ctx context.Context, namespaces []string) ([]string, error) {
	denialTTL := max(cacheTTL, time.Duration(len(namespaces))*denialTTLPerNamespace)
	found := make([]string, len(namespaces))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(maxReviewsInFlight)
	for i, namespace := range namespaces {
		reviews.Go(func() error {
			allowed, err := s.has(ctx, listPodsIn(namespace), denialTTL)
			if allowed {
				found[i] = namespace
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(namespace string) bool { return namespace == "" }), nil
}

func (s subject) has(ctx context.Context, r right, denialTTL time.Duration) (bool, error) {
	key := question{s.digest, r}
	if allowed, known := s.decisions.Get(key); known {
		return allowed.(bool), nil
	}
	review, err := s.reviews.Create(ctx, s.reviewOf(r), metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("cannot ask the API server about your rights: %w", err)
	}
	ttl := denialTTL
	if review.Status.Allowed {
		ttl = cacheTTL
	}
	s.decisions.Add(key, review.Status.Allowed, ttl)
	return review.Status.Allowed, nil
}

func (s subject) reviewOf(r right) *authorizationv1.SubjectAccessReview {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: s.caller.Name, UID: s.caller.UID, Groups: s.caller.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range s.caller.Extra {
		spec.Extra[key] = values
	}
	if r.path != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: "get", Path: r.path}
	} else {
		spec.ResourceAttributes = &r.resource
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
}
