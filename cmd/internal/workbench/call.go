package workbench

import (
	"time"

	"github.com/oklog/ulid/v2"

	"graph/cmd/internal/app"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
)

const (
	maxTimelineRows = 400
	maxIndent       = 8
	minSpanPercent  = 0.4
)

type callPage struct {
	callindex.Call
	Sealed   bool
	Timeline []span
	// Hidden counts the rows that the timeline has no room for.
	Hidden int
}

// A span is one row of a timeline. Left and Width are percents of the outermost call.
type span struct {
	callindex.Call
	Depth       int
	IsControl   bool
	Left, Width float64
}

func (v *visit) callID() (events.ID, error) {
	id, err := app.ParseCallID(v.r.PathValue("id"))
	if err != nil {
		return id, badRequest(err)
	}
	return id, nil
}

func (b *Workbench) callPage(v *visit) (page callPage, err error) {
	id, err := v.callID()
	if err != nil {
		return page, err
	}
	tree, err := b.runtime.Queries.Outline(v.ctx(), id)
	if err != nil {
		return page, err
	}
	if page.Call = tree.Call; len(tree.Children)+len(tree.Steps) > 0 {
		page.addSpans(tree, 0, time.Now())
	}
	row, err := b.runtime.Queries.Row(v.ctx(), id)
	seal := b.state(v).Seal
	page.Sealed = seal != nil && row.Ending != nil && (seal.Current || row.FinishedSeq > 0 && row.FinishedSeq <= seal.Events)
	return page, err
}

func (p *callPage) addSpans(tree *projections.Tree, depth int, now time.Time) {
	if len(p.Timeline) < maxTimelineRows {
		s := span{Call: tree.Call, Depth: min(depth, maxIndent), IsControl: tree.Seq == 0}
		if s.IsControl {
			s.RequestedAt = ulid.Time(s.ID.Time())
		}
		whole := max(lasted(p.Call, now), time.Millisecond).Seconds()
		s.Left = min(max(100*s.RequestedAt.Sub(p.RequestedAt).Seconds()/whole, 0), 100-minSpanPercent)
		s.Width = min(max(100*lasted(s.Call, now).Seconds()/whole, minSpanPercent), 100-s.Left)
		p.Timeline = append(p.Timeline, s)
	} else {
		p.Hidden++
	}
	for _, child := range app.WithControlSteps(tree) {
		p.addSpans(child, depth+1, now)
	}
}

func lasted(call callindex.Call, now time.Time) time.Duration {
	if call.DurationMS != nil {
		return time.Duration(*call.DurationMS) * time.Millisecond
	}
	return now.Sub(call.RequestedAt)
}

func (b *Workbench) showCall(v *visit) error {
	page, err := b.callPage(v)
	if err != nil {
		return err
	}
	return b.page(v, frame{Title: page.Tool, Section: "calls"}, "call", page)
}

func (b *Workbench) showCallBody(v *visit) error {
	page, err := b.callPage(v)
	if err != nil {
		return err
	}
	return v.part("call-body", page)
}
