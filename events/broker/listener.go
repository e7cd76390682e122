package broker

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// localUser stands for those who come by [Server.Dial], and is refused on the network.
	localUser = "local"
	// A client that has vanished keeps its share of a queue group until it has missed three pings.
	serverPingInterval = 10 * time.Second
)

// A Listener admits the holders of credentials to an embedded server, over the network.
type Listener struct {
	Credentials *Credentials

	address *net.TCPAddr
	// names are those in the certificate; the first is the one to tell clients.
	names []string
}

// NewListener checks address, and makes the credentials in dir if need be. Clients may know
// this machine by its host name, by its addresses, and by the further names.
func NewListener(address string, names []string, dir string) (*Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen takes HOST:PORT, such as 0.0.0.0:4222: %w", err)
	}
	l := &Listener{address: resolved, names: slices.Clone(names)}
	if host, _, _ := net.SplitHostPort(address); resolved.IP != nil && !resolved.IP.IsUnspecified() {
		l.names = append(l.names, host)
	}
	if hostname, err := os.Hostname(); err == nil {
		l.names = append(l.names, hostname)
	}
	l.names = append(l.names, "localhost")
	own, _ := net.InterfaceAddrs() // the names will do
	for _, address := range own {
		if network, ok := address.(*net.IPNet); ok {
			l.names = append(l.names, network.IP.String())
		}
	}
	if l.Credentials, err = CreateCredentials(dir, Submitter, Worker, Administrator); err != nil {
		return nil, fmt.Errorf("make credentials: %w", err)
	}
	return l, nil
}

// NeedsTLS is false only on loopback, where TLS is offered all the same.
func (l *Listener) NeedsTLS() bool {
	return !l.address.IP.IsLoopback()
}

// URL is for GRAPH_NATS_URL. It has the real port once the server has started.
func (l *Listener) URL() string {
	scheme := "nats://"
	if l.NeedsTLS() {
		scheme = "tls://"
	}
	return scheme + net.JoinHostPort(l.names[0], strconv.Itoa(l.address.Port))
}

func (l *Listener) configure(options *server.Options) error {
	text, err := l.Credentials.certify(l.names)
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(text, text)
	if err != nil {
		return err
	}
	options.DontListen, options.Port, options.PingInterval = false, l.address.Port, serverPingInterval
	if l.address.IP != nil {
		options.Host = l.address.IP.String()
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	options.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
	options.AllowNonTLS = !l.NeedsTLS()
	options.TLSTimeout, options.AuthTimeout = handshakeWait.Seconds(), handshakeWait.Seconds()
	options.NoAuthUser = localUser
	options.Users = []*server.User{{Username: localUser, Password: rand.Text(), AllowedConnectionTypes: map[string]struct{}{"IN_PROCESS": {}}}}
	for role, key := range l.Credentials.users {
		options.Nkeys = append(options.Nkeys, &server.NkeyUser{Nkey: key, Permissions: role.Permissions()})
	}
	return nil
}
