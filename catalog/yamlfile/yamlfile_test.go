package yamlfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"graph/catalog/yamlfile"
)

func convert(text string) (string, []yamlfile.Problem) {
	doc := yamlfile.Parse("f.yaml", []byte(text))
	value := doc.JSON(doc.Root)
	return string(value), doc.Problems()
}

func TestJSONIsExact(t *testing.T) {
	for text, want := range map[string]string{
		"[2026-09-24, 010, 0.10, 9223372036854775808123, 1e999, -0]": `["2026-09-24","010",0.10,9223372036854775808123,1e999,-0]`,
		"[+1, .5, -.5, 1., 0x1F, 1_000, 1.2.3, '1', !!str 2, +-1]":   `[1,0.5,-0.5,1.0,31,"1_000","1.2.3","1","2","+-1"]`,
		"[True, no, ~, 'null', '<é>', '', 'a:', b]":                  `[true,"no",null,"null","<é>","","a:","b"]`,
		"{b: 1, 200: {}, a: []}":                                     `{"b":1,"200":{},"a":[]}`,
		"a: &a {x: 1, y: 2}\nb: {<<: [*a, {x: 4, z: 5}], y: 3}":      `{"a":{"x":1,"y":2},"b":{"y":3,"x":1,"z":5}}`,
		"\ufeff---\r\na: |\r\n  x\r\n  y\r\n---\r\n":                 `{"a":"x\ny\n"}`,
	} {
		if got, problems := convert(text); got != want || problems != nil {
			t.Errorf("%q gave %s %v, want %s", text, got, problems, want)
		}
	}
}

func TestProblemsNameTheLine(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := range 40 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{"", ":1: the file is empty"},
		{"a: 1\nb: 2\na: 3", `:3: the key "a" is already set on line 1`},
		{"a: 1\n---\nb: 2", ":2: a second YAML document"},
		{"a: 1\nb: [1, 2\nc: 3", ":2: invalid YAML"},
		{"a: 1\nb:\n\t- x", ":3: invalid YAML"},
		{"a:\n\tb: 1", "indent with spaces, not tabs"},
		{"a: Says: hi", `holds ": " in quotes`},
		{"```yaml\na: 1\n```", "remove the Markdown fence"},
		{"a:\u00a01\nb: 2", "line 1 has a no-break space"},
		{"a: 1\nb: *nope", ":2: invalid YAML: unknown anchor"},
		{"a: 1\nb: caf\xe9 x", ":2: invalid YAML"},
		{"a: 1\nb: {{input.x}}", ":2: a key must be text"},
		{"a: 1\nb: .inf", ":2: JSON has no number .inf"},
		{"a: !important thing", ":1: unknown tag !important"},
		{"a: &a [*a]", ":1: the alias *a is inside"},
		{"a: {<<: 1}", ":1: << can merge only mappings"},
		{bomb.String(), "limit of 8 MiB"},
		{strings.Repeat("[", 1001) + strings.Repeat("]", 1001), "limit of 1000 levels"},
		{strings.Repeat("[", 20000), "limit of 1000 levels"},
	} {
		if _, problems := convert(c[0]); len(problems) != 1 || !strings.Contains(problems[0].Error(), c[1]) {
			t.Errorf("%.40q gave %v, want %q", c[0], problems, c[1])
		}
	}
}

func TestOnlyRealFilesAreRead(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, err := range []error{
		os.WriteFile(in("b.yml"), make([]byte, yamlfile.MaxBytes+1), 0o600),
		os.WriteFile(in("notes.txt"), nil, 0o600),
		os.Mkdir(in("folder.yaml"), 0o700),
		syscall.Mkfifo(in("pipe.yaml"), 0o600),
		os.Symlink("pipe.yaml", in("to-pipe.yaml")),
		os.Symlink("b.yml", in("a.yaml")),
		os.Symlink("someone@host.1", in(".#b.yml")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if names, err := (yamlfile.Dir{Path: dir}).Files(); err != nil || !slices.Equal(names, []string{"a.yaml", "b.yml"}) {
		t.Errorf("found %v, %v", names, err)
	}
	for name, want := range map[string]string{"pipe.yaml": "not a regular file", "b.yml": "limit of 4 MiB"} {
		if _, err := yamlfile.Read(in(name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
}
