package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Loopback is the only address that a cluster listens on.
const Loopback = "127.0.0.1"

func address(port int) string { return fmt.Sprint(Loopback, ":", port) }

// Access is the keys of one cluster, made afresh each time, and the API server's flags that go with them.
type Access struct {
	directory   string
	certificate []byte
	token       string
}

func newAccess(directory string) (*Access, error) {
	certificate, key, certificateErr := cert.GenerateSelfSignedCertKey(Loopback, nil, nil)
	signingKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	a := &Access{directory, certificate, rand.Text()}
	return a, errors.Join(
		certificateErr,
		keyErr,
		WriteClientKeys(a.Path("proxy"), "front-proxy"),
		os.WriteFile(a.Path("server.crt"), certificate, 0o600),
		os.WriteFile(a.Path("server.key"), key, 0o600),
		os.WriteFile(a.Path("signing.key"), signingKey, 0o600),
		os.WriteFile(a.Path("tokens.csv"), []byte(a.token+",admin,admin,system:masters\n"), 0o600),
	)
}

// WriteClientKeys writes PATH.key, and as PATH.crt a client's certificate that is its own authority.
func WriteClientKeys(path, name string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name}, key)
	if err != nil {
		return err
	}
	certificateText, certificateErr := cert.EncodeCertificates(certificate)
	keyText, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return errors.Join(
		certificateErr,
		keyErr,
		os.WriteFile(path+".crt", certificateText, 0o600),
		os.WriteFile(path+".key", keyText, 0o600),
	)
}

// Path returns the path of a file in the cluster's private directory.
func (a *Access) Path(name string) string { return filepath.Join(a.directory, name) }

// APIServerFlags returns the flags of an API server that uses these keys.
func (a *Access) APIServerFlags(etcd string, port int) []string {
	return []string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + Loopback,
		"--advertise-address=" + Loopback,
		fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + a.Path("server.crt"),
		"--tls-private-key-file=" + a.Path("server.key"),
		"--token-auth-file=" + a.Path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://" + address(port),
		"--service-account-key-file=" + a.Path("signing.key"),
		"--service-account-signing-key-file=" + a.Path("signing.key"),
		// With these it vouches for its callers to an aggregated API, as a real cluster's does.
		"--proxy-client-cert-file=" + a.Path("proxy.crt"),
		"--proxy-client-key-file=" + a.Path("proxy.key"),
		"--requestheader-client-ca-file=" + a.Path("proxy.crt"),
		"--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--endpoint-reconciler-type=none",
		"--allow-privileged",
		// Without this, a client that keeps a watch open holds up the stop for a minute.
		"--shutdown-watch-termination-grace-period=1s",
		// Nothing here makes service accounts, or lifts the taint of a node that is not ready.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}
}

func (a *Access) clientConfig(port int) *rest.Config {
	config := &rest.Config{Host: "https://" + address(port), BearerToken: a.token}
	config.CAData = a.certificate
	return tuned(config)
}

// tuned makes a client quick and quiet.
func tuned(config *rest.Config) *rest.Config {
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	config.QPS = -1
	return config
}

// ReadKubeconfig reads what [WriteKubeconfig] has written, for a client with no rate limit.
func ReadKubeconfig(path string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, err
	}
	return tuned(config), nil
}

// WriteKubeconfig writes a server's address and a token. It refuses to replace a file, which could be a real cluster's.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "allot-sandbox"
	server := &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write the kubeconfig: %w", err)
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
