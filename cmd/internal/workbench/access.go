package workbench

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"graph/cmd/internal/web"
	"graph/shapes/jsonvalue"
)

const (
	cookieName = "graph_workbench"
	csrfHeader = "Graph-Csrf"
	// keyMark begins the part of a path that belongs to one session.
	keyMark   = "~"
	keyLength = 12
	// signInLife is how long a sign-in with a token lasts.
	signInLife     = 12 * time.Hour
	maxSignInBytes = 16 << 10

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
)

// A session is one browser. Browsers send a host's cookies to all of its ports, where other users may
// listen. So the cookie holds only under base, a path that they can't guess; and what changes anything
// needs csrf too, which the browser gets once and keeps in storage that belongs to this port alone.
type session struct {
	base, cookie, csrf string
	// bearer is nil for the owner of `graph workbench`.
	bearer  *web.Bearer
	expires time.Time
}

type sessionKey struct{}

func (s *session) isOver() bool {
	return s.bearer != nil && (s.bearer.Life.Err() != nil || time.Now().After(s.expires))
}

type sessions struct {
	mu     sync.Mutex
	byBase map[string]*session
	// code is that of the one link that is yet to be followed, and page is where it leads.
	code, page string
}

func (all *sessions) open(bearer *web.Bearer) *session {
	s := &session{
		base: Root + keyMark + strings.ToLower(rand.Text()[:keyLength]) + "/", cookie: rand.Text(), csrf: rand.Text(),
		bearer: bearer, expires: time.Now().Add(signInLife),
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byBase == nil {
		all.byBase = map[string]*session{}
	}
	maps.DeleteFunc(all.byBase, func(_ string, s *session) bool { return s.isOver() })
	all.byBase[s.base] = s
	return s
}

func (all *sessions) find(base string, r *http.Request) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byBase[base]; s != nil && !s.isOver() {
		for _, cookie := range r.CookiesNamed(cookieName) { // another port may have set one too
			if same(cookie.Value, s.cookie) {
				return s
			}
		}
	}
	return nil
}

func (all *sessions) spend(code string) (page string, ok bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if ok = same(code, all.code); ok {
		all.code = ""
	}
	return all.page, ok
}

func same(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// NewLink returns a link to a page that lets one browser in, once. It voids the link before.
func (b *Workbench) NewLink(page string) string {
	b.sessions.mu.Lock()
	defer b.sessions.mu.Unlock()
	b.sessions.code, b.sessions.page = rand.Text(), page
	return b.site.URL() + Root + "enter?code=" + b.sessions.code
}

func (b *Workbench) serve(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	base, page := Root, strings.TrimPrefix(r.URL.Path, Root)
	if key, rest, _ := strings.Cut(page, "/"); strings.HasPrefix(key, keyMark) {
		base, page = Root+key+"/", rest
	}
	v := &visit{w: w, r: r, session: b.sessions.find(base, r)}
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case reads && strings.HasPrefix(page, "assets/"):
		serveAsset(w, r, page)
	case !b.own && r.Header.Get("Authorization") != "":
		if bearer := b.site.Authorize(w, r, web.FullAccess); bearer != nil {
			b.admit(w, r, &session{base: Root, bearer: bearer}, page)
		}
	case new(http.CrossOriginProtection).Check(r) != nil:
		http.Error(w, "Only the workbench's own pages may do that.", http.StatusForbidden)
	case b.own && page == "enter" && r.Method == http.MethodGet:
		b.answer(v, b.enter)
	case !b.own && page == "sign-in" && r.Method == http.MethodPost:
		b.answer(v, b.signIn)
	case v.session == nil:
		d := door{Next: withQuery(page, r.URL.RawQuery), Seek: true, FromOutside: r.Header.Get("Sec-Fetch-Site") == "cross-site"}
		b.answer(v, func(v *visit) error { return b.showDoor(v, d) })
	case !reads && !same(r.Header.Get(csrfHeader), v.session.csrf):
		http.Error(w, "This browser has lost its key to the workbench. Sign in again, or follow a new link.", http.StatusForbidden)
	default:
		b.admit(w, r, v.session, page)
	}
}

func withQuery(page, query string) string {
	return strings.TrimSuffix(page+"?"+query, "?")
}

func (b *Workbench) admit(w http.ResponseWriter, r *http.Request, s *session, page string) {
	ctx, cancel := b.lifeOf(context.WithValue(r.Context(), sessionKey{}, s), s)
	defer cancel(nil)
	r = r.Clone(ctx)
	r.URL.Path, r.URL.RawPath = "/"+page, ""
	r.Body = http.MaxBytesReader(w, r.Body, jsonvalue.MaxBytes)
	b.pages.ServeHTTP(w, r)
}

// lifeOf also ends when the workbench stops, and when the session's token is revoked.
func (b *Workbench) lifeOf(parent context.Context, s *session) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(b.life, func() { cancel(errors.New("the workbench was stopped")) })
	context.AfterFunc(ctx, func() { stop() })
	if s.bearer != nil {
		stop := context.AfterFunc(s.bearer.Life, func() { cancel(context.Cause(s.bearer.Life)) })
		context.AfterFunc(ctx, func() { stop() })
	}
	return ctx, cancel
}

// A door is the page for those who are not in.
type door struct {
	Own bool
	// Next is the page that was asked for, below any session's base.
	Next, Problem string
	// Seek has the browser try the session that it remembers, since the link may be somebody else's.
	Seek bool
	// FromOutside is set after a click on another site, with which no cookie is sent. The page then asks
	// again by itself: that only reads, and the other site has no handle on the window.
	FromOutside bool
}

func (b *Workbench) showDoor(v *visit, d door) error {
	if d.Own = b.own; !b.own {
		v.w.Header().Set("WWW-Authenticate", `Bearer realm="graph"`)
	}
	if !v.wantsPage() {
		return refusal{http.StatusUnauthorized, errors.New(cmp.Or(d.Problem, "This browser is not signed in. Reload the page."))}
	}
	return v.render(http.StatusUnauthorized, "door", d)
}

func (b *Workbench) enter(v *visit) error {
	page, ok := b.sessions.spend(v.r.URL.Query().Get("code"))
	if !ok {
		return b.showDoor(v, door{Problem: "This link has been used, or is not this workbench's.", Seek: true})
	}
	defer b.onEntered(b)
	return b.welcome(v, nil, page)
}

func (b *Workbench) signIn(v *visit) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxSignInBytes)
	next := v.r.PostFormValue("next")
	switch bearer, err := b.site.Bearer(v.ctx(), strings.TrimSpace(v.r.PostFormValue("token"))); {
	case err != nil:
		return b.showDoor(v, door{Next: next, Problem: "The token can't be checked just now."})
	case bearer == nil:
		return b.showDoor(v, door{Next: next, Problem: "That token is unknown, or has been revoked."})
	case len(bearer.Grant) > 0:
		return b.showDoor(v, door{Next: next, Problem: "The workbench shows every call, so it needs a token without limits."})
	default:
		return b.welcome(v, bearer, next)
	}
}

// welcome is a page and no redirect: a strict cookie is not sent along redirects that began on another site.
func (b *Workbench) welcome(v *visit, bearer *web.Bearer, page string) error {
	s := b.sessions.open(bearer)
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: s.cookie, Path: s.base, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://"),
	})
	return v.render(http.StatusOK, "welcome", struct{ Base, CSRF, Next string }{s.base, s.csrf, s.base + page})
}

func (b *Workbench) signOut(v *visit) error {
	b.sessions.mu.Lock()
	defer b.sessions.mu.Unlock()
	delete(b.sessions.byBase, v.session.base)
	http.SetCookie(v.w, &http.Cookie{Name: cookieName, Path: v.session.base, MaxAge: -1})
	return nil
}
