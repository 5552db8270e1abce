package kube

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	standInIndex = "standIn"
	// So many gangs have their pods written at once, and so many pods of each.
	standInWriters, standInsAtOnce = 2, 4
	watchPatience                  = 5 * time.Second
)

// standInPods makes and deletes the pods of stand-ins in the background. No decision waits for it or depends on it.
type standInPods struct {
	client kubernetes.Interface
	watch  *watch
	events *recorder
	log    *slog.Logger
	owns   func(*v1.Pod) bool
	image  string // empty for the default
	line   workqueue.TypedRateLimitingInterface[string]

	mu     sync.Mutex
	wanted map[string]wantedPods // by gang
}

type wantedPods struct {
	blueprints []*v1.Pod
	// notBefore spares them for operators that make all their pods at once.
	notBefore time.Time
	// refused is set if the API server will not have them. The gang then goes without.
	refused bool
}

// standInGang returns the key of a stand-in's gang. It is never that of another namespace's.
func standInGang(pod *v1.Pod) string {
	key := pod.Annotations[keys.PlaceholderForAnnotation]
	if strings.HasPrefix(key, pod.Namespace+"@") {
		return key
	}
	return pod.Namespace + "/" + strings.TrimPrefix(key, pod.Namespace+"/")
}

func standInIndexer(object any) ([]string, error) {
	if pod := object.(*v1.Pod); gangspec.IsPlaceholder(pod) {
		return []string{standInGang(pod)}, nil
	}
	return nil, nil
}

func (p *standInPods) start(ctx context.Context, background *sync.WaitGroup) {
	serveLine(ctx, background, p.line, standInWriters, func(key string) error {
		err := p.sync(ctx, key)
		if err != nil && ctx.Err() == nil {
			p.log.Warn("cannot write a gang's stand-in pods", "job", key, "error", err)
		}
		return err
	})
}

// want sets the pods that a gang is to have.
func (p *standInPods) want(key string, blueprints []*v1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted, had := p.wanted[key]
	if wanted.blueprints = blueprints; !had {
		wanted.notBefore = time.Now().Add(gatheringPatience)
	}
	if p.wanted[key] = wanted; len(blueprints) == 0 {
		delete(p.wanted, key)
	}
	if had || len(blueprints) > 0 || len(indexed[*v1.Pod](p.watch.pods, standInIndex, key)) > 0 {
		p.line.Add(key)
	}
}

func (p *standInPods) sync(ctx context.Context, key string) error {
	p.mu.Lock()
	wanted := p.wanted[key]
	p.mu.Unlock()
	missing := map[string]*v1.Pod{}
	for _, blueprint := range wanted.blueprints {
		if !wanted.refused {
			missing[blueprint.Name] = blueprint
		}
	}
	var writes errgroup.Group
	writes.SetLimit(standInsAtOnce)
	for _, pod := range indexed[*v1.Pod](p.watch.pods, standInIndex, key) {
		// One of a former owner would be collected as garbage. Its deletion has the gang tended again.
		blueprint := missing[pod.Name]
		if delete(missing, pod.Name); p.owns(pod) && (blueprint == nil || ownerOf(pod) == nil || ownerOf(pod).UID != ownerOf(blueprint).UID) {
			writes.Go(func() error { return p.delete(ctx, pod) })
		}
	}
	if err := writes.Wait(); err != nil || len(missing) == 0 {
		return err
	} else if left := time.Until(wanted.notBefore); left > 0 {
		p.line.AddAfter(key, left)
		return nil
	}
	err := p.createAll(ctx, missing)
	if code := statusCode(err); code/100 == 4 && code != http.StatusTooManyRequests && code != http.StatusConflict {
		p.giveUp(key, wanted.blueprints[0], err)
		return nil
	}
	return err
}

// createAll also sees that a ResourceQuota has room for one more of each role. Otherwise the stand-ins would keep out the
// very pods that are to relieve them.
func (p *standInPods) createAll(ctx context.Context, blueprints map[string]*v1.Pod) error {
	create := func(ctx context.Context, blueprint *v1.Pod, options metav1.CreateOptions) error {
		return withTimeout(ctx, func(ctx context.Context) error {
			// The client sets the type on what it sends, and the blueprint is shared.
			pod := blueprint.DeepCopy()
			pod.Spec.Containers[0].Image = cmp.Or(p.image, gangspec.DefaultPlaceholderImage)
			_, err := p.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
			if !apierrors.IsAlreadyExists(err) {
				return err
			}
			return nil
		})
	}
	writes, untilFailure := errgroup.WithContext(ctx)
	writes.SetLimit(standInsAtOnce)
	byRole := map[string]v1.Pod{}
	for _, blueprint := range blueprints {
		byRole[blueprint.Labels[keys.PlaceholderLabel]] = *blueprint
		writes.Go(func() error { return create(untilFailure, blueprint, metav1.CreateOptions{}) })
	}
	err := writes.Wait()
	if err == nil {
		p.awaitWatch(ctx, blueprints)
	}
	for _, oneMore := range byRole {
		if oneMore.Name += "-more"; err == nil {
			err = create(ctx, &oneMore, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		}
	}
	return err
}

// awaitWatch keeps the next pass from making the same pods again. A ResourceQuota would count them twice, and refuse.
func (p *standInPods) awaitWatch(ctx context.Context, blueprints map[string]*v1.Pod) {
	// It times out only for a pod that has gone at once, and that is made again.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, watchPatience, true, func(context.Context) (bool, error) {
		for _, blueprint := range blueprints {
			if p.watch.pod(blueprint.Namespace+"/"+blueprint.Name) == nil {
				return false, nil
			}
		}
		return true, nil
	})
}

func (p *standInPods) giveUp(key string, blueprint *v1.Pod, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted, still := p.wanted[key]
	if !still {
		return
	}
	wanted.refused = true
	p.wanted[key] = wanted
	p.line.Add(key)
	p.log.Warn("a gang goes without stand-in pods", "job", key, "error", refusal)
	owner := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: blueprint.Namespace, Name: ownerOf(blueprint).Name, UID: ownerOf(blueprint).UID}}
	post(p.events.routine, newEvent(owner, v1.EventTypeWarning, keys.EventPlaceholdersRefused,
		"Its gang is scheduled, but autoscalers do not see the members that are to come, since their stand-in pods were refused: "+refusal.Error()))
}

func (p *standInPods) delete(ctx context.Context, pod *v1.Pod) error {
	err := withTimeout(ctx, func(ctx context.Context) error {
		return p.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	})
	if isGone(err) {
		return nil
	}
	return err
}
