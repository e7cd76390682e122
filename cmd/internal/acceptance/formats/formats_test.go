// Package formats holds graph to the data that earlier versions stored. The
// files under testdata were written by such a version, and must never be regenerated.
package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/shapes/jsondiff"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, nil)
}

// inFormat1 is a world in the project that made the sample, which $SAMPLE names.
func inFormat1(t *testing.T) *graphtest.World {
	w := graphtest.New(t).WithDataDir("data")
	sample, err := filepath.Abs("testdata/1")
	w.Must(err)
	w.Must(os.CopyFS(w.Dir, os.DirFS(filepath.Join(sample, "project"))))
	return w.WithEnv("SAMPLE=" + sample)
}

const unpack = `mkdir "$GRAPH_DATA_DIR" && tar -xzf "$SAMPLE/data.tar.gz" -C "$GRAPH_DATA_DIR"`

func TestFormat1OpensWhole(t *testing.T) {
	for name, restore := range map[string]string{"directory": unpack, "export": `graph log import "$SAMPLE/export.jsonl.zst"`} {
		t.Run(name, func(t *testing.T) {
			w := inFormat1(t)
			w.Shell(restore).Exits(0)
			w.Shell(`graph log verify --strict --against "$SAMPLE/checkpoint"`).Exits(0)
			array := func(lines string) string { return "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]" }
			stillSays(t, array(w.Shell(`gzip -dc "$SAMPLE/calls.jsonl.gz"`).Stdout), array(w.Graph("call", "export", "--all", "--format=jsonl").Stdout))
			stillSays(t, w.Shell(`cat "$SAMPLE/shapes.json"`).Stdout, w.Graph("shape", "list", "--json").Stdout)
			stillSays(t, w.Shell(`cat "$SAMPLE/tokens.json"`).Stdout, w.Graph("token", "list", "--all", "--json").Stdout)

			// The same file still feeds the same shape.
			w.Graph("tool", "test", "user__say", `{"text":"1"}`)
			w.Graph("shape", "show", "user__say").Prints(`"seen_count": 3`)
		})
	}
}

// stillSays allows for members that were added since.
func stillSays(t *testing.T, then, now string) {
	t.Helper()
	changes, more := jsondiff.Compare([]byte(then), []byte(now))
	for _, change := range changes {
		if change.Before != nil {
			t.Errorf("%s was %s, and is %s", change.Path, change.Before, change.After)
		}
	}
	if len(then) < 100 || more > 0 {
		t.Errorf("the sample has %d bytes, and %d changes went unchecked", len(then), more)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	w := inFormat1(t)
	const fingerprint = `cd "$GRAPH_DATA_DIR" && find . -type f -exec cksum {} + | sort`
	before := w.Shell(fmt.Sprintf(`%s && echo 2 >"$GRAPH_DATA_DIR/log-format" && %s`, unpack, fingerprint)).Exits(0).Stdout
	for _, command := range []string{"call list", "tool test builtin__reshape -i shape=1", "log verify", "serve"} {
		w.Run(strings.Fields(command)...).Exits(1).Says("format 2")
	}
	w.Shell(fingerprint).Is(before)

	w.Write("newer.jsonl", `{"graph_export":2}`+"\n")
	w.WithDataDir("empty").Run("log", "import", "newer.jsonl").Exits(1).Says("format 2")
}
