package projections

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"graph/events"
	"graph/shapes/jsonvalue"
)

// witnessBytes is one disk sector, so that overwriting the file in place can't tear it.
const witnessBytes = 512

// A Mark pins one message of the log, so that a log that was cut back or replaced can be told from it.
type Mark struct {
	events.Position
	Sum []byte `json:"sum"`
}

func markOf(message *events.Message) Mark {
	sum := sha256.Sum256(message.Data)
	return Mark{Position: message.End, Sum: sum[:]}
}

func (m Mark) isIn(ctx context.Context, log *events.Log) (bool, error) {
	if m.Message == 0 {
		return true, nil
	}
	data, err := log.MessageData(ctx, m.Message)
	if errors.Is(err, events.ErrDamaged) {
		return false, nil
	}
	sum := sha256.Sum256(data)
	return string(sum[:]) == string(m.Sum), err
}

// A witness keeps the newest message's mark in a file outside the store and the
// snapshots. After a crash nats-server cuts a damaged block short and reuses
// its numbers, and only this file shows that the log was longer.
type witness struct {
	file *os.File
	mark Mark
	// loss is set if the log lacks the mark. The file then stays as it is, as evidence.
	loss *Loss
}

// ReadWitness returns the mark in the witness file at path, or the zero Mark if there is no file.
func ReadWitness(path string) (mark Mark, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(data) == 0 {
		return Mark{}, nil
	}
	if err == nil {
		err = jsonvalue.Unmarshal(data, &mark)
	}
	return mark, err
}

func openWitness(ctx context.Context, log *events.Log, path string) (*witness, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &witness{file: file}
	if w.mark, err = ReadWitness(path); err != nil {
		w.loss = &Loss{Seq: 1, Reason: fmt.Sprintf("%s, or may be: its last known position in %s can't be read", events.ErrDamaged, path)}
		return w, nil //nolint:nilerr // reported as a loss
	}
	holds, err := w.mark.isIn(ctx, log)
	if err != nil {
		file.Close()
		return nil, err
	}
	if !holds {
		w.loss = &Loss{Seq: w.mark.Seq, Reason: fmt.Sprintf("%s: it held %d events, and the last of those are gone or changed", events.ErrDamaged, w.mark.Seq)}
	}
	return w, nil
}

// note is not synced: after a power cut the mark is only older.
func (w *witness) note(message *events.Message) {
	if w.loss != nil || message.End.Message <= w.mark.Message {
		return
	}
	w.mark = markOf(message)
	if _, err := w.file.WriteAt(fmt.Appendf(nil, "%-*s\n", witnessBytes-1, jsonvalue.MustMarshal(w.mark)), 0); err != nil {
		slog.Warn("position not saved", "error", err)
	}
}

func (w *witness) close() error {
	return errors.Join(w.file.Sync(), w.file.Close())
}
