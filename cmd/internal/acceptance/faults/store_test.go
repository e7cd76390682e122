package faults

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	eventStream   = "GRAPH"
	payloadStream = "OBJ_GRAPH_PAYLOADS"
)

func (r *round) streamDir(stream string) string {
	return filepath.Join(r.DataDir, "jetstream/$G/streams", stream, "msgs")
}

// lastBlock is the file that a stream is appending to, and what it holds.
func (r *round) lastBlock(stream string) (path, block string) {
	paths := slices.DeleteFunc(r.Files(r.streamDir(stream)), func(path string) bool { return filepath.Ext(path) != ".blk" })
	if len(paths) == 0 {
		return "", ""
	}
	path = slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return path, r.Read(path)
}

// recordAt returns the bounds of the record of a block that holds the byte at offset. Each starts with its length.
func recordAt(block string, offset int) (start, end int) {
	const flagBit = 1 << 31
	for end <= offset && end+4 <= len(block) {
		start, end = end, end+max(4, int(binary.LittleEndian.Uint32([]byte(block[end:end+4]))&^flagBit))
	}
	return start, min(end, len(block))
}

// withoutHost kills the host, and keeps any other from opening the store until change has returned.
func (r *round) withoutHost(change func() bool) bool {
	starting, hosting := flock.New(filepath.Join(r.DataDir, "start.lock")), flock.New(filepath.Join(r.DataDir, "host.lock"))
	defer starting.Close()
	defer hosting.Close()
	r.Must(starting.Lock()) // a frozen process may hold it, until it thaws
	r.WaitFor("the host to die", func() bool {
		r.signalAll(hostRole, syscall.SIGKILL)
		free, err := hosting.TryLock()
		r.Must(err)
		return free
	})
	return change()
}

// tearWrite leaves the start of a record after the last whole one, as a power cut does. It must do no harm.
func (r *round) tearWrite() bool {
	stream, share := []string{eventStream, eventStream, payloadStream}[r.random.IntN(3)], r.random.Float64()
	if _, block := r.lastBlock(stream); block == "" {
		return false
	}
	return r.withoutHost(func() bool {
		path, block := r.lastBlock(stream)
		start, end := recordAt(block, len(block)-1)
		if end-start < 2 {
			return false
		}
		r.Write(path, block+block[start:start+1+int(share*float64(end-start-2))])
		return true
	})
}

// cutAcknowledged cuts the log in the ending of a call that has returned. That must stop all calls until it is accepted.
// Once a round is enough, since the calls that it touches can't be judged.
func (r *round) cutAcknowledged() bool {
	if r.cut {
		return false
	}
	tag := fmt.Sprintf("tag-cut-%d-end", len(r.story))
	before := r.call(r.World, directJobs()[0], tag, 0, true)
	if strings.Contains(before.Stderr, "the log is damaged") {
		r.t.Fatalf("the log is damaged, though nothing that was acknowledged was cut: %s", before)
	}
	if before.Code != 0 || !r.withoutHost(func() bool { return r.cutAt(tag) }) {
		return false
	}
	r.call(r.World, directJobs()[0], tag+"-refused", 0, false)
	if strings.Contains(r.Read(runsFile), tag+"-refused") {
		r.t.Errorf("a tool ran after the log was cut in the ending of %s", tag)
	}
	r.Run("log", "verify").Exits(4)
	r.Graph("log", "accept-damage")
	r.cut = true
	return true
}

func (r *round) cutAt(tag string) bool {
	path, block := r.lastBlock(eventStream)
	at := strings.LastIndex(block, tag)
	if at < 0 {
		return false // a new block has just been started
	}
	start, _ := recordAt(block, at)
	r.note(func(o *observation) { o.cuts = append(o.cuts, block[start:]) })
	r.Must(os.Truncate(path, int64(at)))
	return true
}
