package config_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"graph/catalog/config"
)

const (
	globalFile  = 0
	projectFile = 1
)

func importInto(t *testing.T, env config.Env, file int, text string) (report config.ImportReport, written string, err error) {
	t.Helper()
	servers, err := config.ParseClientFile([]byte(text))
	if err == nil {
		report, err = config.Import(env, env.Files()[file], servers)
	}
	data, _ := os.ReadFile(env.Files()[file].Path)
	return report, string(data), err
}

func TestImportKeepsSecretsOutOfAProject(t *testing.T) {
	token := "ghp" + "_" + strings.Repeat("a1B2", 9)
	client := `{"mcpServers": {
		"one": {"command": "run", "env": {"API_KEY": "first-value", "REGION": "north", "OTHER": "` + token + `", "ONE_PAT": "${P:-fifth-value}"},
			"args": ["--token", "second-value", "postgres://admin:admin@db/app", "--header", "Authorization: Bearer third-value", "x=` + token + `;y"]},
		"two": {"url": "https://two.example/mcp?key=fourth-value&v=1", "headers": {"Authorization": "Bearer sixth-value"}}}}`
	env, _ := setUp(t, "", "")
	report, written, err := importInto(t, env, projectFile, client)
	if err != nil {
		t.Fatal(err)
	}
	if all := written + fmt.Sprint(report); strings.Contains(all, "-value") || strings.Contains(all, token) || strings.Contains(all, "admin:admin") {
		t.Fatalf("a secret is in %s", all)
	}
	env.Environ = append(env.Environ, "ONE_TOKEN=second-value", "ONE_SECRET=admin", "ONE_SECRET_2=third-value", "ONE_SECRET_3="+token,
		"ONE_API_KEY=first-value", "P=fifth-value", "TWO_SECRET=fourth-value", "TWO_AUTHORIZATION=sixth-value")
	equal(t, len(report.Servers[0].Exports)+len(report.Servers[1].Exports), 8)

	// With those exported, the servers are the ones that the global file gets with their secrets in it.
	literal, _ := setUp(t, "# mine\n", "")
	if err := os.Chmod(literal.Files()[globalFile].Path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, _, err := importInto(t, literal, globalFile, client); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"one", "two"} {
		got, err := load(t, env).Server(name)
		want, _ := load(t, literal).Server(name)
		got.Project, got.GlobalTrust = "", true
		equal(t, err, nil)
		equal(t, got, want)
	}
	info, _ := os.Stat(literal.Files()[globalFile].Path)
	equal(t, info.Mode().Perm(), 0o600)
}

func TestImportFindsASecretInsideJSON(t *testing.T) {
	for space, want := range map[string]string{" ": `{"Authorization": "Bearer ${A_SECRET}"}`, "\u00a0": "${A_SECRET}"} {
		env, _ := setUp(t, "", "")
		headers := strings.ReplaceAll(`{\"Authorization\": \"Bearer hidden-1234-value\"}`, " ", space)
		_, _, err := importInto(t, env, projectFile, `{"servers": {"a": {"command": "b", "env": {"HEADERS": "`+headers+`"}}}}`)
		equal(t, err, nil)
		equal(t, load(t, env).MCP["a"].Env["HEADERS"], want)
	}
}

func TestImportLeavesAFileThatWouldNotLoad(t *testing.T) {
	const inline = "mcp = { old = { command = 'a' } }\n"
	env, _ := setUp(t, "", inline)
	_, written, err := importInto(t, env, projectFile, `{"servers": {"new": {"command": "b"}}}`)
	if err == nil || written != inline {
		t.Errorf("%v, and the file is %q", err, written)
	}
}

func TestImportFollowsALinkAndKeepsLineEnds(t *testing.T) {
	env, home := setUp(t, "", "")
	const before = "# kept\r\nversion = 4"
	equal(t, os.WriteFile(home+"/kept.toml", []byte(before), 0o600), nil)
	equal(t, os.Symlink(home+"/kept.toml", env.Files()[globalFile].Path), nil)
	_, _, err := importInto(t, env, globalFile, `{"mcp": {"servers": {"a": {"command": "b"}}}} // end`)
	equal(t, err, nil)
	kept, _ := os.ReadFile(home + "/kept.toml")
	equal(t, string(kept), before+"\r\n\r\n[mcp.a]\r\ncommand = 'b'\r\n")
}

func TestImportsAtOnceLoseNothing(t *testing.T) {
	env, _ := setUp(t, "", "")
	var imports sync.WaitGroup
	for i := range 8 {
		imports.Go(func() {
			_, _, err := importInto(t, env, projectFile, fmt.Sprintf(`{"servers": {"s%d": {"command": "b"}}}`, i))
			equal(t, err, nil)
		})
	}
	imports.Wait()
	equal(t, len(load(t, env).MCP), 8)
}

func TestBadClientFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{"tools": {}}`:              `neither "mcpServers" nor "servers"`,
		``:                           "the file is empty",
		`[]`:                         "not a JSON object",
		`{"servers": []}`:            "servers is of the wrong type",
		"{\n\u00a0\"servers\": {}}":  "line 2: U+00A0",
		"\xff\xfe{\x00":              "not UTF-8",
		`{"a": "C:\hidden"}`:         "badly quoted or escaped",
		strings.Repeat("[", 300_000): "more than the limit",
	} {
		if _, err := config.ParseClientFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %s", text, err, want)
		}
	}
}
