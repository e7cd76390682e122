package github

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"graph/executor/builtin/pack"
)

func (g gh) metaTool() pack.Tool {
	return pack.Tool{
		Name:        "gh_pr_meta",
		Description: "Read a pull request's title, description, author and state, and the two commits to give to the git tools.",
		Input:       pack.Object(prField()),
		Output: pack.Closed(
			pack.Required("title", pack.String, ""),
			pack.Required("body", pack.String, ""),
			pack.Required("base_sha", pack.String, ""),
			pack.Required("head_sha", pack.String, ""),
			pack.Required("state", pack.String, "OPEN, CLOSED or MERGED"),
			pack.Required("author", pack.String, "A login")),
		ReadOnly: true,
		Run:      pack.Typed(g.meta),
	}
}

type meta struct {
	Title   string `json:"title"`
	Body    string `json:"body"`
	BaseSHA string `json:"base_sha"`
	HeadSHA string `json:"head_sha"`
	State   string `json:"state"`
	Author  string `json:"author"`
}

func (g gh) meta(ctx context.Context, in prInput) (meta, error) {
	var pr struct {
		Title  string `json:"title"`
		Body   string `json:"body"`
		Base   string `json:"baseRefOid"`
		Head   string `json:"headRefOid"`
		State  string `json:"state"`
		Author actor  `json:"author"`
	}
	err := g.viewPR(ctx, in, "title,body,baseRefOid,headRefOid,state,author", &pr)
	return meta{Title: pr.Title, Body: pr.Body, BaseSHA: pr.Base, HeadSHA: pr.Head, State: pr.State, Author: pr.Author.Login}, err
}

// defaultTicket takes "AB 12" only in capitals, or "fixes 2 bugs" would name a ticket.
// An underscore may stand beside an id, as it does in branch names.
const defaultTicket = `(?:\b|_)(?P<ticket>[A-Za-z]{2,6}-[0-9]+|[A-Z]{2,6} [0-9]+)(?:\b|_)`

func (g gh) ticketTool() pack.Tool {
	return pack.Tool{
		Name:        "gh_pr_ticket",
		Description: "Find the first ticket id, such as AB-12, in a pull request's branch name, title or description, in that order. Finding none is no error.",
		Input:       pack.Object(prField(), pack.Optional("pattern", pack.StringOrNull, "A regular expression for your ids, such as OPS-[0-9]+")),
		Output: pack.Closed(
			pack.Required("found", pack.Boolean, ""),
			pack.Required("ticket", pack.StringOrNull, "In capitals, with a dash before its number"),
			pack.Required("source", pack.StringOrNull, "branch, title or body")),
		ReadOnly: true,
		Run:      pack.Typed(g.ticket),
	}
}

type ticketInput struct {
	prInput
	Pattern string `json:"pattern"`
}

type ticket struct {
	Found  bool    `json:"found"`
	Ticket *string `json:"ticket"`
	Source *string `json:"source"`
}

func (g gh) ticket(ctx context.Context, in ticketInput) (ticket, error) {
	pattern, err := regexp.Compile(cmp.Or(in.Pattern, defaultTicket))
	if err != nil {
		return ticket{}, fmt.Errorf("pattern: %w", err)
	}
	pattern.Longest() // as an extended regular expression matches
	var pr struct {
		Branch string `json:"headRefName"`
		Title  string `json:"title"`
		Body   string `json:"body"`
	}
	if err := g.viewPR(ctx, in.prInput, "headRefName,title,body", &pr); err != nil {
		return ticket{}, err
	}
	for _, source := range []struct{ name, text string }{{"branch", pr.Branch}, {"title", pr.Title}, {"body", pr.Body}} {
		for _, match := range pattern.FindAllStringSubmatch(source.text, -1) {
			if id := strings.ToUpper(match[max(0, pattern.SubexpIndex("ticket"))]); id != "" {
				id = regexp.MustCompile(`^([A-Z]+) ?([0-9]+)$`).ReplaceAllString(id, "$1-$2")
				return ticket{Found: true, Ticket: &id, Source: &source.name}, nil
			}
		}
	}
	return ticket{}, nil
}
