package models_test

import (
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/model/modeltest"
	"graph/projections/usage"
)

func TestMain(m *testing.M) { graphtest.Main(m, nil) }

var (
	say = modeltest.Say
	use = modeltest.Use
)

// withModel is a world whose default model is a stand-in that gives these replies.
func withModel(t *testing.T, protocol modeltest.Protocol, replies ...modeltest.Reply) (*graphtest.World, *modeltest.Server) {
	w := graphtest.New(t)
	server := modeltest.New(t, protocol, replies...)
	w.Write(".graph/config.toml", server.Config())
	return w, server
}

func configure(w *graphtest.World, lines string) {
	w.Write(".graph/config.toml", w.Read(".graph/config.toml")+lines)
}

// tagsTool writes user__tags, which adds a line to the file runs each time.
func tagsTool(w *graphtest.World) {
	w.ShellTool("tags", `echo run >> runs; echo '[{"tagName":"v2.0","id":9223372036854775807}]'`)
}

func runs(w *graphtest.World) int { return strings.Count(w.Read("runs"), "\n") }

type answer struct {
	Content       string      `json:"content"`
	ToolCallsMade int         `json:"tool_calls_made"`
	Thread        string      `json:"thread_id"`
	Call          string      `json:"call"`
	Usage         usage.Total `json:"usage"`
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%.3000s", part, text)
		}
	}
}

func asked(t *testing.T, server *modeltest.Server, want int) {
	t.Helper()
	if got := len(server.Requests()); got != want {
		t.Errorf("the model got %d requests, want %d", got, want)
	}
}
