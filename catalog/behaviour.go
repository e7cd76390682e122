package catalog

import "graph/shapes/jsonvalue"

// Behaviour identifies what a tool does with which input, in whatever project and however it is
// described. A worker takes a call only if its definition and the submitter's have the same one.
func (d *Definition) Behaviour() string {
	return d.derived.behaviour.get(func() string {
		b := struct {
			behaviour
			Env   map[string]string `json:"env,omitempty"`
			Input any               `json:"input"`
		}{behaviour: d.behaviour()}
		if d.Exec != nil {
			b.Env = d.Exec.Env
		}
		if d.Source != SourceBuiltin {
			b.Input, _ = jsonvalue.Decode(d.InputSchema) // nil if there is none
			dropProse(b.Input)
		}
		b.Project = ""
		return shortHash(b)
	})
}

// dropProse takes the titles and descriptions out of a decoded schema.
func dropProse(schema any) {
	switch node := schema.(type) {
	case []any:
		for _, item := range node {
			dropProse(item)
		}
	case map[string]any:
		for keyword, value := range node {
			_, isText := value.(string)
			switch {
			case isText && (keyword == "title" || keyword == "description"):
				delete(node, keyword)
			case keyword != "default" && keyword != "const" && keyword != "enum":
				dropProse(value)
			}
		}
	}
}
