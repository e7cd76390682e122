package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"graph/catalog"
	"graph/catalog/search"
)

func tool(name, description string, inputs ...string) *catalog.Definition {
	for i, input := range inputs {
		inputs[i] = fmt.Sprintf(`%q:{"type":"string"}`, input)
	}
	return &catalog.Definition{Name: name, Description: description, InputSchema: []byte(`{"properties":{` + strings.Join(inputs, ",") + `}}`)}
}

func TestRank(t *testing.T) {
	tools := []*catalog.Definition{
		tool("forge__create_issue", "Open an issue in a GitHub repository.", "title", "assigneeLogin"),
		tool("forge__create_issue_comment", "Comment on an issue."),
		tool("forge__list-branches", "List the branches of a repository."),
		tool("files__read_file", "Read a file."),
		tool("files__stat", "Say how large a file is. Does not read it."),
		tool("web__getHTTPStatus", "Check some URLs."),
		tool("court__fine", "Levy a penalty. 天气预报"),
	}
	rank := func(query string) (names []string) {
		for _, i := range search.New(tools).Rank(query) {
			_, bare, _ := strings.Cut(tools[i].Name, "__")
			names = append(names, bare)
		}
		return names
	}
	for query, want := range map[string]string{
		"create an issue":     "create_issue create_issue_comment",
		"comment issues":      "create_issue_comment create_issue",
		"createIssueComment":  "create_issue_comment create_issue",
		"read":                "read_file stat",
		"files__stat":         "stat read_file getHTTPStatus",
		"branch":              "list-branches",
		"branch repositories": "list-branches create_issue",
		"http statuses":       "getHTTPStatus",
		"url":                 "getHTTPStatus",
		"github":              "create_issue",
		"assignee":            "create_issue",
		"pena":                "fine",
		"brnach":              "list-branches",
		"coment":              "create_issue_comment",
		"fine":                "fine",
		"天气":                  "fine",
		"zebra":               "",
		"?! \xff":             "",
	} {
		got := rank(query)
		if strings.Join(got, " ") != want {
			t.Errorf("%q finds %v, want %s", query, got, want)
		}
		if slices.Reverse(tools); !slices.Equal(rank(query), got) {
			t.Errorf("%q depends on the order of the tools", query)
		}
	}
}

func BenchmarkFiveThousandTools(b *testing.B) {
	verbs := strings.Fields("create list get update delete search move archive")
	tools := make([]*catalog.Definition, 5000)
	for i := range tools {
		verb, thing := verbs[i%len(verbs)], fmt.Sprintf("record%d", i/len(verbs))
		tools[i] = tool(fmt.Sprintf("server%d__%s_%s", i%40, verb, thing),
			verb+" one "+thing+" in the workspace, and return it with its owner, labels and the time of its last change.",
			"id", "workspaceId", "page_size", "cursor")
	}
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			search.New(tools)
		}
	})
	b.Run("rank", func(b *testing.B) {
		index := search.New(tools)
		for b.Loop() {
			index.Rank("serach workspace labels")
		}
	})
}
