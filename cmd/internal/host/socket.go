package host

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// maxSocketPath is the longest address of a Unix socket on every system that graph runs on.
const maxSocketPath = 103

// viaShortPath passes use an address for a socket in d. Where the real path is
// too long, that goes through a link that lasts as long as use does.
func viaShortPath[T any](d Dir, socket string, use func(address string) (T, error)) (result T, err error) {
	if address := d.path(socket); len(address) <= maxSocketPath {
		return use(address)
	}
	short, err := os.MkdirTemp("/tmp", "graph") // $TMPDIR may be too long itself
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "data")
	if err := os.Symlink(string(d), link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, socket))
}

func (d Dir) dial(socket string) (net.Conn, error) {
	return viaShortPath(d, socket, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
}

// A door is a socket in the data directory, and the clients that came in by it.
// Only the directory's owner can reach it.
type door struct {
	listener *net.UnixListener
	serving  sync.WaitGroup

	mu       sync.Mutex
	clients  map[net.Conn]struct{}
	lastSeen time.Time
	closed   bool
}

// openDoor needs the host lock, since it removes the socket of any earlier host.
func openDoor(d Dir, socket string, serve func(net.Conn)) (*door, error) {
	_ = os.Remove(d.path(socket))
	listener, err := viaShortPath(d, socket, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	})
	if err != nil {
		return nil, err
	}
	// By the time of closing, the name may be that of another host in a new directory.
	listener.SetUnlinkOnClose(false)
	opened := &door{listener: listener, clients: map[net.Conn]struct{}{}, lastSeen: time.Now()}
	opened.serving.Go(func() { opened.accept(serve) })
	return opened, nil
}

func (d *door) accept(serve func(net.Conn)) {
	for {
		client, err := d.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(lockPoll) // out of file descriptors, until a client leaves
			continue
		}
		d.mu.Lock()
		d.clients[client] = struct{}{}
		if d.closed {
			client.Close()
		}
		d.mu.Unlock()
		d.serving.Go(func() {
			serve(client)
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.clients, client)
			d.lastSeen = time.Now()
		})
	}
}

// idleFor is the time since the last client left, or 0 while there is one.
func (d *door) idleFor() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.clients) > 0 {
		return 0
	}
	return time.Since(d.lastSeen)
}

// close hangs up on every client.
func (d *door) close() {
	d.listener.Close()
	d.mu.Lock()
	d.closed = true
	for client := range d.clients {
		client.Close()
	}
	d.mu.Unlock()
	d.serving.Wait()
}
