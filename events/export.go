package events

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"

	"graph/events/seal"
	"graph/shapes/jsonvalue"
)

// An export is JSON lines: a header, the log's lines, and a trailer. docs/proof.md describes it.
const (
	exportFormat = 1

	eventLine   = `{"event":`
	objectLine  = `{"object":"` // a large payload, before the line that names it
	objectValue = `","payload":`
	rawLine     = `{"raw":` // a line that does not count, in base64
	trailerLine = `{"end":`

	exportBuffer = 1 << 20
)

type exportHeader struct {
	Format int `json:"graph_export"`
}

type exportRaw struct {
	Raw []byte `json:"raw"`
}

type exportTrailer struct {
	End exportEnd `json:"end"`
}

// exportEnd shows that an export is whole, also where no seal covers it.
type exportEnd struct {
	Events uint64    `json:"events"`
	Root   seal.Hash `json:"root"`
	// CRC is the CRC-32 of the log's lines, without their newlines.
	CRC uint32 `json:"crc32"`
	// Absent counts the large payloads that the log itself lacked.
	Absent int `json:"absent,omitzero"`
}

// Export writes the whole log with its payloads, and verifies it on the way.
// If the report has losses, what was written must be thrown away: it would not import.
func (l *Log) Export(ctx context.Context, to io.Writer, claims ...Claim) (Report, error) {
	extent, err := l.Extent(ctx)
	if err != nil {
		return Report{}, err
	}
	return export(bufio.NewWriterSize(to, exportBuffer), newAudit(claims), func(a *audit, visit func(*Record) error) error {
		return l.audit(ctx, extent, a, visit)
	})
}

// export writes each record that read has fed to a.
func export(out *bufio.Writer, a *audit, read func(*audit, func(*Record) error) error) (Report, error) {
	if err := writeLine(out, jsonvalue.MustMarshal(exportHeader{Format: exportFormat})); err != nil {
		return Report{}, err
	}
	var crc uint32
	err := read(a, func(record *Record) error {
		crc = crc32.Update(crc, crc32.IEEETable, record.Line)
		return exportRecord(out, record)
	})
	if err != nil {
		return Report{}, err
	}
	end := exportEnd{Events: a.proof.Tree.Size(), Root: a.proof.Tree.Root(), CRC: crc, Absent: a.lacking}
	if err := writeLine(out, jsonvalue.MustMarshal(exportTrailer{End: end})); err != nil {
		return Report{}, err
	}
	return a.finish(), out.Flush()
}

func exportRecord(out *bufio.Writer, record *Record) error {
	if record.Object != "" && record.Payload != nil {
		if bytes.ContainsRune(record.Payload, '\n') {
			return fmt.Errorf("the payload of event %d is not compact JSON", record.Seq)
		}
		if err := writeLine(out, []byte(objectLine+record.Object+objectValue), record.Payload, []byte("}")); err != nil {
			return err
		}
	}
	if record.Unreadable != nil {
		return writeLine(out, jsonvalue.MustMarshal(exportRaw{Raw: record.Line}))
	}
	return writeLine(out, record.Line)
}

func writeLine(out *bufio.Writer, parts ...[]byte) error {
	for _, part := range parts {
		_, _ = out.Write(part) // the writer keeps its first error
	}
	return out.WriteByte('\n')
}
