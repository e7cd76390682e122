package git

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"graph/executor/builtin/pack"
)

func (r repository) logTool() pack.Tool {
	return pack.Tool{
		Name:        "git_log",
		Description: "List the commits that head has and base lacks (base..head), newest first. An empty range gives count 0; a bad ref fails.",
		Input: pack.Object(baseField(), headField(), pathsField(),
			pack.Default("max_commits", pack.NonNegative, 200, "List at most this many"),
			pack.Default("include_merges", pack.Boolean, false, "List merge commits too")),
		Output: pack.Closed(
			pack.Required("commits", pack.Array(pack.Closed(
				pack.Required("sha", pack.String, ""),
				pack.Required("short_sha", pack.String, ""),
				pack.Required("author", pack.String, "The author's name"),
				pack.Required("date", pack.String, "When it was authored, in RFC 3339"),
				pack.Required("subject", pack.String, ""),
				pack.Required("pr", pack.IntegerOrNull, "The number in a subject that ends like (#12)"))), ""),
			pack.Required("count", pack.Integer, "How many are listed"),
			pack.Required("total", pack.Integer, "How many the range holds"),
			pack.Required("truncated", pack.Boolean, "")),
		ReadOnly: true,
		Run:      pack.Typed(r.log),
	}
}

type logInput struct {
	refRange
	Paths         string `json:"paths"`
	MaxCommits    int    `json:"max_commits"`
	IncludeMerges bool   `json:"include_merges"`
}

type commit struct {
	SHA      string  `json:"sha"`
	ShortSHA string  `json:"short_sha"`
	Author   string  `json:"author"`
	Date     string  `json:"date"`
	Subject  string  `json:"subject"`
	PR       *uint64 `json:"pr"`
}

type history struct {
	Commits   []commit `json:"commits"`
	Count     int      `json:"count"`
	Total     int      `json:"total"`
	Truncated bool     `json:"truncated"`
}

func (r repository) log(ctx context.Context, in logInput) (*history, error) {
	paths, err := splitPaths(in.Paths)
	if err != nil {
		return nil, err
	}
	v, err := r.open(ctx, in.Base, in.Head)
	if err != nil {
		return nil, err
	}
	defer v.close()
	if err := v.checkHistory(ctx, in.refRange); err != nil {
		return nil, err
	}
	selection := append([]string{v.commits[0] + ".." + v.commits[1], "--"}, paths...)
	if !in.IncludeMerges {
		selection = slices.Insert(selection, 0, "--no-merges")
	}
	limit := "--max-count=" + strconv.Itoa(min(in.MaxCommits, math.MaxInt32))
	out, err := v.run(ctx, nil, append([]string{"log", "-z", "--format=%H%x00%h%x00%an%x00%aI%x00%s", limit}, selection...)...)
	if err != nil {
		return nil, err
	}
	var h history
	for f := fields(out); len(f) >= 5; f = f[5:] {
		h.Commits = append(h.Commits, commit{SHA: f[0], ShortSHA: f[1], Author: f[2], Date: f[3], Subject: f[4], PR: pullRequest(f[4])})
	}
	h.Count, h.Total = len(h.Commits), len(h.Commits)
	if h.Count < in.MaxCommits {
		return &h, nil
	}
	if out, err = v.run(ctx, nil, append([]string{"rev-list", "--count"}, selection...)...); err != nil {
		return nil, err
	}
	h.Total, err = strconv.Atoi(strings.TrimSpace(string(out)))
	h.Truncated = h.Total > h.Count
	return &h, err
}

func pullRequest(subject string) *uint64 {
	start := strings.LastIndex(subject, "(#")
	if start < 0 || !strings.HasSuffix(subject, ")") {
		return nil
	}
	number, err := strconv.ParseUint(subject[start+len("(#"):len(subject)-1], 10, 64)
	if err != nil {
		return nil
	}
	return &number
}
