package host

import (
	"context"
	"net"
	"time"

	"graph/cmd/internal/build"
	"graph/executor/mcpclient"
)

const (
	warmSocket = "mcp.sock"
	// stopGrace is how long a host that has no successor waits for the calls on its warm servers.
	stopGrace = 5 * time.Second
)

// warmServers are the MCP servers that the host keeps running between commands.
// Neither they nor their callers' connections keep an idle host from exiting.
type warmServers struct {
	relay *mcpclient.Relay
	door  *door
}

func openWarmServers(dir Dir) (*warmServers, error) {
	relay := &mcpclient.Relay{Pool: &mcpclient.Pool{Version: build.Version()}}
	door, err := openDoor(dir, warmSocket, relay.Serve)
	if err != nil {
		return nil, err
	}
	return &warmServers{relay: relay, door: door}, nil
}

// leave sends new calls elsewhere. Those in flight go on.
func (w *warmServers) leave() {
	w.door.listener.Close()
	w.relay.Leave()
}

// drain returns once no server is left. The end of ctx cuts off their calls.
func (w *warmServers) drain(ctx context.Context) {
	w.relay.Drain(ctx)
	w.door.close()
}

// DialWarmServers connects to the host's [mcpclient.Relay], starting a host if there is none.
func (d Dir) DialWarmServers(ctx context.Context) (net.Conn, error) {
	if conn, err := d.dial(warmSocket); err == nil {
		return conn, nil
	}
	if err := d.revive(ctx); err != nil {
		return nil, err
	}
	return d.dial(warmSocket)
}
