package events

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
)

const (
	// importKey, in the stream's metadata, names the export that is being imported until all of it is in.
	importKey = "graph.import"
	// A reader of one event fetches its whole message, so they are kept small.
	importMessageBytes = 64 << 10
)

// Errors of an import.
var (
	ErrNotEmpty         = errors.New("the log is not empty; set GRAPH_DATA_DIR to a new directory, or import into a new cluster before its workers start")
	ErrUnfinishedImport = errors.New("the log holds only a part of an import; if that was interrupted, run 'graph log import' again with the same file")

	errWrittenMeanwhile = errors.New("something else wrote to the log during the import; start again in a new directory")
)

// An Opener opens an export from its start, as often as it is asked to.
type Opener func() (io.ReadCloser, error)

func (open Opener) read(ctx context.Context, visit func(exported) error) (exportEnd, error) {
	from, err := open()
	if err != nil {
		return exportEnd{}, err
	}
	defer from.Close()
	return readExport(ctx, from, visit)
}

// Import verifies an export, and then copies it into the log, which must be empty
// or hold the start of that export. Until it has finished, [Extent.Import] is set.
func (l *Log) Import(ctx context.Context, open Opener) (Report, error) {
	if err := l.conn.Permit(updateSubject); err != nil {
		return Report{}, err
	}
	if _, err := l.importable(ctx); err != nil {
		return Report{}, err
	}
	report, end, err := verifyExport(ctx, open)
	if err != nil {
		return Report{}, err
	}
	extent, err := l.importable(ctx)
	name := fmt.Sprintf("%d/%x", end.Events, end.Root)
	switch {
	case err != nil:
		return Report{}, err
	case extent.LastMessage > 0 && extent.Import != name:
		return Report{}, fmt.Errorf("another file's import is unfinished, so %w", ErrNotEmpty)
	}
	if err := l.markImport(ctx, name); err != nil {
		return Report{}, err
	}
	w := importer{log: l, present: extent.LastMessage}
	copied, err := open.read(ctx, func(next exported) error { return w.add(ctx, next) })
	if err == nil && copied != end {
		err = errAltered
	}
	if err == nil {
		err = w.flush(ctx)
	}
	if err != nil {
		return Report{}, fmt.Errorf("%w; %w", err, ErrUnfinishedImport)
	}
	return report, l.markImport(ctx, "")
}

func (l *Log) importable(ctx context.Context) (Extent, error) {
	extent, err := l.Extent(ctx)
	if err == nil && extent.LastMessage > 0 && extent.Import == "" {
		err = ErrNotEmpty
	}
	return extent, err
}

func (l *Log) markImport(ctx context.Context, name string) error {
	return l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.conn.JetStream.Stream(ctx, streamName)
		if err != nil {
			return err
		}
		config := stream.CachedInfo().Config
		if config.Metadata == nil {
			config.Metadata = map[string]string{}
		}
		// The longest line has to fit with an import's header.
		if config.Metadata[importKey], config.MaxMsgSize = name, -1; name == "" {
			delete(config.Metadata, importKey)
			config.MaxMsgSize = maxStoredBytes
		}
		_, err = l.conn.JetStream.UpdateStream(ctx, config)
		return err
	})
}

// An importer packs lines into messages. The same export always gives the same
// messages, so those of an interrupted import need only be compared.
type importer struct {
	log     *Log
	present uint64 // messages that the stream had at the start
	written uint64
	subject string // of message
	message []byte
}

func (w *importer) add(ctx context.Context, next exported) error {
	if next.object != "" {
		if err := w.log.storePayload(ctx, next.object, next.payload); err != nil {
			return err
		}
	}
	record, subject := next.record()
	if subject != w.subject || record.OfferedTo() != "" || len(w.message)+len(next.line) >= importMessageBytes {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	w.subject, w.message = subject, append(append(w.message, next.line...), '\n')
	return nil
}

func (w *importer) flush(ctx context.Context) error {
	if len(w.message) == 0 {
		return nil
	}
	message := w.message
	w.message = w.message[:0]
	if w.written++; w.written > w.present {
		err := w.log.conn.Do(ctx, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, broker.ReplyTimeout)
			defer cancel()
			_, err := w.log.conn.JetStream.Publish(ctx, w.subject, message, jetstream.WithExpectLastSequence(w.written-1))
			return err
		})
		// A resend is refused if the first try was stored.
		if refused, ok := errors.AsType[*jetstream.APIError](err); !ok || refused.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
			return err
		}
	}
	stored, err := w.log.MessageData(ctx, w.written)
	if err == nil && !bytes.Equal(stored, message) {
		return errWrittenMeanwhile
	}
	return err
}
