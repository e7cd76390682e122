//go:build node

package mcp

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

// Each test begins with `mcp test`, since a listing gives up on a server that is slow to start, as Node is on a busy machine.

func checkEverything(w *graphtest.World) {
	w.Graph("mcp", "test", "everything")
	w.Graph("tool", "list").Prints("everything__echo", "everything__get-sum")
	w.Graph("tool", "test", "everything__echo", "--input", "message=007", "--fail").Prints("Echo: 007")
	w.Graph("tool", "test", "everything__get-structured-content", "--input", "location=Chicago", "--fail").Prints(`"temperature"`)
	w.Graph("tool", "test", "everything__get-tiny-image", "--fail").Prints(`"mime": "image/png"`)
	w.Graph("call", "file", w.Calls()[0].ID.String(), "1").Prints("\x89PNG")
}

func TestEverythingOverStdio(t *testing.T) {
	w := graphtest.New(t)
	w.WriteGlobalConfig("[mcp.everything]\ncommand = 'mcp-server-everything'\n")
	checkEverything(w)
}

func TestEverythingOverHTTP(t *testing.T) {
	w := graphtest.New(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	port := free.Addr().(*net.TCPAddr).Port
	w.Must(free.Close())
	upstream := w.WithEnv(fmt.Sprint("PORT=", port)).StartProgram("mcp-server-everything", "streamableHttp")
	w.WaitFor("the server to listen", func() bool { return strings.Contains(upstream.Stderr(), "listening") })
	w.WriteGlobalConfig(fmt.Sprintf("[mcp.everything]\nurl = 'http://127.0.0.1:%d/mcp'\n", port))
	checkEverything(w)
}

func TestFilesystem(t *testing.T) {
	w := graphtest.New(t)
	w.WriteGlobalConfig("[mcp.files]\ncommand = 'mcp-server-filesystem'\nargs = ['.']\n")
	w.Graph("mcp", "test", "files")
	w.Graph("mcp", "tools", "files").Prints("files__read_text_file")
	path := "path=" + w.Path("note.txt")
	w.Graph("tool", "test", "files__write_file", "--input", path, "--input", "content=a <b> é", "--fail")
	w.Graph("tool", "test", "files__read_text_file", "--input", path, "--fail").Prints("a <b> é")
	w.Graph("tool", "test", "files__read_text_file", "--input", "path="+w.Path("missing"), "--json").Prints(`"isError": true`, "ENOENT")
}

func TestMemory(t *testing.T) {
	w := graphtest.New(t)
	w.WriteGlobalConfig(fmt.Sprintf("[mcp.memory]\ncommand = 'mcp-server-memory'\nenv = { MEMORY_FILE_PATH = %q }\n", w.Path("memory.jsonl")))
	w.Graph("mcp", "test", "memory")
	w.Graph("mcp", "tools").Prints("memory__read_graph")
	w.Graph("tool", "test", "memory__create_entities", `{"entities": [{"name": "kettle", "entityType": "thing", "observations": ["boils"]}]}`, "--fail")
	w.Graph("tool", "test", "memory__read_graph", "--fail").Prints("kettle", "boils")
}
