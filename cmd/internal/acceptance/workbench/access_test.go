package workbench_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestTheLinkWorksOnce(t *testing.T) {
	w := newWorld(t)
	_, link := startWorkbench(w, "tool", "echo")
	stranger := newBrowser(t, link)
	stranger.get("enter?code=").is(http.StatusUnauthorized)
	stranger.get("enter?code=guess").is(http.StatusUnauthorized)

	b := newBrowser(t, link)
	welcome := b.get(link).has("edit/tool?file=tools%2Fecho.yaml")
	b = b.welcomed(welcome)
	base, _ := url.Parse(b.base)
	cookie, err := http.ParseSetCookie(welcome.header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Path != base.Path || len(cookie.Path) < len("/workbench/")+12 {
		t.Errorf("the cookie is %v (%v)", cookie, err)
	}
	calls := b.get("calls").is(http.StatusOK).lacks(b.header.Get("Graph-Csrf"))
	if policy := calls.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}

	token := strings.TrimSpace(w.Graph("token", "create", "full").Stdout)
	for _, address := range []string{link, "enter?code=", "calls", b.base + "calls", b.base + "files"} {
		stranger.get(address).is(http.StatusUnauthorized)
		stranger.with("Authorization", "Bearer "+token).get(address).is(http.StatusUnauthorized)
	}
	stranger.post("sign-in", "token", token).is(http.StatusUnauthorized)
	w.Run("workbench", "tool", "ecko").Exits(1).Says("did you mean user__echo")
	w.Run("workbench", "shape").Exits(2)
}

func TestOnlyItsOwnPagesChangeAnything(t *testing.T) {
	w := newWorld(t)
	b := enter(t, w)
	text := strings.Replace(touchTool, "name: touch", "name: made", 1)
	for _, forged := range []browser{
		b.with("Graph-Csrf", ""), b.with("Graph-Csrf", "guess"), b.with("Host", "rebound.example"),
		b.with("Origin", "http://127.0.0.1:1"), b.with("Origin", "null"), b.with("Sec-Fetch-Site", "same-site"),
	} {
		for _, action := range []string{"edit/tool/save", "edit/tool/run", "runs"} {
			forged.post(action, "text", text, "tool", "user__touch", "json", `{"path":"ran"}`).is(http.StatusForbidden)
		}
	}
	b.get("edit/tool/save").is(http.StatusMethodNotAllowed)
	w.Graph("call", "list").Is("")
	if files := w.Files(".graph/tools"); len(files) != 2 {
		t.Errorf("the tools are %q", files)
	}
}

func TestServeNeedsAFullTokenAndEditsNothing(t *testing.T) {
	w := newWorld(t)
	stranger := newBrowser(t, startServe(w))
	limited := strings.TrimSpace(w.Graph("token", "create", "limited", "--read-only").Stdout)
	full := strings.TrimSpace(w.Graph("token", "create", "full").Stdout)
	stranger.with("Accept", "text/html").get("calls?status=error").is(http.StatusUnauthorized).has("Sign in", `value="calls?status=error"`)
	stranger.get("enter?code=").is(http.StatusUnauthorized)
	stranger.with("Authorization", "Bearer "+limited).get("calls").is(http.StatusForbidden)
	stranger.post("sign-in", "token", limited).is(http.StatusUnauthorized).has("without limits")
	stranger.post("sign-in", "token", "guess").is(http.StatusUnauthorized)

	byHeader := stranger.with("Authorization", "Bearer "+rootToken)
	signedIn := stranger.welcomed(stranger.post("sign-in", "token", full))
	for _, b := range []browser{byHeader, signedIn} {
		b.get("tool?name=user__echo").is(http.StatusOK).lacks("edit/")
		b.get("files").is(http.StatusNotFound)
		for _, action := range []string{"save", "run", "check", "draft", "adopt"} {
			b.post("edit/tool/"+action, "text", echoTool).is(http.StatusNotFound)
		}
		b.result(b.post("runs", "tool", "user__echo", "json", `{"say":0.10}`)).has(`{"said":0.10}`)
	}
	if call := latestCall(w); call.Actor != "full" || call.ActorKind != "token" || call.Surface != "workbench" {
		t.Errorf("the call is %+v", call)
	}

	waiting := signedIn.until(signedIn.post("runs", "tool", "plan__mark"), "Which file?")
	byHeader.post(waiting.find(`data-post="(.*?)"`), "choice", "no").is(http.StatusNotFound)
	w.Graph("token", "revoke", "full")
	w.WaitFor("the session to end", func() bool { return signedIn.get("calls").status == http.StatusUnauthorized })
	w.WaitFor("its run to end", func() bool { return latestCall(w, "--tool", "plan__mark").Status == "cancelled" })

	leaving := stranger.welcomed(stranger.post("sign-in", "token", rootToken))
	leaving.post("sign-out").is(http.StatusOK)
	leaving.get("calls").is(http.StatusUnauthorized)
}
