package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"graph/catalog/toolfile"
	"graph/events"
	"graph/executor"
	"graph/executor/command"
	"graph/shapes/jsonvalue"
)

const (
	awkwardSubject = "say \"hi\" \\n \\\t\x1b[1m 100%s $(x) & é😀"
	awkwardAuthor  = `A "B" \C é`
	awkwardPath    = "-a b*é.txt"
)

// repositories returns runners in a repository of two commits and in its shallow clone.
func repositories(t *testing.T) (full, shallow command.Runner) {
	full = newRunner(t, "HOME="+t.TempDir(), "GIT_CONFIG_NOSYSTEM=1")
	shallow = command.Runner{Dir: t.TempDir(), Environ: full.Environ}
	if err := os.WriteFile(filepath.Join(full.Dir, awkwardPath), []byte("one\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"init"},
		{"commit", "--allow-empty", "--allow-empty-message", "--message="},
		{"add", "."},
		{"commit", "--message=" + awkwardSubject},
		{"clone", "--depth=1", "file://" + full.Dir, shallow.Dir},
	} {
		git := exec.Command("git", append([]string{"-c", "user.name=" + awkwardAuthor, "-c", "user.email=a@example.com"}, args...)...)
		git.Dir, git.Env = full.Dir, full.Environ
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args[0], err, out)
		}
	}
	return full, shallow
}

func runExample(t *testing.T, r command.Runner, name, input string) executor.Result {
	t.Helper()
	tool, problems := toolfile.Load("../../.graph/tools/" + name + ".yaml")
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	prepared := tool.Prepare([]byte(input))
	if len(prepared.Problems) > 0 {
		t.Fatal(prepared.Problems)
	}
	return run(t.Context(), r, tool.Exec, string(prepared.Input))
}

func TestExampleTools(t *testing.T) {
	full, shallow := repositories(t)
	for count, r := range map[int]command.Runner{2: full, 1: shallow} {
		var commits []struct {
			Author  string `json:"author"`
			Subject string `json:"subject"`
		}
		got := runExample(t, r, "recent_commits", `{}`)
		err := jsonvalue.Unmarshal(got.Value, &commits)
		if err != nil || len(commits) != count || commits[0].Subject != awkwardSubject || commits[0].Author != awkwardAuthor {
			t.Errorf("want %d commits, got %s, %v", count, got.Value, err)
		}
	}
	expect(t, runExample(t, shallow, "recent_commits", `{"ref":"HEAD..HEAD"}`), events.StatusOK, `[]`)

	for _, name := range []string{"recent_commits", "show_commit"} {
		if got := runExample(t, shallow, name, `{"ref":"--output=written"}`); got.Status != events.StatusError {
			t.Errorf("%s took a ref as an option: %s", name, got.Value)
		}
	}
	if got := runExample(t, shallow, "uncommitted_changes", `{}`); !strings.HasPrefix(string(got.Value), `{"text":"## `) || strings.Contains(string(got.Value), "written") {
		t.Errorf("want a clean working tree, got %s", got.Value)
	}
	for name, input := range map[string]string{"show_commit": `{}`, "file_history": `{"path":"` + awkwardPath + `"}`} {
		if got := runExample(t, shallow, name, input); got.Status != events.StatusOK || !strings.Contains(string(got.Value), "100%s $(x)") {
			t.Errorf("%s: got %s", name, got.Value)
		}
	}
}
