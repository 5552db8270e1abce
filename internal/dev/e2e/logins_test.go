package e2e

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

// login is one user's way into the shared cluster.
type login struct {
	t          *testing.T
	kubeconfig string
	config     *rest.Config
}

// newLogin writes a kubeconfig whose context names no namespace.
func (r *release) newLogin(t *testing.T, user clientcmdapi.AuthInfo) login {
	path := r.writeKubeconfig(shared.Config)
	file, err := clientcmd.LoadFromFile(path)
	must(t, err)
	file.AuthInfos[file.CurrentContext] = &user
	must(t, clientcmd.WriteToFile(*file, path))
	config, err := client.Kubeconfig{Path: path}.Load()
	must(t, err)
	return login{t, path, config}
}

func impersonating(user string, groups ...string) clientcmdapi.AuthInfo {
	return clientcmdapi.AuthInfo{Token: shared.Config.BearerToken, Impersonate: user, ImpersonateGroups: groups}
}

// byExecPlugin hands out a token as the login commands of the clouds do.
func byExecPlugin(t *testing.T, token string) clientcmdapi.AuthInfo {
	const version = "client.authentication.k8s.io/v1"
	path := filepath.Join(t.TempDir(), "credential")
	credential := fmt.Appendf(nil, `{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`,
		version, token)
	must(t, os.WriteFile(path, credential, 0o600))
	return clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: version, Command: "cat", Args: []string{path},
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}
}

// allot returns a function that runs a command, and returns what that prints whether or not it fails.
func (l login) allot(args ...string) func() string {
	return func() string {
		printed, _ := tryAllot(l.t, append(args, "--kubeconfig", l.kubeconfig)...)
		return printed
	}
}

// call returns the status and the body of an answer, as one text.
func call(t *testing.T, config *rest.Config, method, path string, header http.Header) string {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, nil)
	must(t, err)
	maps.Copy(request.Header, header)
	request.Host = header.Get("Host")
	response, err := client.Do(request)
	must(t, err)
	text, err := io.ReadAll(response.Body)
	must(t, errors.Join(err, response.Body.Close()))
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

// calling is call, for a test to wait on.
func calling(t *testing.T, config *rest.Config, method, path string, header http.Header) func() string {
	return func() string { return call(t, config, method, path, header) }
}

func wantAnswer(t *testing.T, config *rest.Config, path string, code int) {
	t.Helper()
	if got := call(t, config, http.MethodGet, path, nil); !strings.HasPrefix(got, fmt.Sprint(code)) {
		t.Errorf("%s%s gives %.300s, not %d", config.Host, path, got, code)
	}
}

// newToken makes a service account in the fixture's namespace.
func (f *fixture) newToken(name string) (rbacv1.Subject, string) {
	account := &v1.ServiceAccount{ObjectMeta: named(name)}
	create(f.t, core().ServiceAccounts(f.namespace), account)
	config, err := logIn(f.t.Context(), f.namespace, name)
	must(f.t, err)
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: f.namespace, Name: name}, config.BearerToken
}

// bindBuiltIn gives a subject one of Kubernetes's own roles in the fixture's namespace.
func (f *fixture) bindBuiltIn(role string, subject rbacv1.Subject) {
	create(f.t, shared.Client.RbacV1().RoleBindings(f.namespace), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-"},
		Subjects:   []rbacv1.Subject{subject},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
	})
}

// allowScraping gives a subject the right that every Prometheus has.
func allowScraping(t *testing.T, subject rbacv1.Subject) {
	rbac := shared.Client.RbacV1()
	meta := named(subject.Namespace)
	rule := rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}
	role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}
	create(t, rbac.ClusterRoles(), role)
	create(t, rbac.ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{subject},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
	})
}

// directly returns the way to a replica's TLS port, for a caller with a token or with none.
func (r *release) directly(replica *process, token string) *rest.Config {
	return &rest.Config{
		Host:        "https://" + replica.await(r.t, `https=(\S+)`),
		BearerToken: token,
		TLSClientConfig: rest.TLSClientConfig{
			CAFile: filepath.Join(r.mounted, "ca.crt"), ServerName: releaseName + "." + r.home.namespace + ".svc",
		},
	}
}
