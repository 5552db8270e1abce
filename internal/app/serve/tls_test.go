package serve

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyACallerThatHangsUpIsNoWarning(t *testing.T) {
	for name, c := range map[string]struct {
		call func(*net.TCPConn) error
		want string
	}{
		"closes": {(*net.TCPConn).Close, "level=DEBUG"},
		"resets": {func(c *net.TCPConn) error { return errors.Join(c.SetLinger(0), c.Close()) }, "level=DEBUG"},
		"distrusts the certificate": {func(c *net.TCPConn) error {
			_ = tls.Client(c, &tls.Config{ServerName: "allot"}).HandshakeContext(t.Context()) // it is meant to fail
			return nil
		}, "level=WARN"},
	} {
		t.Run(name, func(t *testing.T) {
			lines, accepted := make(lineChannel, 1), make(chan struct{}, 1)
			log := slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelDebug}))
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			server.Config.ErrorLog = newErrorLog(log)
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					accepted <- struct{}{}
				}
			}
			server.StartTLS()
			defer server.Close()
			connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = connection.Close() }() // it may be closed already
			<-accepted
			if err := c.call(connection.(*net.TCPConn)); err != nil {
				t.Fatal(err)
			}
			if line := <-lines; !strings.Contains(line, c.want) {
				t.Errorf("the log has %s", line)
			}
		})
	}
}

// lineChannel passes on each line of a log.
type lineChannel chan string

func (c lineChannel) Write(line []byte) (int, error) {
	c <- string(line)
	return len(line), nil
}
