package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const (
	configMapTimeout = 10 * time.Second
	// These entries of the contents have the settings file, and why the ConfigMaps cannot be read. No key of a
	// ConfigMap can have a slash, so none collides with them.
	settingsOnDisk = "/settings"
	unreadable     = "/unreadable"
)

// OpenConfigMaps reads the policy in some ConfigMaps, each named as NAMESPACE/NAME, and logs its warnings. The keys of
// a later ConfigMap override earlier keys, and at least one ConfigMap must exist. The path in from is not used. A bad
// or missing policy is left for [New] to deal with.
func OpenConfigMaps(
	ctx context.Context, cluster *rest.Config, names []string, from policyfile.Source, log *slog.Logger,
) (*Policy, error) {
	for _, name := range names {
		if namespace, object, _ := strings.Cut(name, "/"); namespace == "" || object == "" {
			return nil, fmt.Errorf("a ConfigMap is named as NAMESPACE/NAME, not %q", name)
		}
	}
	config := rest.CopyConfig(cluster)
	config.QPS = -1 // the polls set their own pace, and a check of a new policy must not wait behind them
	client, err := corev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return open(ctx, &configMaps{client: client, names: names, from: from}, log)
}

type configMaps struct {
	client corev1.ConfigMapsGetter
	names  []string
	from   policyfile.Source
	last   layers // of the last reading
}

// layer is one of a policy's ConfigMaps.
type layer struct {
	name string
	// The ConfigMap is nil if the API server has refused it, because it does not exist or allot may not read it.
	*v1.ConfigMap
	refusal error
}

func (l layer) place() diag.Place { return diag.Place{File: "configmap/" + l.name} }

// layers has each ConfigMap after the ConfigMaps that it overrides.
type layers []layer

// fetch is safe for concurrent use.
func (c *configMaps) fetch(ctx context.Context) (all layers, err error) {
	ctx, cancel := context.WithTimeout(ctx, configMapTimeout)
	defer cancel()
	for _, name := range c.names {
		namespace, object, _ := strings.Cut(name, "/")
		m, err := c.client.ConfigMaps(namespace).Get(ctx, object, metav1.GetOptions{})
		switch {
		case err == nil:
			all = append(all, layer{name: name, ConfigMap: m})
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
			all = append(all, layer{name: name, refusal: err})
		default:
			return nil, fmt.Errorf("configmap/%s: %w", name, err)
		}
	}
	return all, nil
}

func (c *configMaps) look(ctx context.Context) (contents, error) {
	all, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	return c.contentsOf(all), nil
}

func (c *configMaps) contentsOf(all layers) contents {
	if l := all.obstacle(); l != nil {
		return contents{unreadable: []byte(l.refusal.Error())}
	}
	now := contents(all.merged())
	if c.from.Settings != "" {
		now[settingsOnDisk], _ = load(c.from.Settings) // read reports why
	}
	return now
}

func (c *configMaps) read(ctx context.Context, report *diag.Report) (*policy.Policy, contents, error) {
	all, err := c.fetch(ctx)
	if err != nil {
		return nil, nil, err
	}
	c.last = all
	from := c.contentsOf(all)
	return all.read(c.from, report), from, nil
}

// subject returns the ConfigMap that has the first error, or else the last that exists.
func (c *configMaps) subject(problem error) *v1.ObjectReference {
	l := c.last.top()
	if first, found := errors.AsType[diag.Problem](problem); found {
		if i := slices.IndexFunc(c.last, func(l layer) bool { return l.has(first) }); i >= 0 {
			l = c.last[i]
		}
	}
	namespace, name, _ := strings.Cut(l.name, "/")
	reference := configMapReference(namespace, name)
	if l.ConfigMap != nil {
		reference.UID = l.UID
	}
	return reference
}

func configMapReference(namespace, name string) *v1.ObjectReference {
	return &v1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// has reports whether a problem is in this ConfigMap.
func (l layer) has(p diag.Problem) bool {
	return strings.HasPrefix(p.At.File+"/", l.place().File+"/")
}

// top returns the last ConfigMap that exists, or else the last.
func (all layers) top() layer {
	for _, l := range slices.Backward(all) {
		if l.ConfigMap != nil {
			return l
		}
	}
	return all[len(all)-1]
}

// obstacle returns a ConfigMap without which there is no policy: one that allot may not read, or the last if none
// exists.
func (all layers) obstacle() *layer {
	if i := slices.IndexFunc(all, func(l layer) bool { return apierrors.IsForbidden(l.refusal) }); i >= 0 {
		return &all[i]
	}
	if top := all.top(); top.ConfigMap == nil {
		return &top
	}
	return nil
}

func (all layers) merged() policyfile.ConfigMap {
	merged := policyfile.ConfigMap{}
	for _, l := range all {
		if l.ConfigMap != nil {
			merged.Override(l.Data, l.BinaryData)
		}
	}
	return merged
}

// read reports each problem in the ConfigMap that its key comes from.
func (all layers) read(from policyfile.Source, report *diag.Report) *policy.Policy {
	if l := all.obstacle(); l != nil {
		report.Errorf(l.place(), "%v", l.refusal)
		return nil
	}
	top := all.top().place().File
	owners := map[string]string{}
	for _, l := range all {
		if l.ConfigMap == nil {
			report.Warnf(l.place(), "there is no such ConfigMap, and the others are read without it")
			continue
		}
		for key := range (layers{l}).merged() {
			owners[strings.TrimSuffix(key, ".gz")] = l.place().File
		}
	}
	for key, owner := range owners {
		if owner != top {
			report.Embed(filepath.Join(top, key), diag.Place{File: filepath.Join(owner, key)}, true)
		}
	}
	return policyfile.ReadConfigMap(top, all.merged(), from, report)
}
