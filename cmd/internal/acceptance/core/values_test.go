package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

func TestTwentyMegabytesGoThroughWhole(t *testing.T) {
	w := graphtest.New(t)
	var lines strings.Builder
	for i := 0; lines.Len() < 20_000_000; i++ {
		fmt.Fprintf(&lines, "row %d of a long report has the checksum %x; ", i, i*2654435761)
	}
	type report struct {
		Text string `json:"text"`
	}
	want := report{lines.String()}
	w.Write("report.json", `{"text": "`+want.Text+`"}`)
	w.ShellTool("report", "cat report.json")

	if got := graphtest.JSON[report](w.Graph("tool", "test", "user__report", "--fail")); got != want {
		t.Errorf("the caller got %d bytes that differ from the tool's %d", len(got.Text), len(want.Text))
	}
	shown := graphtest.JSON[struct {
		Result report `json:"result"`
	}](w.Graph("call", "show", w.Calls()[0].ID.String(), "--json"))
	if shown.Result != want {
		t.Errorf("the log has %d bytes that differ from the tool's %d", len(shown.Result.Text), len(want.Text))
	}
}

func TestSecretsStayOffTheDisk(t *testing.T) {
	const (
		named, nested, header = "first-private-value", "second-private-value", "third-private-value"
		marked, inherited     = "fourth-private-value", "fifth-private-value"
		inURL, inLarge, added = "sixth-private-value", "seventh-private-value", "eighth-private-value"
		token                 = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9" + "J0k1L2m3N4o5P6q7R8"
		plain, plainInLarge   = "a-public-value", "another-public-value"
	)
	w := graphtest.New(t).WithEnv("DEPLOY_TOKEN=" + inherited)
	w.WriteGlobalConfig("[log]\nredact = [\"badge\"]\n")
	w.ShellTool("leak", `echo "tried $1 and $DEPLOY_TOKEN and $2" >&2; exit 3`, "{{input.apiKey}}", "{{input.note}}")
	w.Write(".graph/tools/door.yaml", `
name: door
description: Repeats a code.
kind: reshape
input_schema: {type: object, properties: {code: {type: string, writeOnly: true}}}
shape: {heard: "it was {{input.code}}"}
`)
	w.Write("large.json", fmt.Sprintf(`{"shape": {"filler": %q, "password": %q, "title": %q}}`, strings.Repeat("word ", 100_000), inLarge, plainInLarge))

	input := fmt.Sprintf(`{"apiKey": %q, "credentials": {"password": %q}, "X-Api-Key": %q, "note": %q, "link": %q, "badge": %q, "author": %q}`,
		named, nested, header, token, "https://me:"+inURL+"@example.com/", added, plain)
	w.Graph("tool", "test", "user__leak", input).Prints(named, inherited, token)
	w.Graph("tool", "test", "user__door", "--input", "code="+marked).Prints("it was " + marked)
	w.Graph("tool", "test", "builtin__reshape", "@large.json").Prints(inLarge)
	w.Run("tool", "test", "user__absent", input).Exits(1)
	w.Graph("stop") // so that there are snapshots too

	found := w.Recorded(named, nested, header, marked, inherited, inURL, inLarge, added, token, plain, plainInLarge)
	if want := []string{plain, plainInLarge}; !slices.Equal(found, want) {
		t.Errorf("the data directory holds %q, want only %q", found, want)
	}
}

func TestValuesPastALimit(t *testing.T) {
	w := graphtest.New(t)
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	w.ShellTool("endless", "exec yes 'more and more and more and more and more'")
	w.ShellTool("print", `cat "$1"`, "{{input.file}}")
	w.Write("deepest.json", nest(1000))
	w.Write("too-deep.json", nest(1001))

	w.Graph("tool", "test", "user__endless", "--json").Prints(`"isError": true`, "limit of 64 MiB")
	w.Graph("tool", "test", "user__print", "--input", "file=too-deep.json", "--json").Prints(`"isError": true`, "limit of 1000 levels")
	w.WithStdin(`{"a": `+nest(100_000)+`}`).Run("tool", "test", "user__print", "-").Exits(1).Says("stdin", "limit of 1000 levels")
	w.Graph("tool", "test", "user__print", "--input", "file=deepest.json", "--fail")

	wantStatuses(t, w, events.StatusError, events.StatusError, events.StatusOK)
	shown := w.Graph("call", "show", w.Calls()[0].ID.String(), "--json")
	if !strings.Contains(strings.Join(strings.Fields(shown.Stdout), ""), `"result":`+nest(1000)) {
		t.Errorf("the deepest result allowed is not whole: %s", shown)
	}
	w.Graph("shape", "show", "user__print").Prints(`"seen_count": 1,`)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		tool = "name: greet\ndescription: |\n  Greets.\n  Twice.\nkind: exec\ncommand: sh\noutput: text\nargs:\n- -c\n- |\n" +
			"  echo \"hello $1\"\n  echo \"héllo $1\"\n- greet\n- '{{input.who}}'\n"
		config = "# where the tools are\n[tools]\npaths = [\"./kit\"]\n"
		input  = "{\n  \"who\": \"Zoë\"\n}\n"
		bom    = "\ufeff"
	)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	forms := []struct{ name, file, tool, config, input string }{
		{"clean", "greet.yaml", tool, config, input},
		{"CRLF", "greet.yaml", crlf(tool), crlf(config), crlf(input)},
		{"byte-order mark", "greet.yaml", bom + tool, bom + config, bom + input},
		{"yml and dashes", "greet.yml", "---\n" + tool, config, input},
		{"all at once", "greet.yml", bom + crlf("---\n"+tool), bom + crlf(config), bom + crlf(input)},
	}
	w := graphtest.New(t)
	for i, form := range forms {
		t.Log(form.name)
		w.Shell("rm -rf kit")
		w.Write("kit/"+form.file, form.tool)
		w.Write(".graph/config.toml", form.config)
		w.Write("input.json", form.input)
		w.Graph("tool", "test", "user__greet", "@input.json").Is("{\n  \"text\": \"hello Zoë\\nhéllo Zoë\"\n}\n")
		// The count goes on only if it is still the same tool.
		w.Graph("shape", "show", "user__greet").Prints(fmt.Sprintf(`"seen_count": %d,`, i+1))
	}
}
