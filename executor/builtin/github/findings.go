package github

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

// findingKeys are those without which a payload is no finding.
const findingKeys = "label, severity, invariant, file, line, finding"

// withPayload escapes the angle brackets in payload's strings, which could end the HTML comment.
func withPayload(marker string, payload jsontext.Value) string {
	return marker + " " + strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(string(payload))
}

// payloadOf reads the last payload in body, since the text before it may quote another. It is nil if there is none.
func payloadOf(body, marker string) entry {
	opening := "<!-- " + marker + " {"
	start := strings.LastIndex(body, opening)
	if start < 0 {
		return nil
	}
	var payload entry
	text, err := jsonvalue.NewDecoder([]byte(body[start+len(opening)-1:])).ReadValue()
	if err != nil || jsonvalue.Unmarshal(text, &payload) != nil {
		return entry{}
	}
	return payload
}

func (g gh) findingsTool() pack.Tool {
	return pack.Tool{
		Name:        "gh_pr_review_threads",
		Description: "Read back the findings that the caller posted on a pull request with gh_pr_thread_sync, each with its thread's state and replies.",
		Input: pack.Object(prField(), markerField("The one that they were posted with"),
			pack.Default("author", pack.String, "", "Read this login's findings in place of the caller's, such as github-actions[bot]")),
		Output: pack.Closed(
			pack.Required("findings", pack.Array(pack.Object(
				pack.Required("label", pack.Any, ""),
				pack.Required("severity", pack.Any, ""),
				pack.Required("invariant", pack.Any, ""),
				pack.Required("file", pack.Any, ""),
				pack.Required("finding", pack.Any, ""),
				pack.Required("line", pack.Any, "Where the thread is now; the payload's line if it has left the diff"),
				pack.Required("thread_id", pack.String, ""),
				pack.Required("path", pack.String, ""),
				pack.Required("is_outdated", pack.Boolean, ""),
				pack.Required("url", pack.String, ""),
				pack.Required("replies", pack.Array(pack.Closed(pack.Required("author", pack.String, ""), pack.Required("body", pack.String, ""))), ""),
				pack.Required("reply_count", pack.Integer, ""),
				pack.Required("state", pack.Enum("open", "resolved", "declined"), "resolved by its poster, or declined by anyone else"),
			)), "Each payload's keys, and its thread's"),
			pack.Required("count", pack.Integer, ""),
			pack.Required("open_count", pack.Integer, ""),
			pack.Required("skipped", pack.Integer, "Threads whose payload lacks one of "+findingKeys),
			pack.Required("has_findings", pack.Boolean, "")),
		ReadOnly: true,
		Run:      pack.Typed(g.findings),
	}
}

type findingsInput struct {
	prInput
	Marker string `json:"marker"`
	Author string `json:"author"`
}

// trusts goes by who posted a comment, since anyone can copy a marker.
func (in findingsInput) trusts(c comment) bool {
	if in.Author == "" {
		return c.Own
	}
	return strings.EqualFold(in.Author, c.Author.name())
}

type findings struct {
	Findings    []entry `json:"findings"`
	Count       int     `json:"count"`
	Open        int     `json:"open_count"`
	Skipped     int     `json:"skipped"`
	HasFindings bool    `json:"has_findings"`
}

type reply struct {
	Author string `json:"author"`
	Body   string `json:"body"`
}

func (g gh) findings(ctx context.Context, in findingsInput) (*findings, error) {
	r, err := g.readReview(ctx, in.prInput)
	if err != nil {
		return nil, err
	}
	var out findings
	for _, t := range r.threads {
		finding := payloadOf(t.first().Body, in.Marker)
		if finding == nil {
			continue
		}
		if c := t.first(); !in.trusts(c) {
			slog.Warn("a thread with the marker is left out; to read its poster's findings, give that login as author", "poster", c.Author.name(), "url", c.URL)
			continue
		}
		if slices.ContainsFunc(strings.Split(findingKeys, ", "), func(key string) bool { return finding[key] == nil }) {
			out.Skipped++
			continue
		}
		t.describe(finding)
		out.Findings = append(out.Findings, finding)
		if !t.IsResolved {
			out.Open++
		}
	}
	out.Count, out.HasFindings = len(out.Findings), len(out.Findings) > 0
	return &out, nil
}

func (t thread) describe(finding entry) {
	var replies []reply
	for _, c := range t.Comments.Nodes[1:] {
		replies = append(replies, reply{Author: cmp.Or(c.Author.Login, "ghost"), Body: c.Body})
	}
	if t.Line != nil {
		finding.set("line", *t.Line)
	}
	finding.set("thread_id", t.ID)
	finding.set("path", t.Path)
	finding.set("is_outdated", t.IsOutdated)
	finding.set("url", t.first().URL)
	finding.set("replies", replies)
	finding.set("reply_count", len(replies))
	finding.set("state", t.state())
}

func (t thread) state() string {
	// An app that resolves is NAME or NAME[bot], as GitHub's schema wants a user there.
	resolver := strings.TrimSuffix(t.ResolvedBy.Login, "[bot]")
	switch {
	case !t.IsResolved:
		return "open"
	case resolver != "" && resolver == strings.TrimSuffix(t.first().Author.Login, "[bot]"):
		return "resolved"
	default:
		return "declined"
	}
}
