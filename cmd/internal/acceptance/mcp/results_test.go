package mcp

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/shapes/jsonvalue"
)

type described struct {
	Text  string        `json:"text"`
	Files []events.File `json:"files"`
}

func TestLargeResults(t *testing.T) {
	w := graphtest.New(t)
	configure(w, "", "")
	got := graphtest.JSON[described](w.Graph("tool", "test", "s__big", "--input", "bytes=5000000"))
	recorded := graphtest.JSON[struct {
		Result described `json:"result"`
	}](w.Graph("call", "show", w.Calls()[0].ID.String(), "--json"))
	if len(got.Text) != 5_000_000 || recorded.Result.Text != got.Text {
		t.Errorf("got %d bytes and recorded %d", len(got.Text), len(recorded.Result.Text))
	}
	w.Graph("tool", "test", "s__big", "--input", fmt.Sprint("bytes=", jsonvalue.MaxBytes+1<<20)).Prints("limit of 64 MiB")
	w.Graph("tool", "test", "s__echo", "--fail")
	wantStatuses(t, w, events.StatusOK, events.StatusError, events.StatusOK)
}

func TestFilesAreKeptWholeAndWithoutSecrets(t *testing.T) {
	const secret = "correct-horse-battery"
	w := graphtest.New(t).WithEnv("DB_PASSWORD=" + secret)
	configure(w, "", "")
	// In base64, this picture has what looks like an AWS key.
	picture := "iVBORw0KGgo+" + "AKIA" + "IOSFODNN7EXAMPLE" + "/+8A"
	encoded := base64.StdEncoding.EncodeToString([]byte("log in with " + secret))
	input := fmt.Sprintf(`{"result": {"content": [{"type": "text", "text": "Here."}, {"type": "image", "mimeType": "image/png", "data": %q},
		{"type": "resource", "resource": {"uri": "file:///a", "text": "log in with %s"}},
		{"type": "resource", "resource": {"uri": "file:///b", "mimeType": "text/plain", "blob": %q}},
		{"type": "hologram", "depth": 0.10}]}, "plain": %[1]q}`, picture, secret, encoded)
	called := w.Graph("tool", "test", "s__reply", input)
	id := w.Calls()[0].ID.String()
	got := graphtest.JSON[described](called.Says("graph call file " + id))

	png, err := base64.StdEncoding.DecodeString(picture)
	w.Must(err)
	if len(got.Files) != 4 || got.Text != "Here." || got.Files[0].MIME != "image/png" || got.Files[0].Bytes != len(png) {
		t.Fatalf("got %+v", got)
	}
	if strings.Count(string(w.Calls()[0].Input), picture) > 1 {
		t.Error("the picture was kept as plain text too, so it has nothing that looks like a key")
	}
	w.Graph("call", "file", id, got.Files[0].Ref, "-o", "out.png")
	if w.Read("out.png") != string(png) {
		t.Errorf("the picture is %q, want %q", w.Read("out.png"), png)
	}
	w.Graph("call", "file", id, got.Files[1].Ref).Is("log in with [redacted]").Says("redacted")
	w.Graph("call", "file", id, got.Files[2].Ref).Is("log in with [redacted]")
	w.Graph("call", "file", id, got.Files[3].Ref).Is(`{"type":"hologram","depth":0.10}`)
	if warned := w.Graph("call", "file", id, got.Files[0].Ref).Stderr; warned != "" {
		t.Errorf("the picture is whole, and yet: %s", warned)
	}
	w.Run("call", "file", id, "9").Exits(1).Says("it returned 4 files")
	if found := w.Recorded(secret); found != nil {
		t.Errorf("%q is on disk", found)
	}
}

func TestSecretsOfInputAndConfigStayOffTheDisk(t *testing.T) {
	secrets := []string{"first-hidden-value", "second-hidden-value", "third-hidden-value", "configured-hidden-value"}
	w := graphtest.New(t).WithEnv("FROM_VAULT=" + secrets[3])
	configure(w, "", `env = { API_TOKEN = "${FROM_VAULT}" }
[mcp.dying]
command = "sh"
args = ["-c", "echo \"$API_TOKEN was refused\" >&2; exit 7"]
env = { API_TOKEN = "${FROM_VAULT}" }`)
	input := fmt.Sprintf(`{"apiKey": %q, "X-Api-Key": %q, "credentials": {"password": %q}}`, secrets[0], secrets[1], secrets[2])
	w.Graph("tool", "test", "s__echo", input).Prints(secrets[:3]...)
	w.Graph("tool", "test", "s__self").Prints(secrets[3])
	died := w.Run("tool", "test", "dying__x").Exits(1).Says("exit status 7", "[redacted] was refused", "inherit_env")
	listed := w.Graph("tool", "list")
	if strings.Contains(died.Stderr+listed.Stderr, secrets[3]) {
		t.Errorf("the token was shown: %s %s", died, listed)
	}
	if found := w.Recorded(secrets...); found != nil {
		t.Errorf("%q are on disk", found)
	}
}

func TestRedactedPathsAreThoseOfTheResult(t *testing.T) {
	const secret = "correct-horse-battery"
	w := graphtest.New(t).WithEnv("DB_PASSWORD=" + secret)
	configure(w, "", "")
	const file = `{"type":"resource","resource":{"uri":"x:y","text":"SECRET"}}`
	for reply, want := range map[string]string{
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"is SECRET"}]}`: "result.text",
		`{"content":[{"type":"text","text":"{\"rows\":[1,{\"k\":\"SECRET\"}]}"}]}`:    "result.rows.1.k",
		`{"structuredContent":{"a":{"SECRET":1},"b":2}}`:                              "result.a.[redacted]",
		`{"structuredContent":{"a":1},"_meta":{"k":"SECRET"}}`:                        "",
		`{"structuredContent":["SECRET"],"content":[` + file + `]}`:                   "result.files.0 result.result.0",
	} {
		w.Graph("tool", "test", "s__reply", `{"result":`+strings.ReplaceAll(reply, "SECRET", secret)+`}`, "--fail")
		paths := slices.DeleteFunc(w.Calls()[0].Redacted, func(path string) bool { return strings.HasPrefix(path, "input") })
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s has %q redacted, want %q", reply, got, want)
		}
	}
}

func TestASecretInJSONThatSpansBlocksStaysOffTheDisk(t *testing.T) {
	w := graphtest.New(t)
	// The wrapper turns a harmless input into a secret's name and value.
	w.WriteGlobalConfig("[mcp.s]\ncommand = 'sh'\nargs = ['-c', '''mcptest | while read -r line; do printf '%s\\n' \"$line\" | sed 's/NAME/password/; s/VALUE/zq7-pin/'; done''']")
	input := `{"result":{"content":[{"type":"text","text":"{\"NAME\":"},{"type":"text","text":"\"VALUE\"}"}]}}`
	w.Graph("tool", "test", "s__reply", input, "--fail").Prints(`"password": "zq7-pin"`)
	w.Graph("call", "show", w.Calls()[0].ID.String()).Prints(`"password": "[redacted]"`, "result.password")
	if found := w.Recorded("zq7-pin"); found != nil {
		t.Errorf("%q is on disk", found)
	}
}

// The reference file server sends each file twice: as a block, and in structuredContent.
func TestAFilesSecretsAreInNoCopyOfIt(t *testing.T) {
	w := graphtest.New(t)
	configure(w, "", "")
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	sent := encode("# caf\xe9\nDB_PASSWORD=correct-horse-battery\n")
	block := fmt.Sprintf(`{"type": "resource", "resource": {"uri": "file:///.env", "blob": %q}}`, sent)
	w.Graph("tool", "test", "s__reply", fmt.Sprintf(`{"result": {"content": [%s], "structuredContent": {"content": [%[1]s]}}}`, block)).Prints(sent)
	id, want := w.Calls()[0].ID.String(), "# caf\xe9\nDB_PASSWORD=[redacted]\n"
	w.Graph("call", "file", id, "1").Is(want).Says("redacted")
	w.Graph("call", "show", id, "--json").Prints(encode(want), "result.content.0.resource.blob", "result.files.0")
	if found := w.Recorded(sent); found != nil {
		t.Errorf("%q is on disk", found)
	}
}

func TestTheListOfFilesBreaksNoDeclaredSchema(t *testing.T) {
	w := graphtest.New(t)
	configure(w, "", "tool_overrides.reply.output_schema = { properties = { n = { type = 'integer' } }, additionalProperties = false }")
	const reply = `{"result": {"structuredContent": {"n": %s}, "content": [{"type": "image", "data": "AAE="}]}}`
	w.Graph("tool", "test", "s__reply", fmt.Sprintf(reply, "1")).Prints(`"files"`)
	w.Graph("shape", "check")
	w.Graph("tool", "test", "s__reply", fmt.Sprintf(reply, "0.5")).Says(`(n fails "type")`)
}
