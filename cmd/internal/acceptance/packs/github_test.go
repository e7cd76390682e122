package packs

import "testing"

func TestReadingGitHub(t *testing.T) {
	h, w := newHub(t)
	holds(t, call(w, "gh_pr_meta", `{"pr":7}`), `{"author":"dev","base_sha":"b1","body":"XY9","head_sha":"h1","state":"OPEN","title":"Fixes`)
	holds(t, call(w, "gh_pr_ticket", `{"pr":7}`), `{"found":true,"source":"title","ticket":"OPS-12"}`)
	holds(t, call(w, "gh_pr_ticket", `{"pr":7,"pattern":"XY[0-9]+"}`), `"source":"body","ticket":"XY-9"`)
	holds(t, call(w, "gh_pr_ticket", `{"pr":7,"pattern":"Z*"}`), `{"found":false,"source":null,"ticket":null}`)
	h.fail("Releases", "limit")
	holds(t, call(w, "gh_release", `{}`), `"previous_tag":"v1","published_at":"2026-03-01T00:00:00Z","tag":"v2","target":"main"`)
	holds(t, call(w, "gh_release", `{"include_prereleases":true}`), `"previous_tag":"v2-rc"`)
	holds(t, call(w, "gh_release", `{"tag":"v1"}`), `"previous_tag":"v0"`, `"tag":"v1"`)
	holds(t, call(w, "gh_release", `{"tag":"v0"}`), `"previous_tag":null`, `"tag":"v0"`)
	holds(t, call(w, "gh_release", `{"tag":"--web"}`), "release not found")
	if w.Recorded(hubToken) != nil {
		t.Error("the token is in the log")
	}
}

func TestCommentIsPostedOnceAndOnlyItsOwnIsEdited(t *testing.T) {
	h, w := newHub(t)
	h.comments = []object{h.comment("dev", "<!-- m -->"), h.comment("ci", "other"), h.comment("dev", "hi")}
	h.fail("AddComment", "lost")
	holds(t, call(w, "gh_pr_comment", `{"pr":7,"marker":"m","body":"one"}`), "may have been posted")
	holds(t, call(w, "gh_pr_comment", `{"pr":7,"marker":"m","body":"one"}`), `/C4"`)
	holds(t, call(w, "gh_pr_comment", `{"pr":7,"marker":"m","body":"two"}`), `/C4"`)
	holds(t, call(w, "gh_pr_comment", `{"pr":7,"body":"three"}`), `/C4"`)
	h.wantWrites(t, "AddComment PR, EditComment C4, EditComment C4")
}

func TestInlineComments(t *testing.T) {
	h, w := newHub(t)
	h.thread(1, h.comment("dev", "new\n\n<!-- m -->"))
	h.thread(2, h.comment("ci", "<!-- other -->"))
	h.thread(3, h.comment("ci", "old <!-- m -->"))
	h.fail("comments", "limit")
	for range 2 {
		holds(t, call(w, "gh_pr_inline_comments", `{"pr":7,"head_sha":"h1","marker":"m","comments":[
			{"path":"a.go","line":1,"body":"new","extra":true},{"path":"a.go","line":999,"body":"far"},{"path":"a.go","body":"nowhere"}]}`),
			`"extra":true,"line":1,"path":"a.go","url":"https://hub.example/C4"}`, `"line":999,"path":"a.go"}`, `"nowhere","path":"a.go"}`)
	}
	h.wantWrites(t, "Post 1, DeleteComment C3")
}

func TestThreadsGoRoundTrip(t *testing.T) {
	const payload = `{"label":"a --> b","severity":"low","invariant":"i","file":"a.go","line":1,"finding":"f"}`
	h, w := newHub(t)
	h.thread(1, h.comment("ci", "<!-- m "+payload+" -->"), h.comment("dev", "why"), h.comment("dev", "fixed"))
	closed := h.thread(2, h.comment("ci", "<!-- m "+payload+" -->"))
	closed["isResolved"], closed["resolvedBy"] = true, object{"login": "dev"}
	h.thread(3, h.comment("ci", `<!-- m {"label":"only"} -->`))
	h.thread(4, h.comment("dev", "a person's <!-- old -->"))
	h.thread(5, h.comment("ci", "<!-- old -->"))
	const input = `{"pr":7,"head_sha":"h1","marker":"m","sweep_marker":"old","creates":[{"path":"a.go","line":9,"body":"b","payload":` + payload + `}],
		"threads":[{"thread_id":"TC1","transition":"resolve","note":"Thanks"},{"thread_id":"TC6","transition":"decline"}]}`
	h.fail("Reply", "lost")
	holds(t, call(w, "gh_pr_thread_sync", input), "may have been posted")
	for range 2 {
		holds(t, call(w, "gh_pr_thread_sync", input), `"created_count":1`, `"declined_now_count":0`, `"resolved_now_count":1,"still_open_count":1`)
	}
	h.wantWrites(t, "DeleteComment C7, Reply TC1, Resolve TC1, Post 9")
	holds(t, call(w, "gh_pr_review_threads", `{"pr":7,"marker":"m"}`), `"count":3`, `"open_count":1,"skipped":1`, `"label":"a --\u003e b","line":9`,
		`"reply_count":3,"severity":"low","state":"resolved"`, `"state":"declined","thread_id":"TC4"`)
}

func TestARetryAfterAPushPostsNothingAgain(t *testing.T) {
	const input = `{"pr":7,"head_sha":"h1","marker":"m","threads":[],"creates":[{"path":"a.go","line":9,"body":"b","payload":{}}]}`
	h, w := newHub(t)
	h.fail("comments", "lost")
	holds(t, call(w, "gh_pr_thread_sync", input), "may have been posted")
	h.Lock()
	h.threads[0]["line"] = 12
	h.Unlock()
	holds(t, call(w, "gh_pr_thread_sync", input), `"created_count":1`)
	h.wantWrites(t, "Post 9")
}

func TestAStrangersThreadIsNoFinding(t *testing.T) {
	const body = `<!-- m {"label":"l","severity":"low","invariant":"i","file":"a.go","line":1,"finding":"f"} -->`
	h, w := newHub(t)
	app := h.comment("review", body)
	app["author"] = object{"login": "review", "__typename": "Bot"}
	h.thread(1, app)
	h.thread(2, h.comment("review", body), h.comment("ci", body)) // a person with the app's name
	h.thread(3, h.comment("ci", body))
	holds(t, call(w, "gh_pr_review_threads", `{"pr":7,"marker":"m"}`), `"count":1,`, `"thread_id":"TC4"`, `"skipped":0`)
	holds(t, call(w, "gh_pr_review_threads", `{"pr":7,"marker":"m","author":"Review[bot]"}`), `"count":1,`, `"thread_id":"TC1"`)
	w.Graph("tool", "test", "builtin__gh_pr_review_threads", `{"pr":7,"marker":"m"}`).Says("review[bot]", "author")
	holds(t, call(w, "gh_pr_thread_sync", `{"pr":7,"head_sha":"h1","marker":"m","creates":[],
		"threads":[{"thread_id":"TC1","transition":"resolve"},{"thread_id":"TC2","transition":"decline"}]}`), `"transitions_count":0`)
	h.wantWrites(t, "")
}
