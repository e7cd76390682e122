// Package history tests the catalog's history, pins, search and import from outside.
package history

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"graph/cmd/internal/graphtest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"notes-server": serveNotes})
}

func TestTranscripts(t *testing.T) {
	graphtest.Scripts(t, "testdata")
}

// serveNotes is an MCP server with a tool for each "name: description" line of offered.txt.
// It leaves the file started, and a file ran-NAME for each tool that is called.
func serveNotes() {
	offered, err := os.ReadFile("offered.txt")
	if err == nil {
		err = os.WriteFile("started", nil, 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
	notes := server.NewMCPServer("notes", "1")
	for line := range strings.Lines(string(offered)) {
		name, description, _ := strings.Cut(strings.TrimSpace(line), ": ")
		notes.AddTool(mcp.NewTool(name, mcp.WithDescription(description)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("done"), os.WriteFile("ran-"+name, nil, 0o600)
		})
	}
	if err := server.ServeStdio(notes); err != nil {
		log.Fatal(err)
	}
}
