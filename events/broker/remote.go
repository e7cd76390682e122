package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"graph/shapes/jsonvalue"
)

const (
	dialWait = 3 * time.Second
	// A node that is frozen or cut off is left after three of these, well before its clients are taken for dead.
	pingInterval = 2 * time.Second
	// messageBytes is NATS's default max_payload, which graph's messages are cut to fit.
	messageBytes = 1 << 20

	// settingsSubject is where deploy/nats/users.conf lets a replica ask each node for its JetStream settings.
	settingsSubject = "graph.nats.settings"
	settingsWait    = time.Second
)

// A Remote is a NATS server or cluster that is reached over the network.
type Remote struct {
	// URL is one or more, separated by commas. It may hold a password, so only String may be shown.
	URL string
	// Credentials and CA name files, if they are set.
	Credentials, CA string
}

// servers never quotes a URL in its error: in one that is malformed, any part may be the password.
func (r Remote) servers() (servers []*url.URL, err error) {
	for text := range strings.SplitSeq(strings.Trim(r.URL, ", \t\r\n"), ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") && !strings.Contains(r.URL, "@") {
			text = "nats://" + text
		}
		server, err := url.Parse(text)
		if err != nil || server.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, server.Scheme) ||
			strings.Contains(server.Path+server.RawQuery+server.Fragment, "@") {
			return nil, errors.New("GRAPH_NATS_URL, or [log] url, is not a list of URLs such as tls://nats1:4222,tls://nats2:4222; " +
				"in a password, write characters such as / , # ? as %2F %2C %23 %3F")
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// String is the servers' addresses, without users or passwords.
func (r Remote) String() string {
	servers, _ := r.servers()
	shown := make([]string, len(servers))
	for i, server := range servers {
		shown[i] = server.Scheme + "://" + server.Host
	}
	return strings.Join(shown, ",")
}

// Connect connects once; from then on the connection is kept up, to whichever node is there.
func (r Remote) Connect() (*Conn, error) {
	servers, err := r.servers()
	if err != nil {
		return nil, err
	}
	role, options, err := r.identity(servers[0].User.Username())
	if err != nil {
		return nil, fmt.Errorf("GRAPH_NATS_CREDS: %w", err)
	}
	if r.CA != "" {
		options = append(options, nats.RootCAs(r.CA))
	}
	urls := make([]string, len(servers))
	for i, server := range servers {
		urls[i] = server.String()
	}
	conn, err := connect(strings.Join(urls, ","), role, Options{},
		append(options, nats.Timeout(dialWait), nats.PingInterval(pingInterval), nats.IgnoreAuthErrorAbort())...)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w%s", ErrUnreachable, r, err, remedy(err))
	}
	if limit := conn.NATS.MaxPayload(); limit < messageBytes {
		conn.Close()
		return nil, fmt.Errorf("the server at %s takes messages of %d bytes; set its max_payload to 1MB or more", r, limit)
	}
	return conn, nil
}

func remedy(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "; set GRAPH_NATS_CA to the server's ca.pem, and use a name that its certificate has"
	} else if errors.Is(err, nats.ErrAuthorization) {
		return "; set GRAPH_NATS_CREDS to a credentials file of that server"
	}
	return ""
}

// identity reads a file of [CreateCredentials], a bare seed, or a NATS file with a JWT. The role
// is the one that the file names, else the URL's user; without either, nothing is ruled out here.
func (r Remote) identity(user string) (Role, []nats.Option, error) {
	role := Administrator
	if slices.Contains(Roles(), Role(user)) {
		role = Role(user)
	}
	if r.Credentials == "" {
		return role, nil, nil
	}
	text, err := os.ReadFile(r.Credentials)
	if failure, ok := errors.AsType[*os.PathError](err); ok && seedIn(r.Credentials) != nil {
		return "", nil, fmt.Errorf("it holds a key, and has to name a file: %w", failure.Err)
	} else if err != nil {
		return "", nil, err
	}
	for _, named := range Roles() {
		if strings.Contains(string(text), roleLine+string(named)) {
			role = named
		}
	}
	key := seedIn(string(text))
	switch {
	case key == nil:
		return "", nil, fmt.Errorf("%s holds no NATS user's key", r.Credentials)
	case strings.Contains(string(text), "BEGIN NATS USER JWT"):
		return role, []nats.Option{nats.UserCredentials(r.Credentials)}, nil
	}
	public, err := key.PublicKey()
	return role, []nats.Option{nats.Nkey(public, key.Sign)}, err
}

// seedIn returns the first user's key in text, or nil.
func seedIn(text string) nkeys.KeyPair {
	for word := range strings.FieldsSeq(strings.TrimPrefix(text, "\uFEFF")) {
		if key, err := nkeys.FromSeed([]byte(word)); err == nil && strings.HasPrefix(word, "SU") {
			return key
		}
	}
	return nil
}

// Clustered reports whether the server is one node of several.
func (c *Conn) Clustered() bool {
	return c.clustered
}

// WarnUnlessSynced warns of each node that acknowledges a write before it is on disk.
// Only a server's system account knows, so it also warns if that can't be asked.
func (c *Conn) WarnUnlessSynced(ctx context.Context) {
	const consequence = "a power cut can lose recorded calls unless every node has jetstream { sync_interval: always }"
	answered := false
	inbox, err := c.Ask(settingsSubject, &nats.Msg{})
	if err == nil {
		defer inbox.Unsubscribe() //nolint:errcheck // it ends with the connection anyway
	}
	ctx, cancel := context.WithTimeout(ctx, settingsWait)
	defer cancel()
	for err == nil {
		var reply *nats.Msg
		var node nodeSettings
		if reply, err = inbox.NextMsgWithContext(ctx); err != nil || jsonvalue.Unmarshal(reply.Data, &node) != nil {
			break
		}
		if answered = true; !node.Data.Config.SyncAlways {
			slog.Warn("writes are not synced: "+consequence, "node", node.Server.Name)
		}
	}
	if !answered {
		slog.Warn("can't tell whether writes are synced: " + consequence)
	}
}

type nodeSettings struct {
	Server struct {
		Name string `json:"name"`
	} `json:"server"`
	Data struct {
		Config struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
	} `json:"data"`
}
