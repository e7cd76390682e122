package events

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"graph/shapes/jsonvalue"
)

const maxLineBytes = 1 << 20 // of the log: NATS's default limit for a message

var (
	errNotExport = errors.New("it is not an export of a graph log")
	errCutShort  = errors.New("it is cut short: the line that ends an export is missing")
)

// An exported line is a line of the log, with the large payload that came before it. Its bytes last until the next is read.
type exported struct {
	line []byte
	// raw marks a line that did not count.
	raw     bool
	object  string
	payload []byte
}

// record is the line as it will be read from subject, which is where it belongs.
func (e exported) record() (record Record, subject string) {
	if record, subject = ParseRecord(e.line), voidSubject; !e.raw && record.Unreadable == nil {
		subject = record.subject()
	}
	if record = record.onSubject(subject); record.Unreadable != nil {
		return record, voidSubject
	}
	return record, subject
}

type exportReader struct {
	lines  *bufio.Scanner
	number int
	next   exported
	seen   exportEnd
}

// readExport passes visit each line of the log. It fails unless they are those that the trailer counted.
func readExport(ctx context.Context, from io.Reader, visit func(exported) error) (exportEnd, error) {
	r := exportReader{lines: bufio.NewScanner(from)}
	r.lines.Buffer(make([]byte, 64<<10), maxPayloadBytes+maxLineBytes)
	if err := r.readHeader(); err != nil {
		return exportEnd{}, err
	}
	for line := r.scan(); line != nil; line = r.scan() {
		if bytes.HasPrefix(line, []byte(trailerLine)) {
			return r.readTrailer(line)
		}
		if err := r.take(line); err != nil {
			if r.scan() == nil {
				break // half a last line is where the file was cut
			}
			return exportEnd{}, err
		}
		if r.next.line != nil {
			if err := errors.Join(context.Cause(ctx), visit(r.next)); err != nil {
				return exportEnd{}, err
			}
			r.next = exported{}
		}
	}
	if err := r.lines.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return exportEnd{}, fmt.Errorf("after line %d: %w", r.number, err)
	}
	return exportEnd{}, errCutShort
}

// scan returns the next line that is not blank, or nil.
func (r *exportReader) scan() []byte {
	for r.lines.Scan() {
		r.number++
		if line := bytes.TrimSpace(r.lines.Bytes()); len(line) > 0 {
			return line
		}
	}
	return nil
}

func (r *exportReader) readHeader() error {
	var header exportHeader
	line := bytes.TrimPrefix(r.scan(), []byte("\ufeff"))
	switch {
	case errors.Is(r.lines.Err(), io.ErrUnexpectedEOF):
		return errCutShort
	case r.lines.Err() != nil && len(line) == 0:
		return fmt.Errorf("%w: %w", errNotExport, r.lines.Err())
	case jsonvalue.Unmarshal(line, &header) != nil || header.Format < 1:
		return errNotExport
	case header.Format > exportFormat:
		return fmt.Errorf("it has export format %d, and this graph reads format %d; upgrade graph", header.Format, exportFormat)
	default:
		return nil
	}
}

func (r *exportReader) take(line []byte) error {
	var raw exportRaw
	switch {
	case bytes.HasPrefix(line, []byte(objectLine)):
		name, rest, _ := bytes.Cut(line[len(objectLine):], []byte(objectValue))
		payload := bytes.TrimSuffix(rest, []byte("}"))
		if sum := sha256.Sum256(payload); hex.EncodeToString(sum[:]) != string(name) {
			return fmt.Errorf("line %d: the payload of event %d was altered", r.number, r.seen.Events+1)
		}
		r.next.object, r.next.payload = string(name), bytes.Clone(payload)
		return nil
	case bytes.HasPrefix(line, []byte(eventLine)):
	case bytes.HasPrefix(line, []byte(rawLine)) && jsonvalue.Unmarshal(line, &raw) == nil && !bytes.ContainsRune(raw.Raw, '\n'):
		line, r.next.raw = append([]byte{}, raw.Raw...), true // not nil, even if it is empty
	default:
		return fmt.Errorf("line %d is no part of an export", r.number)
	}
	if len(line) >= maxLineBytes {
		return fmt.Errorf("line %d is longer than the limit of 1 MiB for an event", r.number)
	}
	r.next.line = line
	r.seen.Events, r.seen.CRC = r.seen.Events+1, crc32.Update(r.seen.CRC, crc32.IEEETable, line)
	return nil
}

func (r *exportReader) readTrailer(line []byte) (exportEnd, error) {
	var trailer exportTrailer
	switch {
	case jsonvalue.Unmarshal(line, &trailer) != nil:
		return exportEnd{}, errCutShort
	case r.scan() != nil:
		return exportEnd{}, fmt.Errorf("line %d comes after the end of the export", r.number)
	case r.lines.Err() != nil:
		return exportEnd{}, r.lines.Err()
	case trailer.End.Events != r.seen.Events:
		return exportEnd{}, fmt.Errorf("%w: it holds %d events of %d", errAltered, r.seen.Events, trailer.End.Events)
	case trailer.End.CRC != r.seen.CRC:
		return exportEnd{}, errAltered
	default:
		return trailer.End, nil
	}
}

var errAltered = errors.New("it was changed after it was written")

// verifyExport is [Log.Verify] for an export. Its error is the first loss, if there is one.
func verifyExport(ctx context.Context, open Opener) (report Report, end exportEnd, err error) {
	report, err = audited(nil, func(a *audit) error {
		end, err = open.read(ctx, func(next exported) error {
			record, _ := next.record()
			record.Seq = a.report.Events + 1
			if record.Object != "" && record.Object == next.object {
				record.Payload = next.payload
			}
			a.add(&record, nil)
			return nil
		})
		if err == nil && (end.Root != a.proof.Tree.Root() || end.Absent != a.lacking) {
			return errAltered
		}
		return err
	})
	if len(report.Losses) > 0 && (err == nil || errors.Is(err, errAltered)) {
		err = report.Losses[0]
	}
	return report, end, err
}
