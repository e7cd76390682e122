package catalog

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

const hashBytes = 8

// Digest identifies the definition as the log records it, whatever the order of keys in its schemas.
func (d *Definition) Digest() string {
	return d.derived.digest.get(func() string { return shortHash(d) })
}

// behaviour is what a shape belongs to. A change to its JSON form orphans every recorded shape.
type behaviour struct {
	Name    string         `json:"name"`
	Project string         `json:"project,omitzero"`
	Kind    Kind           `json:"kind,omitzero"`
	Command string         `json:"command,omitzero"`
	Args    []string       `json:"args,omitempty"`
	Cwd     string         `json:"cwd,omitzero"`
	Output  Output         `json:"output,omitzero"`
	Shape   jsontext.Value `json:"shape,omitzero"`
	Prompt  string         `json:"prompt,omitzero"`
	Plan    *Plan          `json:"plan,omitzero"`
}

// ShapeKey identifies the calls whose results share a shape. It changes with
// what a tool file does, and not with how the tool is described.
func (d *Definition) ShapeKey() string {
	return d.derived.shapeKey.get(func() string { return shortHash(d.behaviour()) })
}

func (d *Definition) behaviour() behaviour {
	b := behaviour{Name: d.Name, Project: d.Project}
	if d.Source == SourceBuiltin {
		return b
	}
	b.Kind, b.Plan = d.Kind, d.Plan
	if e := d.Exec; e != nil {
		b.Command, b.Args, b.Cwd, b.Output = e.Command, e.Args, e.Cwd, e.Output
	}
	if d.Reshape != nil {
		b.Shape = d.Reshape.Shape
	}
	if d.Prompt != nil {
		b.Prompt = d.Prompt.Prompt
	}
	return b
}

func shortHash(v any) string {
	text, _ := jsonvalue.Sorted(jsonvalue.MustMarshal(v)) // fails only on invalid JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:hashBytes])
}
