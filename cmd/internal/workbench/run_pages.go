package workbench

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// runPatience is how long a request waits for a run to change. Proxies end quiet requests after a minute.
const runPatience = 25 * time.Second

func (b *Workbench) scope(v *visit) (executor.Scope, error) {
	origin, err := b.runtime.Origin(events.SurfaceWorkbench)
	if bearer := v.session.bearer; bearer != nil {
		origin.Actor, origin.ActorKind = bearer.Name, events.ActorToken
	}
	return executor.Scope{Origin: origin}, err
}

func (b *Workbench) runTool(v *visit) error {
	tool, err := b.runtime.Catalog.Lookup(v.ctx(), v.r.PostForm.Get("tool"))
	if err != nil {
		return err
	}
	return b.runFromForm(v, b.runtime.Executor, tool, nil)
}

func (b *Workbench) runFromForm(v *visit, invoker executor.Invoker, tool *catalog.Definition, labels map[string]string) error {
	input, err := readForm(v.r.PostForm, tool.InputSchema)
	if err != nil {
		return err
	}
	scope, err := b.scope(v)
	if err != nil {
		return err
	}
	maps.Copy(scope.Origin.Labels, labels)
	view, _ := b.start(v.session, invoker, executor.Call{Tool: tool.Name, Input: input, Scope: scope}, v.r.PostForm.Has("pause")).snapshot()
	return v.part("run", view)
}

func (b *Workbench) run(v *visit) (*run, error) {
	own := b.runs.of(v.session)
	if i := slices.IndexFunc(own, func(r *run) bool { return r.key == v.r.PathValue("id") }); i >= 0 {
		return own[i], nil
	}
	return nil, refusal{http.StatusNotFound, errors.New("this run is no longer followed here; it is among the calls")}
}

func (b *Workbench) showRunPage(v *visit) error {
	r, err := b.run(v)
	if err != nil {
		return err
	}
	view, _ := r.snapshot()
	return b.page(v, frame{Title: view.Tool, Section: "calls"}, "run-page", view)
}

// showRun waits until the run is past the version that the page has.
func (b *Workbench) showRun(v *visit) error {
	r, err := b.run(v)
	if err != nil {
		return err
	}
	view, changed := r.snapshot()
	if v.query("after") == strconv.Itoa(view.Version) && !view.Ended {
		select {
		case <-changed:
		case <-time.After(runPatience):
		case <-v.ctx().Done():
		}
		view, _ = r.snapshot()
	}
	return v.part("run", view)
}

func (b *Workbench) stopRun(v *visit) error {
	r, err := b.run(v)
	if err == nil {
		r.stop(errors.New("stopped in the workbench"))
	}
	return err
}

func (b *Workbench) answerPrompt(v *visit) error {
	r, err := b.run(v)
	if err != nil {
		return err
	}
	view, _ := r.snapshot()
	i := slices.IndexFunc(view.Prompts, func(p *prompt) bool { return p.Key == v.r.PathValue("key") })
	if i < 0 {
		return refusal{http.StatusConflict, errors.New("that has been answered already")}
	}
	p := view.Prompts[i]
	switch choice := v.r.PostForm.Get("choice"); {
	case p.Question != nil && choice == "yes":
		answer, err := readAnswer(v, p.Question.Schema)
		if err != nil {
			return err
		}
		r.settle(p, reply{answer: answer})
	case p.Question != nil && choice == "no":
		r.settle(p, reply{err: executor.ErrDeclined})
	case choice == "yes":
		r.settle(p, reply{})
	case choice == "no":
		r.settle(p, reply{err: errRefused})
	case choice == "all":
		r.stopPausing()
	default:
		return badRequest(fmt.Errorf("the choice %q is none of yes, no and all", choice))
	}
	return nil
}

// readAnswer refuses an answer that doesn't fit, which would fail the whole run.
func readAnswer(v *visit, answerSchema jsontext.Value) (jsontext.Value, error) {
	compiled, err := schema.Compile(answerSchema)
	if err != nil {
		return nil, err
	}
	answer, err := readForm(v.r.PostForm, answerSchema)
	if err != nil {
		return nil, err
	}
	answer = compiled.Outline().FillDefaults(answer)
	tree, err := jsonvalue.Decode(answer)
	if problems := compiled.Problems(tree); len(problems) > 0 {
		return nil, badRequest(errors.New(strings.Join(problems, "\n")))
	}
	return answer, err
}
