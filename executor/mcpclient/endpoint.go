package mcpclient

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"graph/catalog/config"
	"graph/executor/process"
	"graph/shapes/jsonvalue"
)

// maxStart bounds a handshake, and a listing. It allows for a wrapper that first downloads its server.
const maxStart = 2 * time.Minute

// An endpoint says how to start or reach a server. It holds secrets, and is never recorded.
type endpoint struct {
	Identity    identity `json:"identity"`
	TimeoutSecs int      `json:"timeout_secs"`

	key  [sha256.Size]byte
	warm bool
}

// identity is all that callers must have in common to share a server.
type identity struct {
	Path string   `json:"path"`
	Args []string `json:"args"` // with the command's name
	Dir  string   `json:"dir"`
	// Inode tells a directory from an earlier one of the same name.
	Inode   uint64            `json:"inode"`
	Environ []string          `json:"environ"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

func newEndpoint(id identity, timeoutSecs int) *endpoint {
	return &endpoint{Identity: id, TimeoutSecs: timeoutSecs, key: sha256.Sum256(jsonvalue.MustMarshal(id))}
}

func (e *endpoint) isHTTP() bool { return e.Identity.URL != "" }

func (e *endpoint) timeout() time.Duration { return time.Duration(e.TimeoutSecs) * time.Second }

func (e *endpoint) startLimit() time.Duration { return min(e.timeout(), maxStart) }

// resolve takes a server whose variables are expanded.
func resolve(server config.MCPServer, env config.Env) (*endpoint, error) {
	if server.URL != "" {
		return newEndpoint(identity{URL: server.URL, Headers: server.Headers}, server.TimeoutSecs), nil
	}
	dir, err := filepath.Abs(env.Dir)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return nil, &os.PathError{Op: "enter", Path: dir, Err: err}
	}
	id := identity{Args: append([]string{server.Command}, server.Args...), Dir: dir, Inode: stat.Ino, Environ: environ(server, env.Environ)}
	searchPath, _ := config.Env{Environ: id.Environ}.Lookup("PATH")
	if id.Path, err = process.LookPath(env.ExpandHome(server.Command), searchPath, dir); err != nil {
		return nil, fmt.Errorf("failed to run '%s': %w", server.Command, err)
	}
	e := newEndpoint(id, server.TimeoutSecs)
	e.warm = server.KeepWarm
	return e, nil
}

// environ is sorted, so that equal environments compare equal.
func environ(server config.MCPServer, callers []string) []string {
	values := map[string]string{}
	for _, entry := range callers {
		name, value, _ := strings.Cut(entry, "=")
		if isBasic(name) || server.InheritEnv && !process.IsOwnCredential(entry) && !isShellState(name) {
			values[name] = value
		}
	}
	maps.Copy(values, server.Env)
	entries := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, name+"="+values[name])
	}
	return entries
}

// isBasic reports whether every server gets the variable.
func isBasic(name string) bool {
	switch name {
	case "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TMP", "TEMP", "DOCKER_HOST",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	case "XDG_SESSION_ID": // differs with each login, and would keep terminals from sharing a server
		return false
	default:
		return strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_")
	}
}

// isShellState reports whether a shell changes the variable from one command to the next.
func isShellState(name string) bool {
	return name == "_" || name == "OLDPWD" || name == "SHLVL"
}
