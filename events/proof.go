package events

import (
	"fmt"
	"slices"
	"sort"

	"graph/events/seal"
)

// foldReach is how many lines may lie between a seal and those that it covers for a view still to check it.
const foldReach = 8192

// A Proof is the fold of the seal tree over every line, with what its seals and acceptances say.
// The zero value is that of an empty log.
type Proof struct {
	Tree seal.Tree `json:"tree"`
	// Last is the newest checkpoint that the tree matches.
	Last seal.Checkpoint `json:"last"`
	// Active is the seq of the last line that is not a seal.
	Active   uint64       `json:"active"`
	Accepted []Acceptance `json:"accepted"`
	// Forgiven holds the events whose payloads were accepted as lost.
	Forgiven map[ID]bool `json:"forgiven"`
	// Missed holds the large payloads that this fold has gone on without.
	Missed map[string]bool `json:"missed"`
	// Absent holds the large payloads that are lacking, and that no seal has had as stored: see [Record.MayLackPayload].
	Absent []Loss `json:"absent"`
	// Judged is the last line of which a seal has said whether its payload was stored.
	Judged uint64 `json:"judged"`

	// reach replaces foldReach, if it is set.
	reach uint64
	// signed, if set, is told of each checkpoint with a good signature, and whether it was out of reach.
	signed func(checkpoint seal.Checkpoint, unchecked bool)
}

// Unsealed reports whether anything but seals has come since the last seal.
func (p *Proof) Unsealed() bool {
	return p.Active > p.Last.Size
}

// Add folds the next line. It returns losses with those that the line shows, and without those that it accepts.
func (p *Proof) Add(record *Record, losses []Loss) []Loss {
	switch record.Kind {
	case LogSealed:
		_, losses = p.check(record, record.Seal.Checkpoint, losses)
	case LogDamaged:
		losses = p.accept(record, losses)
	}
	if record.Kind != LogSealed {
		p.Active = record.Seq
	}
	p.Tree.Add(record.Leaf)
	if reach := max(p.reach, foldReach); uint64(len(p.Tree.Waiting)) >= 2*reach {
		p.Tree.Settle(p.Tree.Size() - reach)
	}
	return losses
}

// check reports whether the tree matches the checkpoint that record holds.
func (p *Proof) check(record *Record, text string, losses []Loss) (bool, []Loss) {
	checkpoint, err := seal.Open(text)
	if err != nil {
		reason := fmt.Sprintf("%s: the seal at event %d is bad: %s", ErrDamaged, record.Seq, err)
		return false, append(losses, Loss{Kind: BrokenSeal, Seq: record.Seq, Reason: reason})
	}
	if record.Kind == LogSealed { // behind a lost line, it claims more lines than there are
		losses = p.judgeAbsent(min(checkpoint.Size, record.Seq), record.Seal.Absent, losses)
	}
	outOfReach := checkpoint.Size < p.Tree.Settled
	if p.signed != nil {
		p.signed(checkpoint, outOfReach && !linesDiffer(losses))
	}
	switch {
	case outOfReach:
	case p.Tree.Settle(checkpoint.Size) && p.Tree.SettledRoot() == checkpoint.Root:
		p.Last = checkpoint
		return true, losses
	case !linesDiffer(losses): // after one lost or altered line no seal matches, and that is no news
		losses = append(losses, mismatch(BrokenSeal, min(p.Last.Size+1, checkpoint.Size), checkpoint, fmt.Sprintf("the seal at event %d", record.Seq)))
	}
	return false, losses
}

// judgeAbsent takes the absent payloads that a seal of size lines is the first to cover for lost, if its host lacked fewer.
func (p *Proof) judgeAbsent(size uint64, lacked int, losses []Loss) []Loss {
	under := func(size uint64) int {
		return sort.Search(len(p.Absent), func(i int) bool { return p.Absent[i].Seq > size })
	}
	if from, to := under(p.Judged), under(size); to > max(from, lacked) {
		losses = append(losses, p.Absent[from:to]...)
		p.Absent = slices.Delete(p.Absent, from, to)
	}
	p.Judged = max(p.Judged, size)
	return losses
}

func linesDiffer(losses []Loss) bool {
	return slices.ContainsFunc(losses, func(l Loss) bool { return l.Kind != LostPayload })
}

// mismatch blames the lines from first to the end of checkpoint.
func mismatch(kind LossKind, first uint64, checkpoint seal.Checkpoint, name string) Loss {
	return Loss{Kind: kind, Seq: first, Through: checkpoint.Size, Reason: fmt.Sprintf(
		"%s: something in %s was removed, moved or changed since %s was signed", ErrDamaged, eventRange(first, checkpoint.Size), name)}
}

func (p *Proof) accept(record *Record, losses []Loss) []Loss {
	damage := record.Damage
	p.Accepted = append(p.Accepted, Acceptance{Seq: record.Seq, At: record.At, By: *record.By, Losses: damage.Losses, Count: damage.Count})
	if p.Forgiven == nil {
		p.Forgiven, p.Missed = map[ID]bool{}, map[string]bool{}
	}
	for _, loss := range slices.Concat(losses, p.Absent) {
		if loss.Object != "" {
			p.Missed[loss.Object] = true
		}
	}
	for _, id := range damage.Payloads {
		p.Forgiven[id] = true
	}
	p.Absent = slices.DeleteFunc(p.Absent, p.forgives)
	losses = slices.DeleteFunc(losses, func(l Loss) bool { return p.forgives(l) || slices.Contains(damage.Losses, l) })
	unchanged, losses := p.check(record, damage.Checkpoint, losses)
	if !unchanged {
		return losses
	}
	// A gap at the very end is numbered as the first line after those that were left.
	return slices.DeleteFunc(losses, func(l Loss) bool { return l.Kind != LostPayload && l.Seq <= p.Last.Size+1 })
}

// Excuses reports whether loss is no news: it has been accepted, or its payload may never have been stored.
func (p *Proof) Excuses(loss Loss) bool {
	return p.forgives(loss) || slices.ContainsFunc(p.Absent, func(l Loss) bool { return l.Event == loss.Event && l.Object == loss.Object })
}

// forgives reports whether loss is that of a payload, and has been accepted.
func (p *Proof) forgives(loss Loss) bool {
	return loss.Kind == LostPayload && p.Forgiven[loss.Event]
}
