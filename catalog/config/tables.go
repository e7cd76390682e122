package config

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const latestVersion = 4

// document is what a file may hold. Its json tags are the only list of keys:
// files are checked against them, and a min tag gives the least number allowed.
type document struct {
	Version  int `json:"version"`
	Settings struct {
		DataDir            string `json:"data_dir"`
		MaxAgentIterations int    `json:"max_agent_iterations" min:"1"`
		PlanningAttempts   int    `json:"planning_attempts"`
	} `json:"settings"`
	Storage struct {
		Backend Storage `json:"backend"`
	} `json:"storage"`
	Tools struct {
		Paths []string `json:"paths"`
		Packs []string `json:"packs"`
	} `json:"tools"`
	Plans struct {
		Paths []string `json:"paths"`
	} `json:"plans"`
	Project struct {
		ID string `json:"id"`
	} `json:"project"`
	Log       Log                  `json:"log"`
	MCP       map[string]MCPServer `json:"mcp"`
	Providers map[string]Provider  `json:"providers"`
	Models    map[string]Model     `json:"models"`
	Pricing   map[string]Price     `json:"pricing"`
	User      User                 `json:"user"`
	Prompts   Prompts              `json:"prompts"`
}

// Storage says where the log is kept.
type Storage string

// The kinds of storage.
const (
	StorageFile   Storage = "file"
	StorageMemory Storage = "memory"
)

func (s Storage) check() error {
	if s != StorageFile && s != StorageMemory {
		return fmt.Errorf("must be %q or %q, not %q", StorageFile, StorageMemory, s)
	}
	return nil
}

// Log is the [log] table.
type Log struct {
	URL      string   `json:"url"`       // after GRAPH_NATS_URL; "" embeds the server
	MaxBytes int64    `json:"max_bytes"` // 0 is no limit
	Redact   []string `json:"redact"`
	Keep     []string `json:"keep"`
}

// An MCPServer is an [mcp.NAME] table. It has either a command or a URL.
type MCPServer struct {
	Command       string                  `json:"command"`
	Args          []string                `json:"args"`
	Env           map[string]string       `json:"env"`
	URL           string                  `json:"url"`
	Headers       map[string]string       `json:"headers"`
	Description   string                  `json:"description"`
	IncludeTools  []string                `json:"include_tools"` // nil includes all
	ExcludeTools  []string                `json:"exclude_tools"`
	TimeoutSecs   int                     `json:"timeout_secs" min:"1"`
	InheritEnv    bool                    `json:"inherit_env"`
	KeepWarm      bool                    `json:"keep_warm"`
	Pin           bool                    `json:"pin"`
	ToolOverrides map[string]ToolOverride `json:"tool_overrides"`

	// Project is the project's id if the project's file says what to run or connect to, else "".
	Project string `json:"-"`
	// GlobalTrust is set if the project's file says neither that nor whether the server is pinned.
	GlobalTrust bool `json:"-"`
}

func checkServerName(name string) error {
	switch {
	case name == "user" || name == "builtin" || name == "plan":
		return fmt.Errorf("can't be a server: %s__ starts the names of other tools", name)
	case name == "" || strings.Contains(name, "__") || strings.HasSuffix(name, "_"):
		return fmt.Errorf("can't be a server: %q parts a server's name from its tools', so the name can't hold it, end in %q or be empty", "__", "_")
	default:
		return nil
	}
}

// A ToolOverride replaces what a server says about one of its tools.
type ToolOverride struct {
	Description   string         `json:"description"`
	OutputSchema  jsontext.Value `json:"output_schema"`
	OutputExample jsontext.Value `json:"output_example"`
	ReadOnly      *bool          `json:"read_only"`
	Idempotent    *bool          `json:"idempotent"`
}

// A Provider is a [providers.NAME] table. Any type loads.
type Provider struct {
	Type    string `json:"type"`
	APIKey  string `json:"api_key"`
	BaseURL string `json:"base_url"`
}

// A Model is a [models.ROLE] or [models.named.ROLE] table.
type Model struct {
	Provider    string     `json:"provider"`
	Model       string     `json:"model"`
	Temperature *float64   `json:"temperature"`
	Description string     `json:"description"`
	Fallbacks   []Fallback `json:"fallbacks"`
}

// A Fallback is a model to try when the one before it is out of service.
type Fallback struct {
	Provider    string   `json:"provider"`
	Model       string   `json:"model"`
	Temperature *float64 `json:"temperature"`
}

// A Price is in dollars per million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheWrite float64 `json:"cache_write"`
	CacheRead  float64 `json:"cache_read"`
}

// User is what the agent and the planner are told about the person.
type User struct {
	Name     string `json:"name"`
	Context  string `json:"context"`
	Timezone string `json:"timezone"`
}

// Prompts replaces built-in system prompts.
type Prompts struct {
	Chat string `json:"chat"`
}
