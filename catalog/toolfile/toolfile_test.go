package toolfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"graph/catalog"
	"graph/catalog/toolfile"
	"graph/shapes/jsonvalue"
)

func write(t testing.TB, dir toolfile.Dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir.Path, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func folder(t testing.TB, display string, files map[string]string) toolfile.Dir {
	dir := toolfile.Dir{Path: t.TempDir(), Display: display}
	for name, text := range files {
		write(t, dir, name, text)
	}
	return dir
}

func tool(name, command string) string {
	return "name: " + name + "\nkind: exec\ncommand: " + command + "\n"
}

func TestLoad(t *testing.T) {
	const head = `{"name":"user__a","source":"user","kind":`
	for text, want := range map[string]string{
		tool("a", "git") + "args: [010, 1.10, true, '{{input.x}}']\nenv: {N: 1, T: '${T}'}\nread_only: yes": head +
			`"exec","description":"","input_schema":{"type":"object"},"read_only":true,"idempotent":false,"exec":{"command":"git",` +
			`"args":["010","1.10","true","{{input.x}}"],"env":{"N":"1","T":"${T}"},"timeout_secs":60,"output":"json"}}`,
		"version: 2\nname: a\nkind: reshape\nshape: {n: 0.10}\ninput_schema: {stray: 1}": head +
			`"reshape","description":"","input_schema":{"stray":1},"read_only":true,"idempotent":false,"reshape":{"shape":{"n":0.10}}}`,
		"name: a\nkind: prompt\nprompt: Hi\ncaller_output_schema: true": head +
			`"prompt","description":"","input_schema":{"type":"object"},"read_only":true,"idempotent":false,"caller_shaped":true,` +
			`"prompt":{"prompt":"Hi","model":"chat","caller_output_schema":true}}`,
	} {
		for _, saved := range []string{text, "\ufeff---\r\n" + strings.ReplaceAll(text, "\n", "\r\n")} {
			loaded, problems := toolfile.Load(write(t, folder(t, ".", nil), "a.yaml", saved))
			if got := jsonvalue.MustMarshal(loaded); string(got) != want {
				t.Errorf("%q gave %s %v, want %s", saved, got, problems, want)
			}
		}
	}
}

func TestLoadReportsEveryProblem(t *testing.T) {
	for text, want := range map[string][]string{
		"name: a b\nkind: exec\ncomand: x\nargs:\n- '{{#input.a}}'\n- '{{base}}'\ntimeout_secs: 0\noutput: xml\n" +
			"input_schema:\n  properties:\n    a:\n      type: strng": {
			`:1: the name "a b"`, `:1: missing key "command"`, `:3: unknown key "comand"; did you mean command?`, ":5: template",
			`:6: template: unknown root "base"`, ":7: timeout_secs must be", ":8: output must be", ":12: input_schema: properties.a.type",
		},
		"name: a\nkind: decision\ncases: []":                        {":2: kind: decision is not supported"},
		"version: 3\nnovel: 1":                                      {":1: version 3 is newer"},
		"name: a\nkind: exce\ncommand: x":                           {`:2: unknown kind "exce"; did you mean exec?`},
		"name: a\nkind: reshape":                                    {":1: a reshape tool needs shape"},
		"name: a\nkind: reshape\nshape:\n  x: 1\n  y: ['{{E0.a}}']": {`:5: template: unknown root "E0"`},
		tool("a", "x") + "args:\n- {{input.a}}":                     {":5: a key must be text"},
		"- a":                                                       {":1: a tool file must be a mapping"},
	} {
		loaded, problems := toolfile.Load(write(t, folder(t, ".", nil), "a.yaml", text))
		if loaded != nil || len(problems) != len(want) {
			t.Fatalf("%q gave %v, want %q", text, problems, want)
		}
		for i, problem := range problems {
			if !strings.Contains(problem.Error(), "a.yaml"+want[i]) {
				t.Errorf("got %v, want %q", problem, want[i])
			}
		}
	}
}

func TestTheFirstDefinitionWinsEvenIfBroken(t *testing.T) {
	dirs := []toolfile.Dir{
		{Path: filepath.Join(t.TempDir(), "missing")},
		folder(t, "./near", map[string]string{
			"a copy.yaml": tool("a", "copy"), "a.yaml": tool("a", "near"), "other.yml": tool("b", "near"),
			"cut.yaml": tool("c", "'near"), "json.yaml": `{"name":"d","kind":"exec","command":"near"}`,
		}),
		folder(t, "~/far", map[string]string{"a.yaml": tool("a", "far"), "b.yaml": tool("b", "far"), "c.yaml": tool("c", "far")}),
	}
	source := toolfile.NewSource(dirs)
	listing, err := source.List(t.Context())
	if err != nil || len(listing.Tools) != 3 || len(listing.Skipped) != 2 {
		t.Fatalf("got %+v, %v", listing, err)
	}
	for _, listed := range listing.Tools {
		if found, err := source.Lookup(t.Context(), listed.Name); found != listed || listed.Exec.Command != "near" {
			t.Errorf("%s was listed from %s and looked up as %v, %v", listed.Name, listed.File, found, err)
		}
	}
	if _, err := source.Lookup(t.Context(), "user__c"); err == nil || !strings.Contains(err.Error(), "./near/cut.yaml:3: invalid YAML") {
		t.Errorf("got %v, want the broken file's report", err)
	}
	if _, err := source.Lookup(t.Context(), "user__other"); !errors.Is(err, catalog.ErrUnknownTool) {
		t.Errorf("got %v, want an unknown tool", err)
	}
	files, problems := toolfile.Validate(dirs)
	if len(files) != 8 || len(problems) != 2 || problems[0].Error() != `./near/a copy.yaml:1: the name "a" is taken by ./near/a.yaml` {
		t.Errorf("validated %v with %v", files, problems)
	}
}

func TestLookupSeesEdits(t *testing.T) {
	dir := folder(t, ".", nil)
	source := toolfile.NewSource([]toolfile.Dir{dir})
	for _, command := range []string{"one", "two"} {
		write(t, dir, "a.yaml", tool("a", command))
		if found, err := source.Lookup(t.Context(), "user__a"); err != nil || found.Exec.Command != command {
			t.Errorf("got %v, %v; want %s", found, err, command)
		}
	}
	write(t, dir, "a.yaml", tool("a", "x")+"output_schema: {type: 1}")
	if _, err := source.Lookup(t.Context(), "user__a"); err == nil || !strings.Contains(err.Error(), "./a.yaml:4: output_schema") {
		t.Errorf("got %v, want the schema's problem", err)
	}
}

func BenchmarkColdFolderOf2000(b *testing.B) {
	const rest = `description: The latest commits on a branch, newest first.
args: [log, --oneline, -n, '{{input.count}}', '{{input.branch}}']
output: text
read_only: true
input_schema:
  type: object
  required: [branch]
  properties:
    branch: {type: string, description: The branch to read}
    count: {type: integer, default: 10}
`
	dirs := []toolfile.Dir{folder(b, ".", map[string]string{"z.yaml": tool("elsewhere", "git") + rest})}
	for i := range 2000 {
		name := fmt.Sprint("t", i)
		write(b, dirs[0], name+".yaml", tool(name, "git")+rest)
	}
	for label, name := range map[string]string{"LookupByFileName": "user__t1999", "LookupByScan": "user__elsewhere"} {
		b.Run(label, func(b *testing.B) {
			for b.Loop() {
				if _, err := toolfile.NewSource(dirs).Lookup(b.Context(), name); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("List", func(b *testing.B) {
		for b.Loop() {
			if listing, _ := toolfile.NewSource(dirs).List(b.Context()); len(listing.Tools) != 2001 {
				b.Fatal(listing.Skipped)
			}
		}
	})
}
