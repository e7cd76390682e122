package packs

import (
	"testing"

	"graph/cmd/internal/graphtest"
)

func withHistory(t *testing.T) *graphtest.World {
	w := newWorld(t)
	w.Shell(`set -e; git init -q -b main; seq 50 >old.txt; echo x >gone; echo x >link; printf 'a\n\nb\n' >text
git add .; git commit -qm First; git tag v1; git update-ref refs/tags/-x HEAD
mkdir 'a b'; git mv old.txt 'a b/né:w.txt'; git rm -q gone link; ln -s text link; printf 'a\0b' >bin; printf 'aé€\r\n' >./--help; printf 'a\n\nc\n' >text
git add .; git commit -qm 'Move "things" (#12)'; git commit -q --allow-empty -m 'Not (#3) last'`).Exits(0)
	return w
}

func TestGitTools(t *testing.T) {
	w := withHistory(t)
	for _, c := range [][]string{
		{"git_log", `{"base":"-x"}`, `"pr":12`, `"pr":null`, `Move \"things\"`, `"count":2,"total":2,"truncated":false`},
		{"git_log", `{"base":"v1","max_commits":1}`, `"count":1,"total":2,"truncated":true`},
		{"git_log", `{"base":"v1","paths":"--help"}`, `"count":1`},
		{"git_log", `{"base":"HEAD"}`, `{"commits":[],"count":0,"total":0,"truncated":false}`},
		{"git_log", `{"base":"--all"}`, `\"--all\" names no commit`},
		{"git_diff", `{"base":"v1","head":"--output=x"}`, `\"--output=x\" names no commit`},
		{"git_diff", `{"base":"v1..HEAD"}`, "not one branch"},
		{"git_diff", `{"base":"HEAD"}`, `{"text":""}`},
		{"git_diff", `{"base":"v1","exclude":"text"}`, "rename to a b/né:w.txt", "Binary files", "!b/text"},
		{"git_diff", `{"base":"v1","paths":"\"a b\"","max_bytes":10}`, `diff --git\n\n[diff truncated: showing 10 of `},
		{"git_changed_files", `{"base":"v1"}`, `"count":6`, `"path":"gone","status":"deleted"`, `"path":"link","status":"type_changed"`,
			`"binary":true,"deletions":0,"old_path":null,"path":"bin"`, `{"additions":1,"binary":false,"deletions":1,"old_path":null,"path":"text"`},
		{"git_changed_files", `{"base":"v1","prefix":"a b/"}`, `"old_path":"old.txt","path":"a b/né:w.txt","status":"renamed"`, `"count":1`},
		{"git_changed_files", `{"base":"v1","prefix":"./te"}`, `"files":["text"]`},
		{"git_file", `{"ref":"HEAD","path":"text","max_bytes":1.0}`, "showing 1 of 5 bytes"},
		{"git_log", `{"base":"v1","max_commits":1e30}`, `"count":2`},
		{"git_changed_files", `{"base":"HEAD","head":"v1"}`, `{"changes":[],"count":0,"files":[]}`},
		{"git_file", `{"ref":"HEAD","path":"--help","max_bytes":5}`, `"aé\n\n[file truncated: showing 3 of 8 bytes]"`},
		{"git_file", `{"ref":"-x","path":"text"}`, `{"text":"a\n\nb\n"}`},
		{"git_file", `{"ref":"HEAD","path":"bin"}`, "[binary file: 3 bytes]"},
		{"git_file", `{"ref":"HEAD","path":"a b"}`, "can't be read as a file"},
		{"git_file", `{"ref":"v9","path":"text"}`, "names no commit"},
		{"git_grep", `{"pattern":"^a..[[:space:]]$"}`, `[{"line":1,"path":"--help","text":"aé€"}]`},
		{"git_grep", `{"pattern":"^4|-x","max_matches":2}`, `"count":2`, `{"line":40,"path":"a b/né:w.txt","text":"40"}`, `"truncated":true`},
		{"git_grep", `{"pattern":"--nothing"}`, `{"count":0,"matches":[],"truncated":false}`},
		{"git_grep", `{"pattern":"("}`, `"error"`},
	} {
		holds(t, call(w, c[0], c[1]), c[2:]...)
	}
}

func TestGitSettingsChangeNothing(t *testing.T) {
	w := withHistory(t)
	all := func(w *graphtest.World) string {
		const input = `{"base":"v1","ref":"HEAD","path":"text","pattern":"a"}`
		return call(w, "git_log", input) + call(w, "git_diff", input) + call(w, "git_changed_files", input) + call(w, "git_file", input) + call(w, "git_grep", input)
	}
	before := all(w)
	w.Shell(`set -e; git replace HEAD~1 v1; printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" >spy; chmod +x spy
printf '* diff=x\n--help -diff\n' | tee .gitattributes >.git/info/attributes
for scope in --local --global; do
  for key in diff.external diff.x.textconv core.fsmonitor core.pager gpg.program; do git config $scope $key "$PWD/spy"; done
  for pair in color.ui=always diff.noprefix=true diff.renames=false diff.context=0 diff.relative=true core.abbrev=20 grep.column=true \
    log.showSignature=true i18n.logOutputEncoding=UTF-16 core.bigFileThreshold=1; do git config $scope "${pair%=*}" "${pair#*=}"; done
done`).Exits(0)
	if after := all(w.In("a b").WithEnv("GIT_DIFF_OPTS=-u0", "GIT_EXTERNAL_DIFF="+w.Path("spy"))); after != before {
		t.Errorf("got %s\nwant %s", after, before)
	}
	holds(t, before, `!"error"`)
	w.Shell("test ! -e ran").Exits(0)
}

func TestShallowClone(t *testing.T) {
	w := withHistory(t)
	w.Shell(`git clone -q --depth 2 "file://$PWD" ../shallow`).Exits(0)
	clone := w.In("../shallow")
	holds(t, call(clone, "git_log", `{"base":"v1"}`), "shallow clone", "--unshallow")
	holds(t, call(clone, "git_log", `{"base":"HEAD~1"}`), `"total":1`)
	clone.Shell("git fetch -q --depth 1 origin tag v1").Exits(0)
	for _, tool := range []string{"git_log", "git_diff", "git_changed_files"} {
		holds(t, call(clone, tool, `{"base":"v1"}`), "shallow clone lacks")
	}
}
