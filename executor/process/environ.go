package process

import "strings"

// IsOwnCredential reports whether a KEY=value entry gives access to graph itself, which no child inherits.
func IsOwnCredential(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return name == "GRAPH_TOKEN" || name == "GRAPH_NATS_CREDS" ||
		name == "GRAPH_NATS_URL" && strings.Contains(value, "@") // a password, or a token in the user's place
}
