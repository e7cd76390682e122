package yamlfile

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
		write := func(file int, name, version string) {
			text := fmt.Sprintf("name: %s\nversion: %s\n", name, version)
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".yaml")), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for i := range 2 * manyFiles {
			write(i, fmt.Sprint("tool", i), "first")
		}
		s := NewFolders([]Dir{{Path: dir, Display: dir}}, "name", func(_, _ string, data []byte, _ error) (*string, string) {
			return new(Peek(data, "version")), Peek(data, "name")
		})
		for _, want := range []string{"first", "second"} {
			write(3, "tool3", want)
			if version, err := s.Find("tool3"); version == nil || *version != want {
				t.Fatalf("got %v, %v; want %s", version, err, want)
			}
		}
		if read := s.folders[0].scanned.Load(); read != 2*manyFiles {
			t.Errorf("%d files were scanned", read)
		}
		write(3, "renamed", "third")
		if version, _ := s.Find("tool3"); version != nil {
			t.Error("a file was found under its old name")
		}
	})
}
