package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"graph/catalog/config"
	"graph/events/redact"
)

// setUp writes the files that aren't empty, and returns the environment and the home directory.
func setUp(tb testing.TB, global, project string, environ ...string) (config.Env, string) {
	tb.Helper()
	home, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	for path, text := range map[string]string{".config/graph/config.toml": global, "app/.graph/config.toml": project} {
		path = filepath.Join(home, path)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && text != "" {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	return config.Env{Dir: home + "/app", Environ: append([]string{"HOME=" + home}, environ...)}, home
}

func load(tb testing.TB, env config.Env) *config.Config {
	tb.Helper()
	c, err := config.Load(env)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestNoConfig(t *testing.T) {
	env, home := setUp(t, "", "")
	c := load(t, env)
	equal(t, c.DataDir, home+"/.local/share/graph")
	equal(t, c.Storage, config.StorageFile)
	equal(t, c.MaxAgentIterations, 15)
	equal(t, c.Files, []config.File{{Path: home + "/.config/graph/config.toml"}, {Path: home + "/app/.graph/config.toml", Project: true}})

	// Neither a symlink nor a project at home changes whose folders are whose.
	env.Dir = filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home, env.Dir); err != nil {
		t.Fatal(err)
	}
	equal(t, load(t, env).ProjectID, home)
	env.Dir = home
	equal(t, load(t, env).ToolDirs, []config.SearchDir{
		{Path: home + "/.graph/tools", Display: "./.graph/tools", Project: home},
		{Path: home + "/.config/graph/tools", Display: "~/.config/graph/tools"},
	})
}

func TestDataDir(t *testing.T) {
	for _, c := range [][3]string{
		{"", "XDG_DATA_HOME=/xdg", "/xdg/graph"},
		{"", "XDG_DATA_HOME=relative", "HOME/.local/share/graph"},
		{"~/${WHERE}", "WHERE=log", "HOME/log"},
		{"log", "", "HOME/.config/graph/log"},
		{"/set", "GRAPH_DATA_DIR=data", "HOME/app/data"},
	} {
		env, home := setUp(t, "settings.data_dir = '"+c[0]+"'", "", c[1])
		equal(t, load(t, env).DataDir, strings.Replace(c[2], "HOME", home, 1))
	}
	if _, err := config.Load(config.Env{}); err == nil || !strings.Contains(err.Error(), "GRAPH_DATA_DIR") {
		t.Errorf("without a home: %v", err)
	}
	if _, err := config.Load(config.Env{Environ: []string{"GRAPH_STORAGE=disk"}}); err == nil || !strings.Contains(err.Error(), "GRAPH_STORAGE") {
		t.Errorf("with unknown storage: %v", err)
	}
}

const fullGlobal = `version = 4
[settings]
history_limit = 5
[telemetry]
endpoint = "${UNSET}"
[log]
max_bytes = "1.5 GB"
redact = ["ssn"]
[mcp.tracker]
url = "https://tracker.example/mcp"
headers = { Authorization = "Bearer ${TRACKER_TOKEN}" }
[mcp.files]
command = "files-server"
env = { A = "1", B = "${UNSET}" }
[mcp.files.tool_overrides.read]
read_only = true
output_example = { Size = 9223372036854775807 }
[providers.main]
type = "anthropic"
api_key = "global-key-value"
[providers.cloud]
type = "bedrock"
region = "somewhere"
[models]
default = { provider = "main", model = "large", fallbacks = [{ provider = "cloud", model = "small" }] }
[models.named.quick]
provider = "main"
model = "${QUICK:-small}"
[pricing."large-1.5"]
input = 4
output = 20.5
`

func TestLayers(t *testing.T) {
	project := "\ufeff" + strings.ReplaceAll(`project.id = "app"
tools.paths = ["tools", "~/.config/graph/tools"]
mcp.tracker.url = "https://other.example/mcp"
mcp.files.env.A = "2"
providers.main.base_url = "https://other.example"
prompts.chat = """one
two"""
`, "\n", "\r\n")
	env, home := setUp(t, fullGlobal, project, "TRACKER_TOKEN=tracker-token-value")
	c := load(t, env)
	equal(t, c.Log, config.Log{MaxBytes: 1_500_000_000, Redact: []string{"ssn"}})
	equal(t, c.ToolDirs, []config.SearchDir{
		{Path: home + "/app/tools", Display: "tools", Project: "app"},
		{Path: home + "/.config/graph/tools", Display: "~/.config/graph/tools"},
	})
	equal(t, c.MCP["tracker"], config.MCPServer{URL: "https://other.example/mcp", TimeoutSecs: 600, KeepWarm: true, Project: "app"})
	equal(t, c.MCP["files"].Env, map[string]string{"A": "2", "B": "${UNSET}"})
	equal(t, string(c.MCP["files"].ToolOverrides["read"].OutputExample), `{"Size":9223372036854775807}`)
	equal(t, c.Providers["main"], config.Provider{Type: "anthropic", BaseURL: "https://other.example"})
	equal(t, c.Models["quick"], config.Model{Provider: "main", Model: "small"})
	equal(t, c.Models["default"].Fallbacks, []config.Fallback{{Provider: "cloud", Model: "small"}})
	equal(t, c.Pricing["large-1.5"], config.Price{Input: 4, Output: 20.5, CacheWrite: 5, CacheRead: 0.4})
	equal(t, c.Prompts.Chat, "one\ntwo")
	equal(t, c.Credentials(), []string{"global-key-value", "tracker-token-value"})
	file := c.Files[0].Path
	equal(t, c.Notes, []string{
		file + ":23: providers.cloud.region has no effect",
		file + ":3: settings.history_limit has no effect",
		file + ":4: telemetry has no effect",
	})
}

func TestServersExpandOnFirstUse(t *testing.T) {
	env, _ := setUp(t, fullGlobal, "", "TRACKER_TOKEN=abc")
	c := load(t, env)
	server, err := c.Server("tracker")
	equal(t, err, nil)
	equal(t, server.Headers["Authorization"], "Bearer abc")
	equal(t, server.Project, "")
	equal(t, c.MCP["tracker"].Headers["Authorization"], "Bearer ${TRACKER_TOKEN}")
	provider, err := c.Provider("main")
	equal(t, err, nil)
	equal(t, provider.APIKey, "global-key-value")
	if _, err = c.Server("files"); err == nil || !strings.Contains(err.Error(), ":14: mcp.files.env.B can't be expanded: the environment variable UNSET") {
		t.Errorf("got %v", err)
	}
}

func TestProjectCannotTouchTheLog(t *testing.T) {
	for _, project := range []string{
		"[log]\nkeep = ['password']\nurl = '${UNSET}'", "log.max_bytes = 1", `"log" = {redact = []}`, `"l\u006fg".url = "x"`, "[[log]]",
		"[storage]\nbackend = 'memory'", "settings = {data_dir = '.'}",
		"[LOG]\nkeep = ['password']", "Storage.Backend = 'memory'", "settings.Data_Dir = '.'", "settings.datadir = '.'", `"log.keep" = ['x']`,
	} {
		env, home := setUp(t, "log.redact = ['ssn']", project)
		c, err := config.Load(env)
		if err != nil {
			if !strings.Contains(err.Error(), "unknown key") {
				t.Errorf("%q: %v", project, err)
			}
			continue
		}
		equal(t, c.Log, config.Log{Redact: []string{"ssn"}})
		equal(t, c.Storage, config.StorageFile)
		equal(t, c.DataDir, home+"/.local/share/graph")
		if len(c.Notes) != 1 || !strings.Contains(c.Notes[0], "only in the global") {
			t.Errorf("%q: notes are %q", project, c.Notes)
		}
	}
}

func TestErrorsNameFileAndLine(t *testing.T) {
	for _, c := range [][2]string{
		{"[tools", "not valid TOML"},
		{"mcp.notes.command = npx", "not valid TOML: the text of mcp.notes.command needs quotes"},
		{"user = {name = 'a', name = 'b'}", "not valid TOML"},
		{"version = 5\nnew_key = 1", "version is 5"},
		{"tools = {path = []}", "tools.path is an unknown key; did you mean paths"},
		{"models.named.x.modle = 'a'", "models.named.x.modle is an unknown key; did you mean model?"},
		{"tools.paths = 'x'", "tools.paths must be a list"},
		{"tools.paths = [1]", "tools.paths must hold only strings"},
		{"user.name = '${NOBODY}'", "user.name can't be expanded: the environment variable NOBODY is not set"},
		{"log.max_bytes = '10 parsecs'", "log.max_bytes must be a number of bytes"},
		{"log.max_bytes = '1,5GB'", "log.max_bytes must be a number of bytes"},
		{"log.max_bytes = -1", "log.max_bytes must be between 0"},
		{"pricing.m.input = nan", "pricing.m.input must be between 0"},
		{"storage.backend = 'disk'", `storage.backend must be "file" or "memory"`},
		{"[mcp.user]", "mcp.user can't be a server"},
		{"[mcp.a__b]", "mcp.a__b can't be a server"},
		{"[mcp.a]", "mcp.a needs either command or url"},
		{"mcp.a.tool_overrides.t.output_example = inf", "mcp.a.tool_overrides.t.output_example has no JSON form"},
	} {
		env, home := setUp(t, "# first\n"+c[0], "")
		want := home + "/.config/graph/config.toml:2: " + c[1]
		if _, err := config.Load(env); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", c[0], err, want)
		}
	}
}

func TestBrokenProjectLeavesGlobalUsable(t *testing.T) {
	env, home := setUp(t, "settings.data_dir = '/data'", "[broken")
	env.Dir = ""
	c := load(t, env)
	equal(t, c.DataDir, "/data")
	equal(t, c.PlanDirs, []config.SearchDir{{Path: home + "/.config/graph/plans", Display: "~/.config/graph/plans"}})
}

func TestShowMasksSecrets(t *testing.T) {
	env, _ := setUp(t, `
log.url = "nats://me:hidden1@a:4222,nats://hidden2@b:4222"
user.context = "uses ${MY_PASSWORD}"
providers.a = { type = "openai", api_key = "hidden4" }
providers.b = { type = "openai", api_key = "${OPENAI_API_KEY}", base_url = "https://u:${PW:-hidden5}@x.example/v1?key=hidden6&page=2" }
[mcp.a]
command = "server"
args = ["--token", "hidden7", "--api-key=hidden8", "--port", "8080", "-e", "DB_PASSWORD=hidden9", "Authorization: Bearer hidden10",
  "run --password hidden11", "${GH_TOKEN:-hidden12}", "`+"ghp"+"_hidden"+strings.Repeat("a1", 15)+`"]
env = { CLIENT_SECRET = "hidden13", DB = "postgres://app:hidden%2F14@db/app", MODE = "fast" }
[mcp.b]
url = "https://b.example"
headers = { Authorization = "Bearer ${B_TOKEN}", X-Api-Key = "hidden15" }
`, "", "MY_PASSWORD=hidden3", "OPENAI_API_KEY=hidden16")
	c := load(t, env)
	shown, err := c.Show(redact.New(redact.Options{}).SecretName)
	equal(t, err, nil)
	for _, text := range []string{shown.TOML, string(shown.JSON)} {
		if strings.Contains(text, "hidden") {
			t.Errorf("a secret shows in\n%s", text)
		}
		for _, kept := range []string{"${OPENAI_API_KEY}", "Bearer ${B_TOKEN}", "8080", "fast", "page=2", "@db/app", c.DataDir} {
			if !strings.Contains(text, kept) {
				t.Errorf("%q is missing from\n%s", kept, text)
			}
		}
	}
	credentials := c.Credentials()
	for _, want := range []string{"hidden1", "hidden2", "hidden5", "hidden7", "hidden10", "hidden/14", "hidden16"} {
		if !slices.Contains(credentials, want) {
			t.Errorf("%q is missing from %q", want, credentials)
		}
	}
	again, _ := setUp(t, shown.TOML, "")
	equal(t, load(t, again).MCP["b"].URL, "https://b.example")
}

func TestInit(t *testing.T) {
	env, _ := setUp(t, "", "")
	path := env.Files()[0].Path
	equal(t, config.Init(path), nil)
	equal(t, load(t, env).Notes, nil)
	text, err := os.ReadFile(path)
	equal(t, err, nil)

	// Every suggestion in it loads, and a second Init leaves the edited file alone.
	equal(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "\n# ", "\n")), 0o600), nil)
	equal(t, strings.Contains(fmt.Sprint(config.Init(path)), "exists already"), true)
	equal(t, load(t, env).Log.MaxBytes, 10_000_000_000)
}

func TestExpand(t *testing.T) {
	lookup := config.Env{Environ: []string{"A=old", "A=${B}", "EMPTY="}}.Lookup
	for text, want := range map[string]string{
		"$A ${A}!": "$A ${B}!", "[${EMPTY}]": "[]", "${EMPTY:-x}${B:-}": "x", "${B:-${A}}": "${B}", "$${A}": "${A}", `${B:-{"a":1}}`: `{"a":1}`,
	} {
		if got, err := config.Expand(text, lookup); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"${B}", "${A", "${}", "${A-x}"} {
		if got, err := config.Expand(text, lookup); err == nil {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, global := range map[string]string{"none": "", "full": fullGlobal} {
		env, _ := setUp(b, global, "")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				load(b, env)
			}
		})
	}
}

func TestStrayCharactersAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"\u00a0version = 4":      "U+00A0 can stand only",
		"version\u00a0= 4":       "U+00A0 can stand only",
		"version =\u00a04":       "U+00A0 can stand only",
		"version = 4\u00a0":      "U+00A0 can stand only",
		"user.name = 'é'\u00a0":  "U+00A0 can stand only",
		"[user]\u00a0":           "U+00A0 can stand only",
		"\u200bversion = 4":      "U+200B can stand only",
		"user.name = “somebody”": "U+201C '“' can stand only inside straight quotes",
		"usér.name = 'a'":        "U+00E9 'é' can stand only",
		"user.name = '\xe9'":     "the text is not UTF-8",
	} {
		env, _ := setUp(t, "# first\n"+line+"\n", "")
		if _, err := config.Load(env); err == nil || !strings.Contains(err.Error(), "config.toml:2: not valid TOML: "+want) {
			t.Errorf("%q: %v, want %s", line, err, want)
		}
	}
}

func TestKeysOfTheOriginalLoadWithANote(t *testing.T) {
	env, home := setUp(t, `[graph]
anything = true
[models.embedder]
provider = "main"
model = "small"
dimensions = 256
[providers.main]
type = "anthropic"
profile = "work"
region = "north"
`, "")
	c, file := load(t, env), home+"/.config/graph/config.toml"
	equal(t, c.Notes, []string{
		file + ":1: graph has no effect",
		file + ":6: models.embedder.dimensions has no effect",
		file + ":9: providers.main.profile has no effect",
		file + ":10: providers.main.region has no effect",
	})
	equal(t, c.Models["embedder"].Model, "small")
}

func TestAFileFromAWindowsShell(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("user.name = 'é'\r\n")
	env, _ := setUp(t, wide, "")
	equal(t, load(t, env).User.Name, "é")
}
