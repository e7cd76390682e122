package executor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"graph/events"
	"graph/events/wallclock"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

// ErrKeyTaken means that a key stands for a call other than the one that was submitted under it.
var ErrKeyTaken = errors.New("the key was used within 24 hours")

// keyOf is the digest of an input's key, or "" if there is none.
func (s *submitter) keyOf(i int) string {
	if s.Key == "" {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", s.Inputs[i].Line, s.Key))
	return hex.EncodeToString(sum[:16])
}

// adoptKeyed takes the calls that the keys of some inputs stand for, where those are not this submitter's own.
func (s *submitter) adoptKeyed(ctx context.Context, some []int) error {
	if s.Key == "" {
		return nil
	}
	keys := make([]string, len(some))
	for j, i := range some {
		keys[j] = s.keyOf(i)
	}
	holders, err := s.Queries.Keyed(ctx, keys, wallclock.Now())
	if err != nil {
		return err
	}
	var taken []int
	var ids []events.ID
	for j, i := range some {
		if !holders[j].IsZero() && holders[j] != s.receipt.Calls[i] {
			taken, ids = append(taken, i), append(ids, holders[j])
		}
	}
	if len(taken) == 0 {
		return nil
	}
	rows, err := s.Queries.Rows(ctx, ids)
	if err != nil {
		return err
	}
	for j, i := range taken {
		s.Presence.forget(s.receipt.Calls[i])
		if !s.receipt.Calls[i].IsZero() { // it was sent, and doesn't count
			s.receipt.Calls[i], s.receipt.Sent = events.ID{}, s.receipt.Sent-1
		}
		if err := s.compare(ctx, i, rows[j]); err != nil {
			return s.failed(i, err)
		}
		s.receipt.Calls[i] = ids[j]
		if s.receipt.Known++; s.receipt.Known == 1 && rows[j].Call.Batch != nil {
			s.receipt.Batch = *rows[j].Call.Batch
		}
	}
	return nil
}

// compare can't tell one secret from another: the log has neither, nor a hash that could be guessed at.
func (s *submitter) compare(ctx context.Context, i int, row callindex.Row) (err error) {
	earlier := row.Call
	if earlier.InputTruncated {
		if earlier, err = s.Queries.Whole(ctx, row); err != nil {
			return err
		}
	}
	input, _ := s.redacted(i)
	// The earlier one may have been recorded before any schema marked its secrets.
	marked, _ := s.Log.NewSecrets().JSON(earlier.Input, s.marks[i])
	now, _ := jsonvalue.Sorted(input) // all are valid
	then, _ := jsonvalue.Sorted(earlier.Input)
	thenMarked, _ := jsonvalue.Sorted(marked)
	var difference string
	switch {
	case earlier.Tool != s.Name:
		difference = "of " + earlier.Tool
	case earlier.Queue == nil || *earlier.Queue != s.Queue:
		difference = "on another queue"
	case !bytes.Equal(now, then) && !bytes.Equal(now, thenMarked):
		difference = "with other input"
	default:
		return nil
	}
	return fmt.Errorf("%w for call %s %s; choose another key", ErrKeyTaken, earlier.ID, difference)
}
