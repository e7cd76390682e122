// Package broker is graph's use of NATS: the embedded server, a connection that
// outlives its host, requests with replies of any size, and who may do what.
package broker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// graph decides when the log is full. Left unset, JetStream would refuse endings at 75% of the disk.
	noStoreLimit = 1 << 50
	// A client that is stopped in a terminal must not hold up the others for long.
	writeDeadline = 5 * time.Second
	// maxPending holds the largest real value, in base64, for a client that reads it more slowly than it is sent.
	maxPending = 256 << 20

	embeddedName = "graph-host"
)

// A Server is an embedded nats-server with JetStream.
type Server struct {
	dir      string
	logger   *slog.Logger
	listener *Listener

	mu     sync.RWMutex
	nats   *server.Server
	failed chan struct{}
}

// StartServer opens the JetStream store under dir, which no other process may be using.
// It listens on no port.
func StartServer(dir string, logger *slog.Logger) (*Server, error) {
	return StartListening(dir, logger, nil)
}

// StartListening is [StartServer], with a port if listener is not nil.
func StartListening(dir string, logger *slog.Logger, listener *Listener) (*Server, error) {
	s := &Server{dir: dir, logger: logger, listener: listener}
	if err := s.start(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start() error {
	options := &server.Options{
		ServerName:             embeddedName,
		DontListen:             true,
		NoSigs:                 true,
		JetStream:              true,
		DisableJetStreamBanner: true,
		StoreDir:               s.dir,
		SyncAlways:             true, // the default acknowledges first and syncs every two minutes
		JetStreamMaxStore:      noStoreLimit,
		JetStreamMaxMemory:     noStoreLimit,
		WriteDeadline:          writeDeadline,
		MaxPending:             maxPending,
	}
	if s.listener != nil {
		if err := s.listener.configure(options); err != nil {
			return err
		}
	}
	embedded, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("set up the embedded NATS server: %w", err)
	}
	log := &serverLog{logger: s.logger, failed: make(chan struct{})}
	embedded.SetLogger(log, false, false)
	embedded.Start() // returns once the store, and any port, is open
	if err := log.fatalError(); err != nil {
		embedded.Shutdown()
		return fmt.Errorf("open the log in %s: %w", s.dir, err)
	}
	if s.listener != nil {
		s.listener.address.Port = embedded.Addr().(*net.TCPAddr).Port
	}
	s.nats, s.failed = embedded, log.failed
	return nil
}

// WriteFailed is closed once a write to the store has failed, as on a full disk.
// nats-server then answers no other write until [Server.Reopen], even if there is room again.
func (s *Server) WriteFailed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.failed
}

// Reopen closes the store, calls whileClosed, and opens it again. Its clients lose their connections, and make new ones.
func (s *Server) Reopen(whileClosed func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown()
	if err := whileClosed(); err != nil {
		return err
	}
	return s.start()
}

// Embedded reports whether the server is that of a host.
func (c *Conn) Embedded() bool {
	return c.NATS.ConnectedServerName() == embeddedName
}

// Dial connects from inside this process.
func (s *Server) Dial() (net.Conn, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.nats.InProcessConn()
}

// Attach serves a client that arrived by other means, such as a Unix socket,
// and returns when either side has hung up.
func (s *Server) Attach(client net.Conn) {
	defer client.Close()
	inner, err := s.Dial()
	if err != nil {
		return
	}
	var replies sync.WaitGroup
	replies.Go(func() {
		_, _ = io.Copy(client, inner)
		client.Close()
	})
	_, _ = io.Copy(inner, client)
	inner.Close()
	client.Close()
	replies.Wait()
}

// Close returns once the store is flushed and closed.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown()
}

func (s *Server) shutDown() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	select {
	case <-s.failed:
		s.DropIndexes()
	default:
	}
}

// DropIndexes has the next start read the blocks themselves. An index that the server saves after a
// failed write can disagree with them, and the server then needs room on the disk to open that stream.
func (s *Server) DropIndexes() {
	paths, _ := fs.Glob(os.DirFS(s.dir), "jetstream/*/streams/*/msgs/index.db") // fails only on a bad pattern
	for _, path := range paths {
		if err := os.Remove(filepath.Join(s.dir, path)); err != nil {
			s.logger.Warn("an index of the store was not removed", "error", err)
		}
	}
}

// serverLog keeps the server's fatal error, which Start does not return, and hears of a failed write, which nothing else tells.
type serverLog struct {
	logger *slog.Logger
	mu     sync.Mutex
	fatal  error

	failed   chan struct{}
	failOnce sync.Once
}

func (l *serverLog) fatalError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = errors.Join(l.fatal, fmt.Errorf(format, v...))
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.logger.Error("nats: " + fmt.Sprintf(format, v...))
	if strings.Contains(strings.ToLower(format), "critical write error") || strings.Contains(format, "will be DISABLED") {
		l.failOnce.Do(func() { close(l.failed) })
	}
}
func (l *serverLog) Warnf(format string, v ...any) {
	if !strings.HasPrefix(format, "Plaintext passwords") { // that of localUser, which nobody is told
		l.logger.Warn("nats: " + fmt.Sprintf(format, v...))
	}
}
func (l *serverLog) Noticef(format string, v ...any) {
	l.logger.Debug("nats: " + fmt.Sprintf(format, v...))
}
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}
