package serve

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile"
)

const (
	configMapTimeout = 10 * time.Second
	// settingsOnDisk stands for the settings file among the keys, none of which can have a slash.
	settingsOnDisk = "/settings"
)

// OpenConfigMaps reads the policy in some ConfigMaps, each named as NAMESPACE/NAME, and logs its warnings. The keys of a
// later one override an earlier one's, and at least one must exist. Of from it uses all but the path.
func OpenConfigMaps(ctx context.Context, cluster *rest.Config, names []string, from policyfile.Source, log *slog.Logger) (*Policy, error) {
	for _, name := range names {
		if namespace, object, _ := strings.Cut(name, "/"); namespace == "" || object == "" {
			return nil, fmt.Errorf("a ConfigMap is named as NAMESPACE/NAME, not %q", name)
		}
	}
	client, err := corev1.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	return open(ctx, &configMaps{client: client, names: names, from: from}, log)
}

type configMaps struct {
	client corev1.ConfigMapsGetter
	names  []string
	from   policyfile.Source
	absent []string // at the last look
}

func (c *configMaps) look(ctx context.Context) (contents, error) {
	ctx, cancel := context.WithTimeout(ctx, configMapTimeout)
	defer cancel()
	all := contents{}
	c.absent = nil
	var missing error
	for _, name := range c.names {
		namespace, name, _ := strings.Cut(name, "/")
		m, err := c.client.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			missing, c.absent = err, append(c.absent, namespace+"/"+name)
			continue
		} else if err != nil {
			return nil, err
		}
		policyfile.ConfigMap(all).Override(m.Data, m.BinaryData)
	}
	if len(c.absent) == len(c.names) {
		return nil, missing
	}
	if c.from.Settings != "" {
		all[settingsOnDisk], _ = load(c.from.Settings) // read reports why
	}
	return all, nil
}

func (c *configMaps) read(ctx context.Context, report *diag.Report) (*policy.Policy, contents) {
	name := "configmap/" + c.names[len(c.names)-1]
	all, err := c.look(ctx)
	if err != nil {
		report.Errorf(diag.Place{File: name}, "%v", err)
		return nil, nil
	}
	for _, absent := range c.absent {
		report.Warnf(diag.Place{File: "configmap/" + absent}, "there is no such ConfigMap, and the others are read without it")
	}
	return policyfile.ReadConfigMap(name, policyfile.ConfigMap(all), c.from, report), all
}
