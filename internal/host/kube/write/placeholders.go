package write

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const (
	// So many gangs have their pods written at once, and so many pods of each gang.
	placeholderWorkers, placeholdersAtOnce = 2, 4
	trialsAtOnce                           = 16
	// placeholderDelay spares the pods for operators that make all of a gang's pods at once.
	placeholderDelay = 500 * time.Millisecond
	watchTimeout     = 5 * time.Second
)

// placeholders makes and deletes placeholder pods, which only autoscalers need.
type placeholders struct {
	config *Config
	queue  *client.Queue[string]
	ctx    context.Context
	// trials has a token for each dry run that is under way.
	trials chan struct{}

	mu     sync.Mutex
	wanted map[string]wantedPods // by job
}

type wantedPods struct {
	blueprints []*v1.Pod
	notBefore  time.Time
	// refused is set if the API server will not have the pods. The gang then goes without.
	refused   bool
	onRefusal func(error)
}

func newPlaceholders(config *Config) *placeholders {
	queue := client.NewQueue[string]()
	return &placeholders{
		config: config, queue: queue, trials: make(chan struct{}, trialsAtOnce), wanted: map[string]wantedPods{},
	}
}

func (w *placeholders) start(ctx context.Context, background *sync.WaitGroup) {
	w.ctx = ctx
	w.queue.Serve(ctx, background, placeholderWorkers, func(job string) error {
		err := w.sync(ctx, job)
		if err != nil && ctx.Err() == nil {
			w.config.Log.Warn("cannot create or delete a job's placeholder pods", "job", job, "error", err)
		}
		return err
	})
}

// SetPlaceholders implements [Writer].
func (w *placeholders) SetPlaceholders(job string, blueprints []*v1.Pod, refused func(error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted, had := w.wanted[job]
	if !had {
		wanted.notBefore = time.Now().Add(placeholderDelay)
	}
	wanted.blueprints, wanted.onRefusal = blueprints, refused
	w.wanted[job] = wanted
	if len(blueprints) == 0 {
		delete(w.wanted, job)
	}
	if had || len(blueprints) > 0 || len(w.config.Watch.PlaceholderPods(job)) > 0 {
		w.queue.Add(job)
	}
}

// comparePlaceholders returns the pods to make, by name, and the pods to delete. A pod of a former owner is among the
// latter, since it would be collected as garbage. Its deletion has the gang tended again.
func comparePlaceholders(blueprints, existing []*v1.Pod) (missing map[string]*v1.Pod, surplus []*v1.Pod) {
	missing = map[string]*v1.Pod{}
	for _, blueprint := range blueprints {
		missing[blueprint.Name] = blueprint
	}
	for _, pod := range existing {
		blueprint, owner := missing[pod.Name], translate.OwnerOf(pod)
		if blueprint == nil || owner == nil || owner.UID != translate.OwnerOf(blueprint).UID {
			surplus = append(surplus, pod)
		}
		delete(missing, pod.Name)
	}
	return missing, surplus
}

func (w *placeholders) sync(ctx context.Context, job string) error {
	w.mu.Lock()
	wanted := w.wanted[job]
	w.mu.Unlock()
	if wanted.refused {
		wanted.blueprints = nil
	}
	missing, surplus := comparePlaceholders(wanted.blueprints, w.config.Watch.PlaceholderPods(job))
	var deletions errgroup.Group
	deletions.SetLimit(placeholdersAtOnce)
	for _, pod := range surplus {
		if w.config.Schedulers.Owns(pod) {
			deletions.Go(func() error { return w.delete(ctx, pod) })
		}
	}
	if err := deletions.Wait(); err != nil || len(missing) == 0 {
		return err
	}
	if left := time.Until(wanted.notBefore); left > 0 {
		w.queue.AddAfter(job, left)
		return nil
	}
	err := w.createAll(ctx, missing)
	if err != nil && !client.MayPass(err) && client.StatusCode(err) != http.StatusConflict {
		w.giveUp(job, err)
		return nil
	}
	return err
}

// createAll also sees that a ResourceQuota admits one more pod of each role. Otherwise the placeholders would keep out
// the very pods that are to replace them.
func (w *placeholders) createAll(ctx context.Context, blueprints map[string]*v1.Pod) error {
	creations, untilFailure := errgroup.WithContext(ctx)
	creations.SetLimit(placeholdersAtOnce)
	byRole := map[string]v1.Pod{}
	for _, blueprint := range blueprints {
		byRole[blueprint.Labels[keys.PlaceholderLabel]] = *blueprint
		creations.Go(func() error {
			_, err := w.create(untilFailure, blueprint, metav1.CreateOptions{})
			return err
		})
	}
	if err := creations.Wait(); err != nil {
		return err
	}
	w.awaitWatch(ctx, blueprints)
	for _, oneMore := range byRole {
		oneMore.Name += "-more"
		if _, err := w.create(ctx, &oneMore, dryRun); err != nil {
			return err
		}
	}
	return nil
}

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// TryPlaceholder implements [Writer].
func (w *placeholders) TryPlaceholder(blueprint *v1.Pod, done func(admitted *v1.Pod)) {
	go func() {
		w.trials <- struct{}{}
		defer func() { <-w.trials }()
		trial := *blueprint
		trial.Name += "trial"
		admitted, _ := w.create(w.ctx, &trial, dryRun) // the real pods' refusal is reported
		w.config.Post(func() { done(admitted) })
	}()
}

// create returns nil if it has made no pod.
func (w *placeholders) create(
	ctx context.Context, blueprint *v1.Pod, options metav1.CreateOptions,
) (made *v1.Pod, err error) {
	// The client sets the type on what it sends, and the blueprint is shared.
	pod := blueprint.DeepCopy()
	pod.Spec.Containers[0].Image = cmp.Or(w.config.PlaceholderImage, gangspec.DefaultPlaceholderImage)
	err = client.WithTimeout(ctx, func(ctx context.Context) (err error) {
		made, err = w.config.Clients.Typed.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
		return err
	})
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return made, nil
}

// awaitWatch keeps the next pass from making the same pods again. A ResourceQuota would count them twice, and refuse.
func (w *placeholders) awaitWatch(ctx context.Context, blueprints map[string]*v1.Pod) {
	allAreSeen := func(context.Context) (bool, error) {
		for _, blueprint := range blueprints {
			if w.config.Watch.Pod(translate.Key(blueprint)) == nil {
				return false, nil
			}
		}
		return true, nil
	}
	// The wait times out only for a pod that has gone at once, and that pod is made again.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, watchTimeout, true, allAreSeen)
}

func (w *placeholders) giveUp(job string, refusal error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted, still := w.wanted[job]
	if !still {
		return
	}
	wanted.refused = true
	w.wanted[job] = wanted
	w.queue.Add(job)
	w.config.Log.Warn("a job goes without placeholder pods", "job", job, "error", refusal)
	w.config.Post(func() { wanted.onRefusal(refusal) })
}

func (w *placeholders) delete(ctx context.Context, pod *v1.Pod) error {
	if err := w.config.deletePod(ctx, pod, nil); !client.IsGone(err) {
		return err
	}
	return nil
}
