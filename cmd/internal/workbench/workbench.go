// Package workbench is graph's face in a browser. Its pages are rendered here, from the
// queries that the command line asks, and its calls take the same path as any other.
package workbench

import (
	"context"
	"net/http"
	"sync"

	"graph/cmd/internal/app"
	"graph/cmd/internal/web"
)

// Root is the path under which the workbench is served.
const Root = "/workbench/"

// A Workbench serves one project.
type Workbench struct {
	runtime *app.Runtime
	site    *web.Server
	// life ends when the server begins to stop, and with it all requests and runs.
	life context.Context
	stop context.CancelFunc
	// own is set under `graph workbench`, where files are edited and no token counts.
	own       bool
	onEntered func(*Workbench)

	pages    http.ServeMux
	sessions sessions
	runs     runs
	payloads payloadCache
	saving   sync.Mutex
}

// Mount serves the pages to holders of a full-access token. They can call saved tools, and edit nothing.
func Mount(ctx context.Context, site *web.Server, runtime *app.Runtime) *Workbench {
	b := &Workbench{runtime: runtime, site: site}
	b.life, b.stop = context.WithCancel(ctx)
	b.route(map[string]handler{
		"GET /{$}":                      func(v *visit) error { return v.redirect(v.session.base + "calls") },
		"GET /state":                    b.whenChanged(b.showState),
		"GET /calls":                    b.showCalls,
		"GET /calls/list":               b.whenChanged(b.showCallList),
		"GET /calls/chart":              b.whenChanged(b.showChart),
		"GET /calls/{id}":               b.showCall,
		"GET /calls/{id}/live":          b.whenChanged(b.showCallBody),
		"GET /calls/{id}/{part}":        b.showPiece,
		"GET /calls/{id}/{part}/whole":  b.sendPayload,
		"GET /calls/{id}/{part}/image":  b.sendInlineImage,
		"GET /calls/{id}/result/file":   b.sendFile,
		"GET /catalog":                  b.showCatalog,
		"GET /catalog/list":             b.showCatalogList,
		"GET /tool":                     b.showTool,
		"GET /tool/activity":            b.whenChanged(b.showToolActivity),
		"GET /tool/observed":            b.whenChanged(b.showObserved),
		"POST /runs":                    b.runTool,
		"GET /runs/{id}":                b.showRunPage,
		"GET /runs/{id}/live":           b.showRun,
		"POST /runs/{id}/stop":          b.stopRun,
		"POST /runs/{id}/prompts/{key}": b.answerPrompt,
		"GET /workers":                  b.showWorkers,
		"GET /workers/live":             b.showRoster,
		"POST /sign-out":                b.signOut,
	})
	site.HandleOpen(Root, http.HandlerFunc(b.serve))
	site.HandleOpen("GET /{$}", http.RedirectHandler(Root, http.StatusSeeOther))
	return b
}

// MountOwn serves the pages, with the editor, to whoever follows a link from [Workbench.NewLink].
// onEntered is told when somebody has.
func MountOwn(ctx context.Context, site *web.Server, runtime *app.Runtime, onEntered func(*Workbench)) *Workbench {
	b := Mount(ctx, site, runtime)
	b.own, b.onEntered = true, onEntered
	b.route(map[string]handler{
		"GET /files":              b.showFiles,
		"GET /edit/{kind}":        b.showEditor,
		"POST /edit/{kind}/check": b.checkDraft,
		"POST /edit/{kind}/draft": b.writeDraft,
		"POST /edit/{kind}/run":   b.runDraft,
		"POST /edit/{kind}/adopt": b.adoptShape,
		"POST /edit/{kind}/save":  b.saveDraft,
	})
	return b
}

func (b *Workbench) route(handlers map[string]handler) {
	for pattern, handle := range handlers {
		b.pages.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			b.answer(&visit{w: w, r: r, session: r.Context().Value(sessionKey{}).(*session)}, handle)
		})
	}
}

// Close stops the runs, and returns once their endings are recorded.
func (b *Workbench) Close() {
	b.stop()
	b.runs.running.Wait()
}
