package projections

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/seal"
	"graph/events/wallclock"
)

const sealMethod broker.Method[none, seal.Checkpoint] = "graph.query.seal"

// SealState is how far the log is sealed.
type SealState struct {
	Events uint64    `json:"events"`
	At     time.Time `json:"at"`
	Key    string    `json:"key"`
	// Current is set if nothing but seals has come since.
	Current bool `json:"current"`
}

// StateOf describes a seal on a log whose last event that is no seal is active. It is nil for no seal.
func StateOf(checkpoint *seal.Checkpoint, active uint64) *SealState {
	if checkpoint == nil || checkpoint.Text == "" {
		return nil
	}
	return &SealState{Events: checkpoint.Size, At: checkpoint.At, Key: checkpoint.Key, Current: active <= checkpoint.Size}
}

// Seal has the host seal the log, unless it is sealed, and returns the checkpoint.
func (c *Client) Seal(ctx context.Context) (seal.Checkpoint, error) {
	return sealMethod.Call(ctx, c.conn, none{})
}

// Seal returns a checkpoint of every append that had returned before the call, and
// appends it unless it is the last seal. It signs nothing for a damaged log.
func (s *Service) Seal(ctx context.Context) (checkpoint seal.Checkpoint, err error) {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	var due bool
	var absent int
	err = s.Read(ctx, func(v *Views) (err error) {
		if damage := s.damage(v); damage != nil {
			return *damage
		}
		if err := s.extendsOwnSeal(&v.Proof); err != nil {
			return err
		}
		checkpoint, due, absent = v.Proof.Last, v.Proof.Unsealed(), len(v.Proof.Absent)
		if due || checkpoint.Text == "" {
			checkpoint, err = s.sign(&v.Proof)
		}
		return err
	})
	if err != nil || !due {
		return checkpoint, err
	}
	body := &events.Seal{Checkpoint: checkpoint.Text, Absent: absent}
	if err := s.log.Append(ctx, events.Draft{Event: events.Event{Kind: events.LogSealed, Seal: body}}); err != nil {
		return checkpoint, err
	}
	// The file must never be ahead of the views, which pass over a seal that a flood of calls has left far behind.
	var last seal.Checkpoint
	if err := s.Read(ctx, func(v *Views) error { last = v.Proof.Last; return nil }); err != nil {
		return checkpoint, err
	}
	return checkpoint, s.witness.noteSeal(last)
}

// extendsOwnSeal notices a log whose seals were taken out or made afresh. The fold has checked those that it has.
func (s *Service) extendsOwnSeal(proof *events.Proof) error {
	own := s.witness.known().Checkpoint
	if own == nil || own.Size < proof.Last.Size || own.Size == proof.Last.Size && own.Root == proof.Last.Root {
		return nil
	}
	loss := Loss{Kind: events.BrokenSeal, Seq: 1, Through: own.Size, Reason: fmt.Sprintf(
		"%s: it no longer holds this host's last seal, of %d events", events.ErrDamaged, own.Size)}
	return errors.Join(loss, s.witness.report(loss))
}

// sign makes the host's key when it is first needed. The caller holds s.sealing.
func (s *Service) sign(proof *events.Proof) (seal.Checkpoint, error) {
	if s.key == nil {
		text, err := os.ReadFile(s.files.Key)
		if errors.Is(err, os.ErrNotExist) {
			var made string
			if made, err = seal.GenerateKey(); err == nil {
				text, err = []byte(made), s.witness.keep(s.files.Key, []byte(made))
			}
		}
		if err != nil {
			return seal.Checkpoint{}, fmt.Errorf("the key for seals: %w", err)
		}
		if s.key, err = seal.ParseKey(string(text)); err != nil {
			return seal.Checkpoint{}, fmt.Errorf("%s is not a key (%w); delete it, and the host makes a new one", s.files.Key, err)
		}
	}
	return s.key.Sign(&proof.Tree, wallclock.Now())
}
