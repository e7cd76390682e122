package workbench

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"

	"graph/catalog"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// seenHeader carries how far the log had come when a live part of a page was last rendered.
const seenHeader = "Graph-Seen"

// A visit is one request. Its session is nil at the door.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	session *session
}

type handler func(*visit) error

// A refusal is an error with the status that it calls for.
type refusal struct {
	status int
	error
}

func badRequest(err error) error { return refusal{http.StatusBadRequest, err} }

func (v *visit) ctx() context.Context { return v.r.Context() }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

func (v *visit) wantsPage() bool { return strings.Contains(v.r.Header.Get("Accept"), "text/html") }

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// send can't report a failed write to anybody.
func (v *visit) send(status int, contentType string, body []byte) error {
	v.w.Header().Set("Content-Type", contentType)
	v.w.WriteHeader(status)
	_, _ = v.w.Write(body)
	return nil
}

func (v *visit) render(status int, name string, data any) error {
	html, err := execute(name, data)
	if err != nil {
		return err
	}
	return v.send(status, "text/html; charset=utf-8", []byte(html))
}

// part sends a piece of a page.
func (v *visit) part(name string, data any) error { return v.render(http.StatusOK, name, data) }

func (v *visit) json(value any) error {
	return v.send(http.StatusOK, "application/json", jsonvalue.MustMarshal(value))
}

// A frame is what stands around every page.
type frame struct {
	Title, Section string

	Base, Project, Token string
	Own                  bool
	State                state
	Body                 template.HTML
}

func (b *Workbench) page(v *visit, f frame, name string, data any) error {
	return b.pageWithStatus(v, http.StatusOK, f, name, data)
}

func (b *Workbench) pageWithStatus(v *visit, status int, f frame, name string, data any) (err error) {
	f.Base, f.Own, f.State = v.session.base, b.own, b.state(v)
	if dir := b.runtime.Config.Dir; dir != "" {
		f.Project = filepath.Base(dir)
	}
	if v.session.bearer != nil {
		f.Token = v.session.bearer.Name
	}
	if f.Body, err = execute(name, data); err != nil {
		return err
	}
	return v.render(status, "frame", f)
}

func (b *Workbench) answer(v *visit, handle handler) {
	var err error
	if v.session != nil && v.r.Method == http.MethodPost {
		if err = v.r.ParseForm(); err != nil {
			err = badRequest(fmt.Errorf("the form can't be read; it may take %d MiB: %w", jsonvalue.MaxBytes>>20, err))
		}
	}
	if err == nil {
		err = handle(v)
	}
	if err == nil {
		return
	}
	status := statusOf(err)
	slog.Debug("page refused", "status", status, "error", err)
	title := http.StatusText(status)
	problem := struct{ Title, Text string }{title, err.Error()}
	if v.session == nil || !v.wantsPage() || b.pageWithStatus(v, status, frame{Title: title}, "problem", problem) != nil {
		http.Error(v.w, err.Error(), status)
	}
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	if errors.Is(err, projections.ErrNoSuchCall) || errors.Is(err, catalog.ErrUnknownTool) || errors.Is(err, fs.ErrNotExist) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// whenChanged spares a part that is asked for again and again its queries, while nothing has happened.
func (b *Workbench) whenChanged(show handler) handler {
	return func(v *visit) error {
		extent, err := b.runtime.Log.Extent(v.ctx())
		if err != nil {
			return err
		}
		seen := fmt.Sprint(extent.LastMessage, b.runs.open(v.session))
		if v.w.Header().Set(seenHeader, seen); v.r.Header.Get(seenHeader) == seen {
			v.w.WriteHeader(http.StatusNoContent)
			return nil
		}
		return show(v)
	}
}

// state is what the top of every page says.
type state struct {
	projections.Summary
	Unreachable error
	// Runs are those that this person has started.
	Runs []openRun
}

func (b *Workbench) state(v *visit) state {
	status, err := b.runtime.Host.Status(v.ctx())
	return state{Summary: status.Summary, Unreachable: err, Runs: b.runs.open(v.session)}
}

func (b *Workbench) showState(v *visit) error { return v.part("state", b.state(v)) }
