package events

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"graph/events/broker"
)

// A subject ends in the role of those who may publish to it, and an event names the role that wrote it.
// So the server vouches for that role, a seal covers it, and no fold has to know a subject.
const (
	eventsSubjects = "graph.log.events."
	queueSubjects  = "graph.log.queue."
	// voidSubject is of no role. An import puts there the lines that did not count.
	voidSubject = "graph.log.void"
)

// A Writer is the role that wrote an event.
type Writer string

// The writers. Each may write all that those before it may.
const (
	BySubmitter = Writer(broker.Submitter)
	ByWorker    = Writer(broker.Worker)
	// ByTrusted is a host, a replica or an administrator, such as any command on a host's own machine.
	ByTrusted Writer = ""
)

func writerOf(role broker.Role) Writer {
	if role == broker.Submitter || role == broker.Worker {
		return Writer(role)
	}
	return ByTrusted
}

// Writer is the role under which this log appends.
func (l *Log) Writer() Writer {
	return l.writer
}

// AtLeast reports whether w may do all that other may.
func (w Writer) AtLeast(other Writer) bool {
	return w == other || w == ByTrusted || w == ByWorker && other == BySubmitter
}

// token ends the subjects of w.
func (w Writer) token() string {
	return cmp.Or(string(w), string(broker.Administrator))
}

// leastWriter is the lowest role that may write e. Which calls a role may end is for the ledger to say.
func (e *Event) leastWriter() Writer {
	switch e.Kind {
	case CallEnded:
		if e.Ending.Attempt != 0 && e.Ending.Status != StatusCancelled {
			return ByWorker
		}
		return BySubmitter
	case CallRequested, StepFinished, ToolDefined, ToolRemoved, ToolApproved, ShapeReset:
		return BySubmitter
	case CallClaimed, WorkerStarted:
		return ByWorker
	default:
		return ByTrusted
	}
}

// subject is where e belongs.
func (e *Event) subject() string {
	switch {
	case e.Kind.isToken():
		return tokenSubject
	case e.OfferedTo() != "":
		return queueSubject(e.OfferedTo(), e.Writer.token())
	default:
		return eventsSubjects + e.Writer.token()
	}
}

func queueSubject(queue, writer string) string {
	return queueSubjects + QueueToken(queue) + "." + writer
}

// onSubject makes a record unreadable unless it counts there. The leaf of such a line starts with a newline,
// as that of no event can, so the seals show any change that makes a line count or stop counting.
func (r Record) onSubject(subject string) Record {
	err := r.Unreadable
	if err == nil {
		if err = r.checkWriter(subject); err == nil {
			return r
		}
	} else if len(r.Leaf) < len(r.Line) {
		return r // perhaps an event of a later graph, whose seals must still match
	}
	return Record{Line: r.Line, Leaf: append([]byte{'\n'}, r.Line...), Unreadable: err}
}

func (r *Record) checkWriter(subject string) error {
	switch _, offset := r.At.Zone(); {
	case subject[strings.LastIndexByte(subject, '.')+1:] != r.Writer.token() || writerOf(broker.Role(r.Writer)) != r.Writer:
		return errors.New("the event is not on a subject of the role that it names")
	case !r.Writer.AtLeast(r.leastWriter()):
		return fmt.Errorf("a %s may not write this %s", r.Writer, r.Kind)
	case !bytes.HasPrefix(r.Line, []byte(eventLine)) || !bytes.HasSuffix(r.Line, []byte("}")):
		return errors.New("the line is not laid out as a record")
	case offset != 0: // in UTC its year might be one that JSON can't hold
		return errors.New("the event's time is not in UTC")
	case r.Writer != ByTrusted && !r.matchesDigest():
		return errors.New("the payload is not the one that the event stands for")
	default:
		return nil
	}
}

// matchesDigest needs no large payload loaded, since its name is its hash.
func (r *Record) matchesDigest() bool {
	if r.Object == "" {
		return r.CheckPayload() == nil
	}
	sum, err := hex.DecodeString(r.Object)
	return err == nil && len(sum) == sha256.Size && r.Payload == nil && bytes.Equal(r.Digest, saltedDigest(r.Salt, [sha256.Size]byte(sum)))
}

// MayLackPayload reports whether the record names a large payload that its writer may never have stored.
// That it can't be read is then no damage, unless a seal shows that it once could: see [Seal.Absent].
func (r *Record) MayLackPayload() bool {
	return r.Object != "" && r.Writer != ByTrusted
}
