package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const loopback = "127.0.0.1"

// access is the keys of one sandbox, made afresh each time, and the API server's flags that go with them.
type access struct {
	directory   string
	certificate []byte
	token       string
}

func newAccess(directory string) (*access, error) {
	certificate, key, certificateErr := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	signingKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	a := &access{directory, certificate, rand.Text()}
	return a, errors.Join(
		certificateErr,
		keyErr,
		writeClientKeys(a.path("proxy"), "front-proxy"),
		os.WriteFile(a.path("server.crt"), certificate, 0o600),
		os.WriteFile(a.path("server.key"), key, 0o600),
		os.WriteFile(a.path("signing.key"), signingKey, 0o600),
		os.WriteFile(a.path("tokens.csv"), []byte(a.token+",admin,admin,system:masters\n"), 0o600),
	)
}

// writeClientKeys writes PATH.key, and as PATH.crt a client's certificate that is its own authority.
func writeClientKeys(path, name string) error {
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

func (a *access) path(name string) string { return filepath.Join(a.directory, name) }

func (a *access) apiServerFlags(etcd string, address net.Addr) []string {
	return []string{
		"--etcd-servers=" + etcd,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		fmt.Sprint("--secure-port=", address.(*net.TCPAddr).Port),
		"--tls-cert-file=" + a.path("server.crt"),
		"--tls-private-key-file=" + a.path("server.key"),
		"--token-auth-file=" + a.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://" + address.String(),
		"--service-account-key-file=" + a.path("signing.key"),
		"--service-account-signing-key-file=" + a.path("signing.key"),
		// With these it vouches for its callers to an aggregated API, as a real cluster's does.
		"--proxy-client-cert-file=" + a.path("proxy.crt"),
		"--proxy-client-key-file=" + a.path("proxy.key"),
		"--requestheader-client-ca-file=" + a.path("proxy.crt"),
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

func (a *access) clientConfig(address net.Addr) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address.String(),
		BearerToken:     a.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.certificate},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		WarningHandler:  rest.NoWarnings{},
		QPS:             -1,
	}
}

// WriteKubeconfig writes an administrator's kubeconfig. It refuses to replace a file, which could be a real cluster's.
func (c *Cluster) WriteKubeconfig(path string) error {
	const name = "allot-sandbox"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: c.Config.BearerToken}},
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
