package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"graph/shapes/jsonvalue"
)

// MaxClientFileBytes bounds a file to import from.
const MaxClientFileBytes = 8 << 20

// ClientServers are the servers of an MCP client's file, by name and as they are written there.
type ClientServers map[string]jsontext.Value

// ParseClientFile reads the JSON of Claude, Cursor or VS Code, which may have comments and trailing commas.
func ParseClientFile(text []byte) (ClientServers, error) {
	const maxBrackets = 200_000 // the parser recurses, with no limit of its own
	switch {
	case len(text) > MaxClientFileBytes:
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxClientFileBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	case !utf8.Valid(text):
		return nil, errors.New("the text is not UTF-8; save the file as UTF-8")
	case bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets:
		return nil, fmt.Errorf("has more than the limit of %d arrays and objects", maxBrackets)
	}
	text = slices.Concat(text, []byte("\n")) // a last comment needs its newline
	standard, err := hujson.Standardize(text)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "hujson: ")
		var line, column int
		if _, err := fmt.Sscanf(cause, "line %d, column %d:", &line, &column); err == nil {
			if stray := strayCharacter(text, line, column); stray != "" {
				cause = fmt.Sprintf("line %d: %s", line, stray)
			} else if before, _, quotesValue := strings.Cut(cause, "invalid literal"); quotesValue {
				cause = before + "a value that is badly quoted or escaped" // it may be a secret
			}
		}
		return nil, fmt.Errorf("not valid JSON: %s", cause)
	}
	var file struct {
		MCPServers ClientServers `json:"mcpServers"`
		Servers    ClientServers `json:"servers"`
		MCP        struct {
			Servers ClientServers `json:"servers"`
		} `json:"mcp"` // VS Code's settings.json
	}
	servers := ClientServers{}
	if err := jsonvalue.Unmarshal(standard, &file); err != nil {
		return nil, wrongType(err)
	}
	for _, found := range []ClientServers{file.MCP.Servers, file.Servers, file.MCPServers} {
		maps.Copy(servers, found)
	}
	if file.MCP.Servers == nil && file.Servers == nil && file.MCPServers == nil {
		return nil, errors.New(`has neither "mcpServers" nor "servers"`)
	}
	return servers, nil
}

// wrongType words a failure to decode without quoting the value.
func wrongType(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		path := strings.Join(slices.Collect(semantic.JSONPointer.Tokens()), ".")
		if path == "" {
			return errors.New("not a JSON object")
		}
		return fmt.Errorf("%s is of the wrong type", path)
	}
	return err
}

// A clientServer has the keys of all the clients.
type clientServer struct {
	Type          string            `json:"type"`
	Transport     string            `json:"transport"`
	Command       string            `json:"command"`
	Args          []scalar          `json:"args"`
	Env           map[string]scalar `json:"env"`
	Cwd           string            `json:"cwd"`
	URL           string            `json:"url"`
	ServerURL     string            `json:"serverUrl"`
	HTTPURL       string            `json:"httpUrl"`
	Headers       map[string]scalar `json:"headers"`
	Description   string            `json:"description"`
	IncludeTools  []string          `json:"includeTools"`
	ExcludeTools  []string          `json:"excludeTools"`
	DisabledTools []string          `json:"disabledTools"`
	Disabled      bool              `json:"disabled"`
	Enabled       *bool             `json:"enabled"`
}

func isClientKey(key string) bool {
	_, known := fieldFor(reflect.TypeFor[clientServer](), key)
	return known
}

// A scalar is a string, or a number or boolean as it was written. It is nil for null.
type scalar struct{ text *string }

func (s *scalar) UnmarshalJSON(value []byte) error {
	switch jsontext.Value(value).Kind() {
	case '{', '[':
		return errors.ErrUnsupported
	case '"', 'n':
		return jsonvalue.Unmarshal(value, &s.text)
	default:
		s.text = new(string(value))
		return nil
	}
}

func texts(scalars map[string]scalar) map[string]string {
	values := map[string]string{}
	for key, value := range scalars {
		if value.text != nil {
			values[key] = *value.text
		}
	}
	return values
}

// A serverTable is an [mcp.NAME] table to write.
type serverTable struct {
	Description  string            `toml:"description,omitempty"`
	Command      string            `toml:"command,omitempty"`
	Args         []string          `toml:"args,omitempty"`
	Env          map[string]string `toml:"env,omitempty"`
	URL          string            `toml:"url,omitempty"`
	Headers      map[string]string `toml:"headers,omitempty"`
	IncludeTools []string          `toml:"include_tools,omitempty"`
	ExcludeTools []string          `toml:"exclude_tools,omitempty"`
}

// readClientServer fails for a server that would not do here what it does there. Variables are left as they are.
func readClientServer(value jsontext.Value) (server serverTable, notes []string, err error) {
	var c clientServer
	var members map[string]jsontext.Value
	if err := cmp.Or(jsonvalue.Unmarshal(value, &c), jsonvalue.Unmarshal(value, &members)); err != nil {
		return server, nil, wrongType(err)
	}
	server = serverTable{
		Description: c.Description, Command: c.Command, Env: texts(c.Env),
		URL: cmp.Or(c.URL, c.ServerURL, c.HTTPURL), Headers: texts(c.Headers),
		IncludeTools: c.IncludeTools, ExcludeTools: slices.Concat(c.ExcludeTools, c.DisabledTools),
	}
	for _, arg := range c.Args {
		if arg.text != nil {
			server.Args = append(server.Args, *arg.text)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !isClientKey(key) {
			notes = append(notes, key+" has no counterpart in graph, and was left out")
		}
	}
	switch transport := strings.ToLower(cmp.Or(c.Type, c.Transport)); {
	case c.Disabled || c.Enabled != nil && !*c.Enabled:
		err = errors.New("it is disabled")
	case transport == "sse" || transport == "" && strings.HasSuffix(strings.TrimSuffix(server.URL, "/"), "/sse"):
		err = errors.New("it uses the old SSE transport; give its Streamable HTTP url, which often ends in /mcp, with the type http")
	case !slices.Contains([]string{"", "stdio", "local", "remote"}, transport) && !strings.HasSuffix(transport, "http"):
		err = fmt.Errorf("graph speaks stdio and Streamable HTTP, not %s", transport)
	case (server.Command == "") == (server.URL == ""):
		err = errors.New("it needs either command or url, and not both")
	case !slices.Contains([]string{"", ".", "./", "${workspaceFolder}"}, c.Cwd):
		err = errors.New("it sets cwd, and graph starts every server in the project's directory; use a command that changes directory")
	}
	return server, notes, err
}

// serverName makes a name that can start the names of tools.
func serverName(name string) string {
	plain := func(r rune) bool { return r <= unicode.MaxASCII && (isVariableName(string(r)) || r == '-') }
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !plain(r) }), "-")
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '_' }), "_")
	if checkServerName(name) != nil {
		return strings.TrimPrefix(name+"-server", "-")
	}
	return name
}
