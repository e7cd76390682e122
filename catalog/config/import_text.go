package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"graph/events/redact"
)

// A translation rewrites one server's strings: the client's variables become graph's, and secrets become variables.
type translation struct {
	*importer
	ImportedServer
	err error // the first
}

func (t *translation) server(s *serverTable) {
	s.Command = t.text("", s.Command, "command")
	s.URL = t.text("", s.URL, "url")
	option := ""
	for i, arg := range s.Args {
		if isOption(arg) {
			option = ""
		}
		s.Args[i], option = t.text(option, arg, "args."+strconv.Itoa(i)), optionName(arg)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Env)) {
		s.Env[key] = t.text(key, s.Env[key], "env."+key)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
		s.Headers[key] = t.text(key, s.Headers[key], "headers."+key)
	}
}

// text rewrites a value that goes by name, and stands at place in the client's file.
func (t *translation) text(name, text, place string) string {
	// A relative path stays right when graph is started from elsewhere with --dir, and $PWD does not.
	if rest, ok := strings.CutPrefix(text, "${workspaceFolder}"); ok && (rest == "" || rest[0] == '/') && !strings.Contains(rest, ":") {
		text = "." + rest
	}
	text = rewriteParts(text, strings.Clone, func(reference string) string { return t.reference(reference, place) })
	finder := secretFinder{secretName: t.secretName}
	secrets := slices.DeleteFunc(finder.in(name, text), isNoSecret)
	secrets = append(secrets, keysInPath(text)...)
	hide := func(secret string) string {
		if t.holdsSecrets = !t.hideSecrets; t.holdsSecrets {
			return secret
		}
		return "${" + t.variableFor(secret, name, place) + "}"
	}
	return rewriteParts(text, func(literal string) string {
		return hideIn(literal, secrets, t.redactor.NewScope(), hide)
	}, func(reference string) string {
		variable, fallback, _ := strings.Cut(reference, ":-")
		if fallback == "" || !finder.named(name) && !finder.named(variable) && t.redactor.NewScope().Text(fallback) == fallback {
			return "${" + reference + "}"
		}
		if t.holdsSecrets = !t.hideSecrets; t.holdsSecrets {
			return "${" + reference + "}"
		}
		t.export(variable, "the default that "+place+" gives it in the file")
		return "${" + variable + "}"
	})
}

// secretName is wider than the log's: to leave a harmless value out costs one export.
func (t *translation) secretName(name string) bool {
	words := strings.Split(variableName(name), "_")
	return t.redactor.SecretName(name) || slices.Contains([]string{"KEY", "PAT", "PASS", "AUTH"}, words[len(words)-1])
}

// isNoSecret passes over switches, references and the paths of files that hold secrets.
func isNoSecret(value string) bool {
	return slices.Contains([]string{"true", "false", "0", "1"}, strings.ToLower(value)) || isReference(value) ||
		strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "${HOME}/")
}

// keysInPath returns the parts of a web address that look random: hosted servers often take their key there.
func keysInPath(text string) (keys []string) {
	const shortestKey = 24
	address, _, _ := strings.Cut(text, "?")
	if parts := strings.Split(address, "/"); strings.HasPrefix(address, "http") && len(parts) > 3 {
		for _, part := range parts[3:] {
			if len(part) >= shortestKey && strings.ContainsAny(part, "0123456789") && !strings.ContainsAny(part, ".$") {
				keys = append(keys, part)
			}
		}
	}
	return keys
}

// hideIn replaces the secrets that were found by name, and then whatever else has the look of one.
func hideIn(literal string, secrets []string, formats *redact.Scope, hide func(string) string) string {
	for i, secret := range secrets {
		at := strings.Index(literal, ":"+secret+"@") + 1 // a URL's password may be its user's name too
		if at == 0 {
			at = strings.LastIndex(literal, secret)
		}
		if at >= 0 && secret != "" {
			others := secrets[i+1:]
			if len(secret) >= 12 { // long enough that a repeat is no accident
				others = secrets[i:]
			}
			return hideIn(literal[:at], others, formats, hide) + hide(secret) + hideIn(literal[at+len(secret):], others, formats, hide)
		}
	}
	clean := formats.Text(strings.ReplaceAll(literal, "\u00a0", " ")) // as pasted from a web page
	before, _, found := strings.Cut(clean, redact.Placeholder)
	if !found {
		return literal
	}
	after := clean[strings.LastIndex(clean, redact.Placeholder)+len(redact.Placeholder):]
	rest, starts := strings.CutPrefix(literal, before)
	if secret, ends := strings.CutSuffix(rest, after); starts && ends {
		if scheme, token, _ := strings.Cut(secret, " "); slices.Equal(credential(secret), []string{token}) {
			before, secret = before+scheme+" ", token
		}
		return before + hide(secret) + after
	}
	return hide(literal)
}

// rewriteParts rewrites the text between references, and each reference, which it is given without its braces.
func rewriteParts(text string, literal, reference func(string) string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		out.WriteString(literal(before))
		if !found {
			return out.String()
		}
		end := closingBrace(rest)
		if end < 0 {
			return out.String() + reference("")
		}
		out.WriteString(reference(rest[:end]))
		text = rest[end+1:]
	}
}

func (t *translation) reference(reference, place string) string {
	switch reference {
	case "workspaceFolder", "workspaceRoot", "cwd":
		return "${PWD}"
	case "userHome":
		return "${HOME}"
	case "pathSeparator", "/":
		return "/"
	}
	if id, ok := strings.CutPrefix(reference, "input:"); ok {
		variable := t.ownVariable(id)
		t.export(variable, "what the editor asks for as "+id)
		return "${" + variable + "}"
	}
	if name, ok := strings.CutPrefix(reference, "env:"); ok && !strings.HasPrefix(name, "-") {
		reference = name
	} else if strings.HasPrefix(reference, "workspaceFolder") {
		reference = ""
	}
	if variable, _, _ := strings.Cut(reference, ":-"); !isVariableName(variable) {
		t.err = cmp.Or(t.err, fmt.Errorf("%s has a ${…} that graph has no counterpart for; write its value in its place", place))
	}
	return "${" + reference + "}"
}

// variableFor names a secret. No two secrets share a variable.
func (t *translation) variableFor(secret, name, place string) string {
	if !t.secretName(name) {
		name = "SECRET"
	}
	base := t.ownVariable(name)
	variable := base
	for n := 2; t.isTaken(variable, secret); n++ {
		variable = base + "_" + strconv.Itoa(n)
	}
	t.variables[variable] = secret
	t.export(variable, "what stands in its place at "+place+" in the file")
	return variable
}

func (t *translation) isTaken(variable, secret string) bool {
	return cmp.Or(t.variables[variable], t.present.env.get(variable), secret) != secret
}

// ownVariable has the server's name in it, or one server's API_KEY would be sent to another.
func (t *translation) ownVariable(name string) string {
	variable, server := variableName(name), variableName(t.Name)
	if !strings.Contains("_"+variable+"_", "_"+server+"_") {
		variable = server + "_" + variable
	}
	if strings.IndexAny(variable, "0123456789") == 0 {
		return "MCP_" + variable
	}
	return variable
}

func variableName(name string) string {
	return strings.ToUpper(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !isVariableName(string(r)) }), "_"))
}

func (t *translation) export(variable, value string) {
	if !slices.ContainsFunc(t.Exports, func(e Export) bool { return e.Variable == variable }) {
		t.Exports = append(t.Exports, Export{Variable: variable, Value: value})
	}
}
