package client

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Kubeconfig names a cluster. Without a path it looks where kubectl does, and then for a pod's service account.
type Kubeconfig struct{ Path, Context string }

func (k Kubeconfig) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	overrides := &clientcmd.ConfigOverrides{CurrentContext: k.Context}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// Load reads the kubeconfig.
func (k Kubeconfig) Load() (*rest.Config, error) {
	config, err := k.loader().ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && k.Path == "":
		return nil, errors.New("there is no cluster: give --kubeconfig, set KUBECONFIG, or run allot in a pod")
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("%s: the kubeconfig has no current context with a cluster", k.Path)
	case err != nil:
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	return config, nil
}

// Namespace returns the namespace of the context, or else the default namespace.
func (k Kubeconfig) Namespace() string {
	namespace, _, _ := k.loader().Namespace() // a command that needs the file says what is wrong with it
	return cmp.Or(namespace, metav1.NamespaceDefault)
}
