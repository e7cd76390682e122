package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"graph/events/redact"
)

// Credentials returns the secret values that the config holds or refers to, so
// that they can be kept out of the log. Each layer counts on its own: a project
// can't unmask a global credential by overriding it.
func (c *Config) Credentials() []string {
	finder := secretFinder{secretName: redact.New(redact.Options{Redact: c.Log.Redact, Keep: c.Log.Keep}).SecretName}
	found := finder.inURLs(c.Log.URL)
	for _, l := range c.layers {
		for _, section := range []string{"mcp", "providers", "log"} {
			rewriteStrings(section, l.values[section], func(name, text string) string {
				if expanded, err := Expand(text, c.env.Lookup); err == nil {
					found = append(found, finder.in(name, expanded)...)
				}
				return text
			})
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// rewriteStrings returns a copy of value with each string rewritten. A string
// goes by the name of its key, or in a list by that of the option before it.
func rewriteStrings(name string, value any, rewrite func(name, text string) string) any {
	switch v := value.(type) {
	case string:
		return rewrite(name, v)
	case table:
		out := maps.Clone(v)
		for key, item := range v {
			if key != "output_schema" && key != "output_example" {
				out[key] = rewriteStrings(key, item, rewrite)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		option := ""
		for i, item := range v {
			text, _ := item.(string)
			if isOption(text) {
				option = ""
			}
			out[i] = rewriteStrings(option, item, rewrite)
			option = optionName(text)
		}
		return out
	default:
		return value
	}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "--") }

// optionName returns "api-key" for "--api-key", and "" for what takes no next argument.
func optionName(arg string) string {
	if !strings.HasPrefix(arg, "-") || strings.ContainsAny(arg, "= ") {
		return ""
	}
	return strings.TrimLeft(arg, "-")
}

// A secretFinder picks the secret parts out of config strings.
type secretFinder struct {
	secretName func(string) bool
}

func (f secretFinder) named(name string) bool {
	return name == "api_key" || name != "" && f.secretName(name)
}

// in returns the secrets in text, a value that goes by name.
func (f secretFinder) in(name, text string) []string {
	if f.named(name) {
		return credential(text)
	}
	// "Authorization: Bearer …", as an argument.
	if header, value, ok := strings.Cut(text, ":"); ok && !strings.ContainsAny(header, " ${") && f.named(header) {
		return credential(value)
	}
	// A string may be a whole command line, or a connection string.
	var found []string
	option := ""
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, `"'`)
		if f.named(option) && !isOption(word) {
			found = append(found, word)
		}
		option = optionName(word)
		found = append(found, f.inURLs(word)...)
		for pair := range strings.SplitSeq(word, ";") {
			found = append(found, f.inAssignment(pair)...)
		}
	}
	return found
}

// inAssignment reads NAME=value, --name=value and --env=NAME=value.
func (f secretFinder) inAssignment(text string) []string {
	for {
		name, value, ok := strings.Cut(text, "=")
		if !ok || strings.Contains(name, "://") {
			return nil
		}
		if f.named(strings.TrimLeft(name, "-")) {
			return credential(strings.Trim(value, `"'`))
		}
		text = value
	}
}

// credential returns a secret value without its HTTP authentication scheme.
func credential(value string) []string {
	value = strings.TrimSpace(value)
	scheme, rest, _ := strings.Cut(value, " ")
	if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) && rest != "" {
		value = strings.TrimSpace(rest)
	}
	if value == "" {
		return nil
	}
	return []string{value}
}

// inURLs returns the passwords, the tokens in a user's place and the secret
// parameters of the URLs in text. net/url would refuse those that hold ${VAR}.
func (f secretFinder) inURLs(text string) []string {
	var found []string
	add := func(secret string) {
		found = append(found, credential(secret)...)
		if plain, err := url.PathUnescape(secret); err == nil && plain != secret {
			found = append(found, credential(plain)...)
		}
	}
	for _, rest := range strings.Split(text, "://")[1:] {
		address, query, _ := strings.Cut(rest, "?")
		authority, _, _ := strings.Cut(address, "/")
		if at := strings.LastIndex(authority, "@"); at >= 0 {
			user, password, _ := strings.Cut(authority[:at], ":")
			if password == "" {
				password = user
			}
			add(password)
		}
		for pair := range strings.SplitSeq(query, "&") {
			// In a URL, a parameter called key is an API key.
			if name, value, _ := strings.Cut(pair, "="); name == "key" || f.named(name) {
				add(value)
			}
		}
	}
	return found
}
