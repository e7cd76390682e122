package workbench

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/cmd/internal/web"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

const (
	// maxLiveSteps bounds what a run shows as it goes. Its call's page has the rest.
	maxLiveSteps  = 200
	keptEndedRuns = 50
)

var errRefused = errors.New("refused in the workbench")

// A run is a call that was started from a page, with what its person has to see and to answer.
type run struct {
	key    string
	bearer *web.Bearer
	stop   context.CancelCauseFunc

	mu      sync.Mutex
	view    runView
	pausing bool
	// changed is closed and replaced whenever the view changes.
	changed chan struct{}
}

type runView struct {
	Key, Tool string
	Version   int
	Call      events.ID // zero until it has started
	Steps     []executor.StepReport
	Dropped   int
	Prompts   []*prompt
	Progress  string

	Ended      bool
	Status     events.Status
	DurationMS *int64
	Problem    error
}

// A prompt is a question, or else a call that waits for leave to run.
type prompt struct {
	Key      string
	Question *executor.Question
	Fields   []field

	Tool, Step, Input string

	reply chan reply
}

type reply struct {
	answer jsontext.Value
	err    error
}

func (r *run) update(change func(*runView)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.view)
	r.view.Version++
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *run) snapshot() (runView, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := r.view
	view.Steps, view.Prompts = slices.Clone(view.Steps), slices.Clone(view.Prompts)
	return view, r.changed
}

func (r *run) person() executor.Person {
	return executor.Person{
		Confirm: r.confirm,
		Step:    func(report executor.StepReport) { r.update(func(v *runView) { v.noteStep(report) }) },
		Started: func(call executor.Call) {
			if call.Scope.Parent.IsZero() {
				r.update(func(v *runView) { v.Call = call.ID })
			}
		},
		Progress: func(_ executor.Call, p executor.Progress) { r.update(func(v *runView) { v.Progress = p.Message }) },
		Ask: func(ctx context.Context, question executor.Question) (jsontext.Value, error) {
			return r.put(ctx, &prompt{Question: &question, Fields: fieldsOf(question.Schema)})
		},
	}
}

func (v *runView) noteStep(report executor.StepReport) {
	report.Depth = min(report.Depth, maxIndent)
	if i := slices.IndexFunc(v.Steps, func(s executor.StepReport) bool { return s.Key == report.Key }); i >= 0 {
		if report.Total == 0 {
			report.Done, report.Total = v.Steps[i].Done, v.Steps[i].Total
		}
		v.Steps[i] = report
		return
	}
	if len(v.Steps) >= maxLiveSteps {
		if i := slices.IndexFunc(v.Steps, func(s executor.StepReport) bool { return s.Depth > 0 && s.Status == events.StatusOK }); i >= 0 {
			v.Steps, v.Dropped = slices.Delete(v.Steps, i, i+1), v.Dropped+1
		}
	}
	v.Steps = append(v.Steps, report)
}

// confirm lets a plan through, since each of its own calls comes here.
func (r *run) confirm(ctx context.Context, tool *catalog.Definition, call executor.Call) error {
	if tool.ReadOnly || call.Scope.Parent.IsZero() || tool.Kind == catalog.KindPlan {
		return nil
	}
	shown, _ := call.Scope.Secrets.JSON(call.Input, tool.Prepare(call.Input).Secret)
	text, _ := jsonvalue.Pretty(shown) // it has been validated
	_, err := r.put(ctx, &prompt{Tool: tool.Name, Step: call.Step, Input: shorten(string(text), nextTextBytes)})
	return err
}

var errAbandoned = errors.New("nobody answered in 12 hours")

func (r *run) put(ctx context.Context, p *prompt) (jsontext.Value, error) {
	p.reply = make(chan reply, 1)
	r.update(func(v *runView) {
		if p.Key = strconv.Itoa(v.Version); p.Question == nil && !r.pausing {
			p.reply <- reply{}
		} else {
			v.Prompts = append(v.Prompts, p)
		}
	})
	// Otherwise an abandoned run would keep its real values in memory for ever.
	defer time.AfterFunc(signInLife, func() { r.stop(errAbandoned) }).Stop()
	select {
	case got := <-p.reply:
		return got.answer, got.err
	case <-ctx.Done():
		r.settle(p, reply{})
		return nil, context.Cause(ctx)
	}
}

// settle gives a prompt its reply, unless it has had one.
func (r *run) settle(p *prompt, with reply) {
	r.update(func(v *runView) {
		if i := slices.Index(v.Prompts, p); i >= 0 {
			v.Prompts = slices.Delete(v.Prompts, i, i+1)
			p.reply <- with
		}
	})
}

// stopPausing lets all calls run, those that wait too.
func (r *run) stopPausing() {
	r.update(func(v *runView) {
		r.pausing = false
		v.Prompts = slices.DeleteFunc(v.Prompts, func(p *prompt) bool {
			if p.Question == nil {
				p.reply <- reply{}
			}
			return p.Question == nil
		})
	})
}

type runs struct {
	running sync.WaitGroup
	mu      sync.Mutex
	all     []*run // the oldest first
}

func (all *runs) add(r *run) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.all) >= keptEndedRuns {
		if i := slices.IndexFunc(all.all, func(r *run) bool { view, _ := r.snapshot(); return view.Ended }); i >= 0 {
			all.all = slices.Delete(all.all, i, i+1)
		}
	}
	all.all = append(all.all, r)
}

// of returns the runs that a session's token, or the owner, has started.
func (all *runs) of(s *session) []*run {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(all.all), func(r *run) bool { return r.bearer != s.bearer })
}

// An openRun is one that can still be answered or stopped.
type openRun struct {
	Key, Tool string
	Waits     bool
}

func (all *runs) open(s *session) (open []openRun) {
	for _, r := range all.of(s) {
		if view, _ := r.snapshot(); !view.Ended {
			open = append(open, openRun{Key: r.key, Tool: view.Tool, Waits: len(view.Prompts) > 0})
		}
	}
	return open
}

// start makes a call that outlasts the request, so that a reload doesn't cancel it.
func (b *Workbench) start(s *session, invoker executor.Invoker, call executor.Call, pausing bool) *run {
	r := &run{key: rand.Text(), bearer: s.bearer, pausing: pausing, changed: make(chan struct{})}
	r.view = runView{Key: r.key, Tool: call.Tool, Status: events.StatusRunning}
	call.Scope.Person = r.person()
	ctx, stop := b.lifeOf(context.Background(), s)
	r.stop = stop
	b.runs.add(r)
	b.runs.running.Go(func() {
		defer stop(nil)
		outcome, err := invoker.Invoke(ctx, call)
		r.update(func(v *runView) {
			v.Ended, v.Call, v.Status, v.DurationMS, v.Problem = true, outcome.ID, outcome.Status, new(outcome.Duration.Milliseconds()), err
		})
	})
	return r
}
