package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// Shown is the effective config in two forms, with secrets masked.
type Shown struct {
	TOML string
	JSON jsontext.Value
}

// Show returns the effective config. secretName tells which keys, options and
// variables hold secrets. A bare ${VAR} that is not yet expanded stays as it is.
func (c *Config) Show(secretName func(string) bool) (Shown, error) {
	finder := secretFinder{secretName: secretName}
	var fromVariables []string
	for name, value := range c.variables {
		if secretName(name) {
			fromVariables = append(fromVariables, credential(value)...)
		}
	}
	known := redact.New(redact.Options{Credentials: c.Credentials()}).NewScope()
	values := rewriteStrings("", c.effective(), func(name, text string) string {
		secrets := slices.Concat(finder.in(name, text), finder.inDefaults(text), fromVariables)
		slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, secret := range secrets {
			if !isReference(secret) {
				pairs = append(pairs, secret, redact.Placeholder)
			}
		}
		if text = strings.NewReplacer(pairs...).Replace(text); strings.Contains(text, "${") {
			return maskAroundReferences(text, known)
		}
		return known.Text(text)
	})
	asTOML, err := toml.Marshal(values)
	if err != nil {
		return Shown{}, fmt.Errorf("show config: %w", err)
	}
	asJSON, err := jsonvalue.Marshal(values)
	return Shown{TOML: string(asTOML), JSON: asJSON}, err
}

// effective returns the merged layers with what the environment and the defaults decide.
func (c *Config) effective() table {
	values := table{}
	merge(values, c.values)
	delete(values, "project")
	merge(values, table{
		"settings": table{"data_dir": c.DataDir},
		"storage":  table{"backend": string(c.Storage)},
		"tools":    table{"paths": displayed(c.ToolDirs)},
		"plans":    table{"paths": displayed(c.PlanDirs)},
	})
	if c.Log.URL != "" {
		merge(values, table{"log": table{"url": c.Log.URL}})
	}
	if c.ProjectID != "" {
		values["project"] = table{"id": c.ProjectID}
	}
	return values
}

func displayed(dirs []SearchDir) []any {
	paths := make([]any, len(dirs))
	for i, dir := range dirs {
		paths[i] = dir.Display
	}
	return paths
}

func isReference(text string) bool {
	name, opened := strings.CutPrefix(text, "${")
	name, closed := strings.CutSuffix(name, "}")
	return opened && closed && isVariableName(name)
}

// inDefaults returns the defaults of secret variables, as in ${TOKEN:-default}.
func (f secretFinder) inDefaults(text string) []string {
	var found []string
	for _, rest := range strings.Split(text, "${")[1:] {
		reference, _, _ := strings.Cut(rest, "}")
		if name, fallback, ok := strings.Cut(reference, ":-"); ok && f.named(name) {
			found = append(found, credential(fallback)...)
		}
	}
	return found
}

// maskAroundReferences masks known secrets and token formats, and leaves each ${ to be read.
func maskAroundReferences(text string, known *redact.Scope) string {
	parts := strings.Split(text, "${")
	for i, part := range parts {
		parts[i] = known.Text(part)
	}
	return strings.Join(parts, "${")
}
