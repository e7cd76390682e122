package github

import (
	"context"
	"time"

	"graph/executor/builtin/pack"
)

func (g gh) releaseTool() pack.Tool {
	return pack.Tool{
		Name:        "gh_release",
		Description: "Read a GitHub release, and the tag of the one published before it, which is the base for git_log or git_diff.",
		Input: pack.Object(
			pack.Default("tag", pack.String, "", "Empty for the latest release"),
			pack.Default("include_prereleases", pack.Boolean, false, "Let previous_tag be a prerelease")),
		Output: pack.Closed(
			pack.Required("tag", pack.String, ""),
			pack.Required("name", pack.String, ""),
			pack.Required("body", pack.String, ""),
			pack.Required("url", pack.String, ""),
			pack.Required("published_at", pack.StringOrNull, "Null for a draft"),
			pack.Required("author", pack.StringOrNull, "A login"),
			pack.Required("is_prerelease", pack.Boolean, ""),
			pack.Required("is_draft", pack.Boolean, ""),
			pack.Required("target", pack.String, "The branch or commit that was tagged"),
			pack.Required("previous_tag", pack.StringOrNull, "Null for the first release, and for a draft")),
		ReadOnly: true,
		Run:      pack.Typed(g.release),
	}
}

type releaseInput struct {
	Tag                string `json:"tag"`
	IncludePrereleases bool   `json:"include_prereleases"`
}

type release struct {
	Tag          string     `json:"tag"`
	Name         string     `json:"name"`
	Body         string     `json:"body"`
	URL          string     `json:"url"`
	PublishedAt  *time.Time `json:"published_at"`
	Author       *string    `json:"author"`
	IsPrerelease bool       `json:"is_prerelease"`
	IsDraft      bool       `json:"is_draft"`
	Target       string     `json:"target"`
	PreviousTag  *string    `json:"previous_tag"`
}

// A releaseNode is a release as gh and GraphQL spell it.
type releaseNode struct {
	Tag          string    `json:"tagName"`
	Name         string    `json:"name"`
	Body         string    `json:"body"`
	URL          string    `json:"url"`
	PublishedAt  time.Time `json:"publishedAt"`
	Author       actor     `json:"author"`
	IsPrerelease bool      `json:"isPrerelease"`
	IsDraft      bool      `json:"isDraft"`
	Target       string    `json:"targetCommitish"`
}

// GitHub orders releases by the date of their commits, so the one published before may be on any page.
const releasesQuery = `query Releases($owner: String!, $name: String!, $after: String) {
  parent: repository(owner: $owner, name: $name) {
    page: releases(first: 100, after: $after) { ` + pageInfo + ` nodes { tagName publishedAt isDraft isPrerelease } } } }`

func (g gh) release(ctx context.Context, in releaseInput) (*release, error) {
	args := []string{"release", "view", "--json", "tagName,name,body,url,publishedAt,author,isPrerelease,isDraft,targetCommitish"}
	if in.Tag != "" {
		args = append(args, "--", in.Tag)
	}
	var node releaseNode
	if err := g.view(ctx, &node, args...); err != nil {
		return nil, err
	}
	r := &release{
		Tag: node.Tag, Name: node.Name, Body: node.Body, URL: node.URL,
		IsPrerelease: node.IsPrerelease, IsDraft: node.IsDraft, Target: node.Target,
	}
	if node.Author.Login != "" {
		r.Author = &node.Author.Login
	}
	if node.PublishedAt.IsZero() {
		return r, nil
	}
	r.PublishedAt = &node.PublishedAt
	repo, err := g.repositoryOf(node.URL)
	if err != nil {
		return nil, err
	}
	all, err := allPages[releaseNode](ctx, repo.gh, releasesQuery, variables{Owner: repo.owner, Name: repo.name})
	var latest time.Time
	for _, other := range all {
		counts := !other.IsDraft && (in.IncludePrereleases || !other.IsPrerelease)
		if counts && other.PublishedAt.Before(node.PublishedAt) && other.PublishedAt.After(latest) {
			r.PreviousTag, latest = &other.Tag, other.PublishedAt
		}
	}
	return r, err
}
