// Package catalog says which tools exist: their names, definitions and files.
package catalog

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind picks the runner of a tool. Kinds are stored in the log.
type Kind string

// The kinds of tool.
const (
	KindExec    Kind = "exec"
	KindReshape Kind = "reshape"
	KindPrompt  Kind = "prompt"
	KindBuiltin Kind = "builtin"
	KindMCP     Kind = "mcp"
	KindPlan    Kind = "plan"
	KindPlanner Kind = "planner"
	KindControl Kind = "control" // a step of a plan: listed and shown, but never called
)

// A Definition is all that is known about a tool before it is called. It is
// plain data, and its JSON form is what the log records, ${VAR} unexpanded.
// Once one of its methods has been called, it must not be changed or copied.
type Definition struct {
	Name          string         `json:"name"`   // with its prefix: user__git_log
	Source        string         `json:"source"` // user, builtin, plan or a server's name
	Kind          Kind           `json:"kind"`
	Description   string         `json:"description"`
	InputSchema   jsontext.Value `json:"input_schema,omitzero"`
	OutputSchema  jsontext.Value `json:"output_schema,omitzero"`
	OutputExample jsontext.Value `json:"output_example,omitzero"`
	ReadOnly      bool           `json:"read_only"`
	Idempotent    bool           `json:"idempotent"`
	// CallerShaped is set where the input decides the result's shape, which therefore never drifts.
	CallerShaped bool `json:"caller_shaped,omitzero"`

	Exec    *Exec    `json:"exec,omitzero"`
	Reshape *Reshape `json:"reshape,omitzero"`
	Prompt  *Prompt  `json:"prompt,omitzero"`
	Plan    *Plan    `json:"plan,omitzero"`
	MCP     *MCP     `json:"mcp,omitzero"`

	// Project is the id of the project that defines the tool; empty for global and built-in tools.
	Project string `json:"-"`
	// Pinned is set if a change to the definition has to be approved before the tool is called again.
	Pinned bool `json:"-"`
	// GlobalTrust is set if its first use and its approvals count in every project.
	GlobalTrust bool `json:"-"`
	// File is the defining file as the user would write it, such as ./.graph/tools/status.yaml.
	File string `json:"-"`

	derived derived
}

// Exec is what an exec tool does.
type Exec struct {
	Command     string            `json:"command"`
	Args        []string          `json:"args,omitempty"` // templates
	Env         map[string]string `json:"env,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	TimeoutSecs int               `json:"timeout_secs"`
	Output      Output            `json:"output"`
}

// Output says how an exec tool's stdout becomes its result.
type Output string

// The forms of output.
const (
	OutputJSON Output = "json"
	OutputText Output = "text"
)

// Reshape is what a reshape tool does.
type Reshape struct {
	Shape       jsontext.Value `json:"shape,omitzero"` // a JSON tree whose strings are templates
	CallerShape bool           `json:"caller_shape,omitzero"`
}

// Prompt is what a prompt tool asks a model.
type Prompt struct {
	Prompt             string `json:"prompt"` // a template
	System             string `json:"system,omitempty"`
	Model              string `json:"model,omitempty"`
	CallerOutputSchema bool   `json:"caller_output_schema,omitzero"`
	CallerModel        bool   `json:"caller_model,omitzero"`
	CallerSystem       bool   `json:"caller_system,omitzero"`
}

// MCP is a tool as its server knows it. How the server is started or reached is no part of it.
type MCP struct {
	Tool string `json:"tool"` // without the prefix
	// Members are those that a Definition has no field for, as listed: title, annotations, icons, _meta and any other.
	Members map[string]jsontext.Value `json:"members,omitempty"`
}

// Plan is what a plan does, as its file says it.
type Plan struct {
	Version int            `json:"version"`
	Steps   jsontext.Value `json:"steps"`
	Output  jsontext.Value `json:"output,omitzero"`
	Solver  jsontext.Value `json:"solver,omitzero"`
	// Parsed is the same, ready to run. Only the package plan reads it.
	Parsed any `json:"-"`
}

// A Source offers the tools whose names start with its own name and "__".
type Source interface {
	Name() string
	// List fails only if the source as a whole can't be read.
	List(ctx context.Context) (Listing, error)
	// Lookup takes a full name. It returns an error that is [ErrUnknownTool] if the source lacks it.
	Lookup(ctx context.Context, name string) (*Definition, error)
}

// A Listing holds the tools that loaded, and what was passed over.
type Listing struct {
	Tools   []*Definition
	Skipped []Skipped
}

// Skipped is a broken file or an unreadable source.
type Skipped struct {
	Path  string `json:"path"`
	Error string `json:"error"`
	// Source names the source whose list is therefore incomplete.
	Source string `json:"-"`
}
