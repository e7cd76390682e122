// Package graphtest runs graph as its users do: as real processes, each test in a world of its own.
package graphtest

import (
	"flag"
	"maps"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"graph/cmd/internal/cli"
)

// minParallel lets tests that only wait, such as for a dead caller's silence, overlap the rest.
// Many more would starve each other's processes until they met graph's own time limits.
const minParallel = 6

// Main is the TestMain of an acceptance package. It puts the test binary on
// PATH as graph, and as each of the extra commands.
func Main(m *testing.M, extra map[string]func()) {
	commands := map[string]func(){"graph": func() { os.Exit(cli.Main()) }}
	maps.Copy(commands, extra)
	// The command line is parsed later, so -parallel still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(minParallel, runtime.GOMAXPROCS(0))))
	testscript.Main(m, commands)
}
