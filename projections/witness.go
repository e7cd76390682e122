package projections

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"graph/events"
	"graph/events/durable"
	"graph/events/seal"
	"graph/shapes/jsonvalue"
)

// witnessBytes is one disk sector, so that overwriting the file in place can't tear it.
const witnessBytes = 512

var errFilesGone = errors.New("the data directory was removed or replaced")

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

// Evidence is what a host knows of its log from outside the store and the snapshots.
type Evidence struct {
	Checkpoint *seal.Checkpoint `json:"checkpoint"` // the last seal
	// Behind is set if the log lacks the newest message that the host has seen.
	Behind *Loss `json:"behind"`
	// Reported is the first loss that a reader has met.
	Reported *Loss `json:"reported"`
	// Hidden is a loss in the store's files that the server does not show yet.
	Hidden *Loss `json:"hidden"`
	// Accepted is the time of the last acceptance of damage that the host has acted on.
	Accepted time.Time `json:"accepted"`
}

// witnessed is what the witness file holds.
type witnessed struct {
	Mark
	Accepted time.Time `json:"accepted,omitzero"`
}

// A witness keeps the evidence in files, if it has any. After a crash nats-server
// reuses the numbers of a lost tail, and only these show that the log was longer.
type witness struct {
	files Files
	file  *os.File // holds mark

	mu sync.Mutex
	// mark stays as it is while the log is behind it.
	mark     Mark
	evidence Evidence
}

// readWitnessed returns the zero value if there is no file.
func readWitnessed(path string) (kept witnessed, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(data) == 0 {
		return kept, nil
	}
	if err == nil {
		err = jsonvalue.Unmarshal(data, &kept)
	}
	return kept, err
}

// ReadEvidence returns what the files say, without a look at the log.
func ReadEvidence(files Files) (mark Mark, evidence Evidence) {
	unreadable := func(path string) *Loss {
		return &Loss{Kind: events.ShorterLog, Seq: 1, Reason: fmt.Sprintf("%s, or may be: %s can't be read", events.ErrDamaged, path)}
	}
	kept, err := readWitnessed(files.Witness)
	if mark, evidence.Accepted = kept.Mark, kept.Accepted; err != nil {
		evidence.Behind = unreadable(files.Witness)
	}
	if text, err := os.ReadFile(files.Checkpoint); !errors.Is(err, os.ErrNotExist) {
		if checkpoint, err := seal.Open(string(text)); err != nil {
			evidence.Behind = unreadable(files.Checkpoint)
		} else {
			evidence.Checkpoint = &checkpoint
		}
	}
	if data, err := os.ReadFile(files.Damage); !errors.Is(err, os.ErrNotExist) && jsonvalue.Unmarshal(data, &evidence.Reported) != nil {
		evidence.Reported = unreadable(files.Damage)
	}
	return mark, evidence
}

func (w *witness) open(ctx context.Context, log *events.Log, files Files) (err error) {
	if w.file, err = os.OpenFile(files.Witness, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	w.files = files
	w.mark, w.evidence = ReadEvidence(files)
	_, err = w.examine(ctx, log)
	return err
}

// examine checks that the log still holds the mark.
func (w *witness) examine(ctx context.Context, log *events.Log) (Evidence, error) {
	w.mu.Lock()
	mark := w.mark
	w.mu.Unlock()
	holds, err := mark.isIn(ctx, log)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && !holds && w.evidence.Behind == nil {
		w.evidence.Behind = &Loss{Kind: events.ShorterLog, Seq: mark.Seq, Reason: fmt.Sprintf(
			"%s: it held %d events, and the last of those are gone or changed", events.ErrDamaged, mark.Seq)}
	}
	return w.evidence, err
}

func (w *witness) known() Evidence {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.evidence
}

func (w *witness) note(message *events.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.evidence.Behind == nil && message.End.Message > w.mark.Message {
		w.setMark(markOf(message))
	}
}

// setMark does not sync: after a power cut the mark is only older.
func (w *witness) setMark(mark Mark) {
	if w.mark = mark; w.file == nil {
		return
	}
	if _, err := w.file.WriteAt(fmt.Appendf(nil, "%-*s\n", witnessBytes-1, jsonvalue.MustMarshal(witnessed{mark, w.evidence.Accepted})), 0); err != nil {
		slog.Warn("position not saved", "error", err)
	}
}

// keep writes one of the files. It must not land in a directory that has taken the place of this log's.
func (w *witness) keep(path string, data []byte) error {
	if path == "" {
		return nil
	}
	opened, err := w.file.Stat()
	if present, statErr := os.Stat(w.files.Witness); err != nil || statErr == nil && !os.SameFile(opened, present) {
		return errFilesGone
	}
	return durable.WriteFile(path, data)
}

func (w *witness) noteSeal(checkpoint seal.Checkpoint) error {
	if checkpoint.Text == "" {
		return nil
	}
	if err := w.keep(w.files.Checkpoint, []byte(checkpoint.Text)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.evidence.Checkpoint = &checkpoint
	return nil
}

func (w *witness) report(loss Loss) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.evidence.Reported != nil {
		return nil
	}
	w.evidence.Reported = &loss
	return errors.Join(w.keep(w.files.Damage, jsonvalue.MustMarshal(loss)), os.RemoveAll(w.files.Inventory))
}

// withdraw forgets the reported loss, if it is still that one.
func (w *witness) withdraw(loss *Loss) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if loss == nil || w.evidence.Reported == nil || *w.evidence.Reported != *loss {
		return nil
	}
	w.evidence.Reported = nil
	return os.RemoveAll(w.files.Damage)
}

// startAfresh takes the log as it is now, under checkpoint, for all that there has been.
func (w *witness) startAfresh(checkpoint seal.Checkpoint, accepted time.Time) error {
	if err := errors.Join(w.noteSeal(checkpoint), w.withdraw(w.known().Reported), os.RemoveAll(w.files.Inventory)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.evidence.Behind, w.evidence.Accepted = nil, accepted
	w.setMark(Mark{})
	if w.file == nil {
		return nil
	}
	return errors.Join(w.file.Truncate(witnessBytes), w.file.Sync())
}

func (w *witness) close() error {
	if w.file == nil {
		return nil
	}
	return errors.Join(w.file.Sync(), w.file.Close())
}
