package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// Programs runs a cluster's servers as child processes.
type Programs struct {
	// Path returns the file of the program with a name.
	Path func(name string) string
	// MoreFlags are for the API server.
	MoreFlags []string

	etcdURL        string
	apiServerFlags []string
	killAPIServer  func()
}

// InDirectory returns a [Programs.Path] for the programs in a directory.
func InDirectory(directory string) func(name string) string {
	return func(name string) string { return filepath.Join(directory, name) }
}

// Start is a [Servers].
func (p *Programs) Start(_ context.Context, c *Cluster) (port int, err error) {
	etcdPort, etcdErr := ReservePort()
	peerPort, peerErr := ReservePort()
	port, err = ReservePort()
	if err := errors.Join(etcdErr, peerErr, err); err != nil {
		return 0, err
	}
	p.etcdURL = "http://" + address(etcdPort)
	config := fmt.Appendf(nil, `data-dir: %q
unsafe-no-fsync: true
quota-backend-bytes: 8000000000
listen-client-urls: %s
advertise-client-urls: %[2]s
listen-peer-urls: http://%s
`, c.Path("etcd"), p.etcdURL, address(peerPort))
	if err := os.WriteFile(c.Path("etcd.yaml"), config, 0o600); err != nil {
		return 0, err
	}
	c.Run(p.Path("etcd"), "etcd", "--config-file", c.Path("etcd.yaml"))
	p.apiServerFlags = append(c.APIServerFlags(p.etcdURL, port), p.MoreFlags...)
	p.startAPIServer(c)
	return port, nil
}

// EtcdURL returns where etcd listens, once it has been started.
func (p *Programs) EtcdURL() string { return p.etcdURL }

func (p *Programs) startAPIServer(c *Cluster) {
	p.killAPIServer = c.Run(p.Path("kube-apiserver"), "kube-apiserver", p.apiServerFlags...)
}

// RestartAPIServer kills the API server, and returns once a new process is ready in its place.
func (p *Programs) RestartAPIServer(ctx context.Context, c *Cluster) error {
	p.killAPIServer()
	p.startAPIServer(c)
	return c.AwaitReady(ctx)
}

// Run runs a program as a part of the cluster. Its log is NAME.log in the cluster's directory.
func (c *Cluster) Run(path, name string, args ...string) (kill func()) {
	return c.Go(name, func(ctx context.Context) error {
		log, err := os.OpenFile(c.Path(name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		cmd := Command(ctx, path, name, args...)
		cmd.Stderr = log
		return errors.Join(cmd.Run(), log.Close())
	})
}

// Command prepares a child process that has a name as its first argument. The child does not outlive this process,
// even if that is killed: Linux sees to that, and elsewhere the child must call [ExitWithParent].
func Command(ctx context.Context, path, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Args[0] = name
	killWithParent(cmd)
	if _, err := cmd.StdinPipe(); err != nil {
		cmd.Err = err
	}
	return cmd
}

// ExitWithParent has a child of [Command] exit once its input is closed, as it is when the parent ends.
func ExitWithParent() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		os.Exit(1)
	}()
}

// ReservePort returns a free port on loopback, for a child to listen on. It leaves a closed connection lingering there,
// so that for a minute the system gives the port to nobody who asks for just any port.
func ReservePort() (port int, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Loopback)})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, listener.Close()) }()
	address := listener.Addr().(*net.TCPAddr)
	client, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		return 0, err
	}
	server, err := listener.Accept()
	if err == nil {
		err = server.Close() // the end that closes first lingers
	}
	return address.Port, errors.Join(err, client.Close())
}

// KubeSchedulerConfig lifts its client's rate limit, as allot has none.
func KubeSchedulerConfig(kubeconfig, schedulerName string) []byte {
	return fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 100000, burst: 100000}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: %s}]
`, kubeconfig, schedulerName)
}
