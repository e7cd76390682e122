package proof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestAnImportAnswersAsTheOriginalDid(t *testing.T) {
	w := graphtest.New(t)
	call(w, "é")
	w.Write("kept", w.Graph("log", "checkpoint").Stdout)
	callLarge(w)
	w.Graph("tool", "test", "builtin__reshape", `{"shape": {"id": 9223372036854775807, "price": 0.10}}`)
	want := answers(w)
	w.Graph("log", "export", "plain").Prints("exported ")
	w.Graph("log", "export", "packed.zst")
	w.Write("copied", "\ufeff"+strings.ReplaceAll(w.Read("plain"), "\n", "\r\n"))

	for _, file := range []string{"plain", "packed.zst", "copied"} {
		moved := w.WithDataDir(file + ".data")
		moved.Graph("log", "import", file).Prints("imported ")
		if answers(moved) != want {
			t.Errorf("the answers differ after importing %s", file)
		}
		moved.Graph("log", "verify", "--against", "kept").Prints("intact")
		moved.Graph("log", "export", "--force", "again")
		if w.Read("again") != w.Read("plain") {
			t.Errorf("the bytes differ after importing %s", file)
		}
	}
	moved := w.WithDataDir("plain.data")
	call(moved, "b")
	stop(moved)
	if got := verify(moved, 0); !got.Intact || len(got.Signers) != 2 {
		t.Errorf("after a call on the new host: %+v", got)
	}

	w.Run("log", "export", "plain").Exits(1).Says("exists", "--force")
	w.Run("log", "import", "plain").Exits(1).Says("not empty")
	if info, err := os.Stat(w.Path("plain")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the export is %v, %v", info, err)
	}
	if _, secret, _ := strings.Cut(strings.TrimSpace(w.Read(filepath.Join(w.DataDir, "seal.key"))), "\n"); strings.Contains(w.Read("plain"), secret) {
		t.Error("the export holds the key")
	}
}

func TestABadExportImportsNothing(t *testing.T) {
	w := graphtest.New(t)
	call(w, "a")
	callLarge(w)
	w.Graph("log", "export", "plain")
	w.Graph("log", "export", "packed.zst")
	plain, packed := w.Read("plain"), w.Read("packed.zst")
	moved := w.WithDataDir("moved")
	for name, bad := range map[string]struct{ text, says string }{
		"no-trailer": {plain[:strings.LastIndex(plain, `{"end"`)], "cut short"},
		"half":       {plain[:len(plain)/2], "cut short"},
		"half.zst":   {packed[:len(packed)/2], "cut short"},
		"payload":    {strings.Replace(plain, "result a", "result b", 1), "payload was altered"},
		"large":      {strings.Replace(plain, "xxxx", "xyxx", 1), "was altered"},
		"event":      {strings.Replace(plain, `"ok"`, `"error"`, 1), "changed"},
		"twice":      {plain + plain, "after the end"},
		"newer":      {strings.Replace(plain, `"graph_export":1`, `"graph_export":7`, 1), "format 7"},
		"empty":      {"", "not an export"},
	} {
		w.Write(name, bad.text)
		if result := moved.Run("log", "import", name).Says(bad.says); result.Code == 0 {
			t.Errorf("%s was imported", name)
		}
	}
	if events := moved.Status().Events; events != 0 {
		t.Errorf("the log holds %d events", events)
	}
}
