// Package github holds the tools of the github pack that go through gh and its login.
package github

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"graph/executor/builtin/pack"
	"graph/executor/command"
)

// Tools work on the repository that gh finds from the directory of programs.
func Tools(programs command.Runner) []pack.Tool {
	g := gh{programs: programs}
	return []pack.Tool{g.metaTool(), g.ticketTool(), g.releaseTool(), g.commentTool(), g.inlineTool(), g.syncTool(), g.findingsTool()}
}

type prInput struct {
	PR int `json:"pr"`
}

func prField() pack.Field { return pack.Required("pr", pack.Positive, "The pull request's number") }

func (g gh) viewPR(ctx context.Context, in prInput, fields string, into any) error {
	return g.view(ctx, into, "pr", "view", strconv.Itoa(in.PR), "--json", fields)
}

type actor struct {
	Login string `json:"login"`
	Kind  string `json:"__typename"`
}

// name is the login as GitHub's pages show it. GraphQL leaves [bot] off an app's, which a person's could then equal.
func (a actor) name() string {
	if a.Kind == "Bot" {
		return strings.TrimSuffix(a.Login, "[bot]") + "[bot]"
	}
	return a.Login
}

// A repository is one on a known host.
type repository struct {
	gh
	owner, name string
}

// repositoryOf takes the address of any page of a repository.
func (g gh) repositoryOf(page string) (repository, error) {
	address, err := url.Parse(page)
	if err == nil {
		if parts := strings.Split(address.Path, "/"); len(parts) > 3 {
			g.host = address.Host
			return repository{gh: g, owner: parts[1], name: parts[2]}, nil
		}
	}
	return repository{}, fmt.Errorf("gh gave %q, which is no page of a repository", page)
}

type pullRequest struct {
	repository
	id     string
	number int
}

func (g gh) findPR(ctx context.Context, in prInput) (pullRequest, error) {
	var found struct {
		ID  string `json:"id"`
		URL string `json:"url"`
	}
	if err := g.viewPR(ctx, in, "id,url", &found); err != nil {
		return pullRequest{}, err
	}
	repo, err := g.repositoryOf(found.URL)
	return pullRequest{repository: repo, id: found.ID, number: in.PR}, err
}
