package toolfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func TestARepeatedLookupReadsOneFileAndSeesItChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		write := func(file int, name, description string) {
			text := fmt.Sprintf("name: %s\ndescription: %s\nkind: reshape\nshape: {}\n", name, description)
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".yaml")), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for i := range 2 * manyFiles {
			write(i, fmt.Sprint("tool", i), "First.")
		}
		s := NewSource([]Dir{{Path: dir, Display: dir}}).(*source)
		for _, want := range []string{"First.", "Second."} {
			write(3, "tool3", want)
			if tool, err := s.Lookup(t.Context(), "user__tool3"); err != nil || tool.Description != want {
				t.Fatalf("got %v, %v; want %s", tool, err, want)
			}
		}
		if read := s.folders[0].scanned.Load(); read != 2*manyFiles {
			t.Errorf("%d files were scanned", read)
		}
		write(3, "renamed", "Third.")
		if _, err := s.Lookup(t.Context(), "user__tool3"); err == nil {
			t.Error("a tool was found under its old name")
		}
	})
}
