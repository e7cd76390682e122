// Package toolfile turns users' YAML files into the tools named user__NAME.
package toolfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/catalog/suggest"
	"graph/catalog/template"
	"graph/catalog/yamlfile"
)

const (
	prefix             = catalog.SourceUser + catalog.Separator
	maxVersion         = 2
	defaultTimeoutSecs = 60
	defaultModel       = "chat"
	anyObject          = `{"type":"object"}`
)

// Load reads one file. It returns the tool, or else all of the file's problems.
func Load(path string) (*catalog.Definition, []yamlfile.Problem) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, []yamlfile.Problem{{File: path, Message: err.Error()}}
	}
	return Parse(path, data)
}

// Parse is [Load] for a file's text; name stands for the file in problems.
func Parse(name string, data []byte) (*catalog.Definition, []yamlfile.Problem) {
	f := parse(name, "", data)
	if problems := f.allProblems(); len(problems) > 0 {
		return nil, problems
	}
	return f.tool, nil
}

// A file is a tool file as it was read. It is never changed afterwards.
type file struct {
	shown    string
	data     []byte
	name     string // without the prefix; a broken file claims one too
	nameLine int
	tool     *catalog.Definition // incomplete if there are problems
	problems []yamlfile.Problem  // all but those of the schemas, which are costly to find
}

func parse(shown, project string, data []byte) *file {
	f := &file{shown: shown, data: data, tool: &catalog.Definition{Source: catalog.SourceUser, Project: project, File: shown}}
	doc := yamlfile.Parse(shown, data)
	if doc.Root != nil {
		if keys, ok := doc.Mapping(doc.Root, "a tool file"); ok {
			if name := keys.Get("name"); name != nil {
				f.name, f.nameLine = name.Value, name.Line
			}
			reader{doc, keys}.read(f.tool)
		}
	}
	if f.problems = doc.Problems(); len(f.problems) > 0 {
		f.name = cmp.Or(f.name, yamlfile.Peek(data, "name"))
		if !yamlfile.ValidName(f.name) {
			f.name = yamlfile.Stem(shown)
		}
	}
	return f
}

// allProblems compiles the schemas, once.
func (f *file) allProblems() []yamlfile.Problem {
	input, output := f.tool.SchemaErrors()
	if input == nil && output == nil {
		return f.problems
	}
	problems := slices.Clone(f.problems)
	root := yamlfile.Parse(f.shown, f.data).Root
	note := func(key string, err error) {
		if invalid, ok := errors.AsType[*schema.Error](err); ok {
			node := yamlfile.Descend(root, append([]string{key}, invalid.Path...))
			problems = append(problems, yamlfile.Problem{File: f.shown, Line: node.Line, Message: key + ": " + invalid.Error()})
		}
	}
	note("input_schema", input)
	note("output_schema", output)
	slices.SortStableFunc(problems, func(a, b yamlfile.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}

type reader struct {
	doc  *yamlfile.Document
	keys yamlfile.Mapping
}

func (r reader) read(tool *catalog.Definition) {
	// Neither of these files can be judged by the keys known here.
	if version := r.keys.Count("version"); version > maxVersion {
		r.doc.Errorf(r.keys.Get("version"), "version %d is newer than this graph reads (up to %d); upgrade graph", version, maxVersion)
		return
	}
	if tool.Kind = catalog.Kind(r.keys.RequiredText("kind")); tool.Kind == "decision" {
		r.doc.Errorf(r.keys.Get("kind"), "kind: decision is not supported, since it needs a vendor's decision model; use kind: prompt with an output_schema")
		return
	}
	r.keys.Only(keysOf(tool.Kind)...)

	name := r.keys.RequiredText("name")
	if name != "" && !yamlfile.ValidName(name) {
		r.doc.Errorf(r.keys.Get("name"), "the name %q may hold only letters, digits, _ and -", name)
	}
	tool.Name, tool.Description = prefix+name, r.keys.Text("description")
	tool.ReadOnly, tool.Idempotent = r.keys.Bool("read_only"), r.keys.Bool("idempotent")
	tool.InputSchema, tool.OutputSchema = r.inputSchema(), r.doc.JSON(r.keys.Get("output_schema"))

	switch tool.Kind {
	case catalog.KindExec:
		tool.Exec = r.exec()
	case catalog.KindReshape:
		tool.Reshape = r.reshape()
		tool.ReadOnly, tool.CallerShaped = true, tool.Reshape.CallerShape
	case catalog.KindPrompt:
		tool.Prompt = r.prompt()
		tool.ReadOnly, tool.CallerShaped = true, tool.Prompt.CallerOutputSchema
	case "":
	default:
		hint := cmp.Or(suggest.Hint(string(tool.Kind), []string{"exec", "reshape", "prompt"}), "; use exec, reshape or prompt")
		r.doc.Errorf(r.keys.Get("kind"), "unknown kind %q%s", tool.Kind, hint)
	}
}

// keysOf allows the keys of every kind where the kind is unknown.
func keysOf(kind catalog.Kind) []string {
	common := []string{"version", "name", "description", "kind", "input_schema", "output_schema", "read_only", "idempotent"}
	exec := []string{"command", "args", "env", "cwd", "timeout_secs", "output"}
	reshape := []string{"shape", "caller_shape"}
	prompt := []string{"prompt", "system", "model", "caller_output_schema", "caller_model", "caller_system"}
	switch kind {
	case catalog.KindExec:
		return slices.Concat(common, exec)
	case catalog.KindReshape:
		return slices.Concat(common, reshape)
	case catalog.KindPrompt:
		return slices.Concat(common, prompt)
	}
	return slices.Concat(common, exec, reshape, prompt)
}

func (r reader) inputSchema() jsontext.Value {
	if node := r.keys.Get("input_schema"); node != nil && node.Value != "true" { // the schema that allows anything
		if _, ok := r.doc.Mapping(node, "input_schema"); ok {
			return r.doc.JSON(node)
		}
	}
	return jsontext.Value(anyObject)
}

func (r reader) exec() *catalog.Exec {
	exec := &catalog.Exec{
		Command:     r.keys.RequiredText("command"),
		Env:         r.env(),
		Cwd:         r.keys.Text("cwd"),
		TimeoutSecs: cmp.Or(r.keys.Count("timeout_secs"), defaultTimeoutSecs),
		Output:      cmp.Or(catalog.Output(r.keys.Text("output")), catalog.OutputJSON),
	}
	for _, node := range r.keys.List("args") {
		arg := r.doc.Text(node, "an argument")
		r.checkTemplate(node, arg)
		exec.Args = append(exec.Args, arg)
	}
	if exec.Output != catalog.OutputJSON && exec.Output != catalog.OutputText {
		r.doc.Errorf(r.keys.Get("output"), "output must be json or text, not %q", exec.Output)
	}
	return exec
}

func (r reader) env() map[string]string {
	node := r.keys.Get("env")
	if node == nil {
		return nil
	}
	if _, ok := r.doc.Mapping(node, "env"); !ok {
		return nil
	}
	env := map[string]string{}
	for key, value := range yamlfile.Pairs(node) {
		if key.Value == "" || strings.ContainsAny(key.Value, "=\x00") {
			r.doc.Errorf(key, "%q can't be the name of an environment variable", key.Value)
		}
		env[key.Value] = r.doc.Text(value, "env."+key.Value)
	}
	return env
}

func (r reader) reshape() *catalog.Reshape {
	shape := r.keys.Get("shape")
	reshape := &catalog.Reshape{Shape: r.doc.JSON(shape), CallerShape: r.keys.Bool("caller_shape")}
	switch {
	case shape == nil && !reshape.CallerShape:
		r.doc.Errorf(r.keys.Node, "a reshape tool needs shape, or caller_shape: true")
	case reshape.CallerShape:
		reshape.Shape = nil
	default:
		r.checkTemplates(shape)
	}
	return reshape
}

func (r reader) prompt() *catalog.Prompt {
	prompt := &catalog.Prompt{
		Prompt:             r.keys.RequiredText("prompt"),
		System:             r.keys.Text("system"),
		Model:              cmp.Or(r.keys.Text("model"), defaultModel),
		CallerOutputSchema: r.keys.Bool("caller_output_schema"),
		CallerModel:        r.keys.Bool("caller_model"),
		CallerSystem:       r.keys.Bool("caller_system"),
	}
	r.checkTemplate(r.keys.Get("prompt"), prompt.Prompt)
	return prompt
}

// checkTemplates checks the strings of a tree one by one, so that each problem has its own line.
func (r reader) checkTemplates(node *yaml.Node) {
	r.checkTemplate(node, node.Value)
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode || i%2 == 1 {
			r.checkTemplates(child)
		}
	}
}

func (r reader) checkTemplate(node *yaml.Node, text string) {
	if !strings.Contains(text, "{{") {
		return
	}
	parsed, err := template.Parse(text)
	if err != nil {
		r.doc.Errorf(node, "template: %v", err)
		return
	}
	for _, root := range parsed.Roots() {
		if root != "input" {
			meant := "input." + root
			if len(suggest.Nearest(root, []string{"input"})) > 0 {
				meant = "input"
			}
			r.doc.Errorf(node, "template: unknown root %q; a tool file can use only input; did you mean %s?", root, meant)
		}
	}
}
