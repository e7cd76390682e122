package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ReplyTimeout is how long one attempt waits for the next word from the server.
	ReplyTimeout    = 5 * time.Second
	defaultPatience = 20 * time.Second // outlasts two elections, each of which takes a cluster up to 9 s
	handshakeWait   = 10 * time.Second
	redialInterval  = 100 * time.Millisecond
	retryInterval   = 10 * time.Millisecond
	// framesQueued is room for a reply of 1 GiB. The default would cost each question half a megabyte.
	framesQueued = 2048
)

// ErrUnreachable means that the host stayed away or silent through every retry.
var ErrUnreachable = errors.New("the log can't be reached")

// ErrNotYet is for an operation to say that the cluster is unsettled, so that [Conn.Do] tries it again.
var ErrNotYet = errors.New("the cluster has no leader with a quorum")

var errDisconnected = errors.New("the connection was lost")

// Options say how to reach the host.
type Options struct {
	// Dial connects to a host that is up. It is called again after a disconnect.
	Dial func() (net.Conn, error)
	// Revive, if set, brings a host back. It is called only when there is work
	// for one, so an idle client does not undo `graph stop`.
	Revive func(context.Context) error
	// Patience bounds the retries of one operation.
	Patience time.Duration
}

// A Conn is a NATS connection that reconnects and retries.
type Conn struct {
	NATS      *nats.Conn
	JetStream jetstream.JetStream
	Role      Role

	options     Options
	permissions *server.Permissions
	clustered   bool

	mu      sync.Mutex
	link    context.Context // ends when the present connection does
	cutLink context.CancelFunc
}

type dialer func() (net.Conn, error)

func (d dialer) InProcessConn() (net.Conn, error) { return d() }

// Connect connects once; from then on the connection is kept up.
func Connect(options Options) (*Conn, error) {
	conn, err := connect("", Administrator, options, nats.InProcessServer(dialer(options.Dial)), nats.Timeout(defaultPatience))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return conn, nil
}

func connect(urls string, role Role, options Options, transport ...nats.Option) (*Conn, error) {
	options.Patience = cmp.Or(options.Patience, defaultPatience)
	c := &Conn{Role: role, options: options, permissions: role.Permissions()}
	c.link, c.cutLink = context.WithCancel(context.Background())
	var err error
	c.NATS, err = nats.Connect(urls, append(transport,
		nats.CustomInboxPrefix(role.inbox()),
		nats.SyncQueueLen(framesQueued),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(redialInterval),
		nats.ReconnectJitter(0, 0),
		nats.ReconnectBufSize(-1), // Do resends; a hidden buffer would send things after their caller gave up
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.renewLink() }),
		nats.ErrorHandler(logTrouble),
	)...)
	if err != nil {
		return nil, err
	}
	c.clustered = c.NATS.ConnectedClusterName() != ""
	if c.JetStream, err = jetstream.New(c.NATS, jetstream.WithDefaultTimeout(ReplyTimeout)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func logTrouble(_ *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) {
		slog.Warn("the server refused these credentials something", "error", err) // all else that shows is a timeout
	} else {
		slog.Debug("nats", "error", err)
	}
}

// Close hangs up.
func (c *Conn) Close() {
	c.NATS.Close()
}

func (c *Conn) renewLink() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutLink()
	c.link, c.cutLink = context.WithCancel(context.Background())
}

func (c *Conn) currentLink() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// Do runs operation, and again for as long as it fails for want of a host.
// The context that it is given ends as soon as the connection is lost.
// An attempt that failed may still have taken effect.
func (c *Conn) Do(ctx context.Context, operation func(context.Context) error) error {
	var giveUp time.Time
	for pause := retryInterval; ; pause = min(2*pause, redialInterval) {
		started := time.Now()
		err := c.attempt(ctx, operation)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !passing(err):
			return err
		case giveUp.IsZero(), time.Since(started) > c.options.Patience: // a long read starts its count afresh
			giveUp = time.Now().Add(c.options.Patience)
		case time.Now().After(giveUp):
			return c.gaveUp(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Conn) gaveUp(last error) error {
	err := fmt.Errorf("%w: no answer in %s (%s)", ErrUnreachable, c.options.Patience, last.Error())
	if c.clustered && !errors.Is(last, ErrNoReplica) {
		return fmt.Errorf("%w; most of the cluster's nodes have to be up", err)
	}
	return err
}

func (c *Conn) attempt(ctx context.Context, operation func(context.Context) error) error {
	link := c.currentLink()
	if c.NATS.IsReconnecting() {
		if c.options.Revive != nil {
			if err := c.options.Revive(ctx); err != nil {
				return fmt.Errorf("%w: %s", ErrUnreachable, err.Error())
			}
		}
		return errDisconnected
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(link, cancel)()
	err := operation(ctx)
	if err != nil && !c.NATS.IsClosed() && (link.Err() != nil || c.NATS.IsReconnecting()) {
		return errDisconnected
	}
	return err
}

// passing reports whether err says only that nobody answered, or that a cluster is choosing a leader.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch server.ErrorIdentifier(refusal.ErrorCode) {
		case 0: // Raft's own errors, such as "not leader", have no number
			return refusal.Code == http.StatusServiceUnavailable
		case server.JSClusterNotAvailErr, server.JSClusterIncompleteErr, server.JSClusterNotLeaderErr, server.JSStreamOfflineErr,
			server.JSConsumerOfflineErr, server.JSStreamTooManyRequests,
			// An earlier write to the subject is still on its way to a quorum.
			server.JSStreamExpectedLastSeqPerSubjectNotReady, server.JSStreamWrongLastSequenceConstantErr:
			return true
		}
	}
	for _, cause := range []error{
		errDisconnected, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders,
		nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse, ErrNotYet, ErrNoReplica,
		jetstream.ErrConsumerLeadershipChanged, jetstream.ErrServerShutdown, jetstream.ErrNoHeartbeat,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}
