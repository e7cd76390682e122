package core

import (
	"os"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestExampleTools(t *testing.T) {
	w := graphtest.New(t)
	w.Must(os.CopyFS(w.Path(".graph"), os.DirFS("../../../../.graph")))
	w.Shell(`git init -q; echo one >notes.txt; git add .; git commit -qm 'Say "one"'; echo two >>notes.txt`)
	w.Graph("tool", "validate").Prints("no problems")
	w.Graph("tool", "test", "user__recent_commits", "--fail").Prints(`"subject": "Say \"one\""`, `"author": "Author"`)
	w.Graph("tool", "test", "user__show_commit", "--fail").Prints("notes.txt")
	w.Graph("tool", "test", "user__file_history", "--input", "path=notes.txt", "--fail").Prints(`Author: Say \"one\"`)
	w.Graph("tool", "test", "user__uncommitted_changes", "--fail").Prints(" M notes.txt")
	w.Graph("shape", "show", "user__recent_commits").Prints(`"type": "array"`, `"seen_count": 1,`)
}
