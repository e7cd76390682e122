//go:build node

package shapes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"graph/shapes/jsonvalue"
)

func TestTypeScriptCompilesAndAcceptsEveryResult(t *testing.T) {
	sets := [][]string{nil, awkwardResults(), {object(300, `"%d":[1,null]`)}}
	random := rapid.Custom(func(t *rapid.T) []string { return drawResults(t, awkwardKeys()) })
	for seed := range 100 {
		sets = append(sets, random.Example(seed))
	}
	var source strings.Builder
	for i, results := range sets {
		source.WriteString(shapeOf(results...).TypeScript(fmt.Sprint(i)))
		for j, result := range results {
			fmt.Fprintf(&source, "export const value%d_%d: Result%[1]d = %[3]s;\n", i, j, must(jsonvalue.Sorted([]byte(result))))
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "results.ts"), []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	tsc := exec.CommandContext(t.Context(), "tsc", "--strict", "--noEmit", "--target", "es2022", "results.ts")
	tsc.Dir = dir
	if output, err := tsc.CombinedOutput(); err != nil {
		t.Fatalf("tsc: %v\n%s", err, output)
	}
}
