// Package packs tests the github and slack packs from outside: git is real, and GitHub and Slack are loopback stand-ins.
package packs

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/cmd/internal/graphtest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"gh": func() { os.Exit(fakeGH(os.Args[1:])) }})
}

func newWorld(t *testing.T) *graphtest.World {
	w := graphtest.New(t)
	w.WriteGlobalConfig("[tools]\npacks = [\"github\", \"slack\"]\n")
	return w
}

// call returns a tool's result as compact JSON with sorted keys, having held it to the tool's declared schema.
func call(w *graphtest.World, tool, input string) string {
	name := "builtin__" + tool
	outcome := graphtest.JSON[struct {
		IsError bool `json:"isError"`
		Result  any  `json:"result"`
	}](w.Graph("tool", "test", name, input, "--json"))
	compact, err := json.Marshal(outcome.Result)
	w.Must(err)
	if !outcome.IsError {
		shown := graphtest.JSON[app.ToolDetails](w.Graph("tool", "show", name, "--json"))
		declared := catalog.Definition{OutputSchema: shown.OutputSchema}
		if violations := declared.CheckOutput(compact); violations != nil && tool != "jq" { // which declares none
			w.Must(fmt.Errorf("the result of %s breaks its schema: %v", name, violations))
		}
	}
	return string(compact)
}

// holds checks that got has each part, but none that starts with "!".
func holds(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, negated := strings.CutPrefix(part, "!"); strings.Contains(got, text) == negated {
			t.Errorf("want %s in %.1500s", part, got)
		}
	}
}

func TestSwitchingPacks(t *testing.T) {
	w := graphtest.New(t)
	holds(t, w.Graph("tool", "list").Stdout, "builtin__jq", "!git_log", "!slack")
	w.Run("tool", "test", "builtin__git_log").Exits(1).Says(`add "github" to`)
	holds(t, call(w, "jq", `{"data":2,"query":". * 21"}`), "42") // in a child process
	w.Write(".graph/config.toml", "[tools]\npacks = [\"githb\"]\n")
	w.Run("tool", "list").Exits(1).Says(`unknown pack "githb"`, "did you mean")
}
