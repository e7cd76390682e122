package events

import "sync"

// maxMessageBytes is where a message stops taking further lines.
const maxMessageBytes = 512 << 10

// A committer does group commit. The server syncs each message by itself, so
// lines that arrive while one message is on its way all go out in the next.
type committer struct {
	publish func(message []byte) error

	mu      sync.Mutex
	waiting []*group
	sending bool
}

// A group is the lines of one message, and what became of it.
type group struct {
	lines []byte
	done  chan struct{}
	err   error
}

// commit returns once the lines are stored, or one of them has failed.
func (c *committer) commit(lines [][]byte) error {
	c.mu.Lock()
	var joined []*group
	for _, line := range lines {
		if g := c.add(line); len(joined) == 0 || joined[len(joined)-1] != g {
			joined = append(joined, g)
		}
	}
	lead := !c.sending
	c.sending = true
	c.mu.Unlock()

	// A lone append is sent from its own goroutine, and so waits for nothing.
	if lead && c.sendNext() {
		go func() {
			for more := true; more; {
				more = c.sendNext()
			}
		}()
	}
	for _, g := range joined {
		<-g.done
		if g.err != nil {
			return g.err
		}
	}
	return nil
}

func (c *committer) add(line []byte) *group {
	if n := len(c.waiting); n > 0 && len(c.waiting[n-1].lines)+len(line) <= maxMessageBytes {
		last := c.waiting[n-1]
		last.lines = append(last.lines, line...)
		return last
	}
	g := &group{lines: line, done: make(chan struct{})}
	c.waiting = append(c.waiting, g)
	return g
}

// sendNext sends the oldest group and reports whether more are waiting.
func (c *committer) sendNext() (more bool) {
	c.mu.Lock()
	var batch []*group
	if len(c.waiting) > 0 {
		batch, c.waiting = []*group{c.waiting[0]}, c.waiting[1:]
	}
	c.mu.Unlock()

	var err error
	if batch != nil {
		err = c.publish(batch[0].lines)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		// What waits behind a failure shares it: later lines must not overtake
		// earlier ones, nor each sit out the same absent host in turn.
		batch, c.waiting = append(batch, c.waiting...), nil
	}
	for _, g := range batch {
		g.err = err
		close(g.done)
	}
	c.sending = len(c.waiting) > 0
	return c.sending
}
