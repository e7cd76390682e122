package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

const repositorySize = 10_000

func packsScenario() scenario {
	return scenario{name: "packs", short: "The git tools on 10,000 commits and files, beside plain git", measure: measurePacks}
}

// git runs plain git in the project, as graph would find it.
func (l *lab) git(ctx context.Context, args string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", strings.Fields(args)...)
	cmd.Dir, cmd.Env = l.projectDir(), l.command(ctx).Env
	return cmd
}

// fillRepository makes an empty commit tagged start, and then one for each file.
func fillRepository(ctx context.Context, l *lab) error {
	var stream bytes.Buffer
	const commit = "commit refs/heads/main\ncommitter Author <author@example.com> %d +0000\ndata <<END\nChange (#%d)\nEND\n"
	fmt.Fprintf(&stream, commit+"reset refs/tags/start\nfrom refs/heads/main\n", 1_700_000_000, 0)
	for i := range repositorySize {
		fmt.Fprintf(&stream, commit, 1_700_000_001+i, i+1)
		fmt.Fprintf(&stream, "M 644 inline d%d/f%d.txt\ndata <<END\n%sid %d\nEND\n", i/100, i, strings.Repeat("a line of text\n", 20), i)
	}
	if err := succeed(l.git(ctx, "init -q -b main")); err != nil {
		return err
	}
	load := l.git(ctx, "fast-import --quiet")
	load.Stdin = &stream
	return succeed(load)
}

func measurePacks(ctx context.Context, l *lab) ([]row, error) {
	if err := l.write(".graph/config.toml", "[tools]\npacks = [\"github\"]\n"); err != nil {
		return nil, err
	}
	if err := fillRepository(ctx, l); err != nil {
		return nil, err
	}
	call := func(tool, input string) trial {
		return trial{run: func() error { return l.graph(ctx, "tool", "test", "builtin__"+tool, input, "--fail") }}
	}
	var rows []row
	for _, c := range [][]string{ // the tool, its input, and what a person would ask git
		{"git_log", `{"base":"start"}`, "log --no-merges -200 start..HEAD", "rev-list --no-merges --count start..HEAD"},
		{"git_diff", `{"base":"start"}`, "diff start...HEAD"},
		{"git_changed_files", `{"base":"start"}`, "diff --raw --numstat start...HEAD"},
		{"git_file", `{"ref":"HEAD","path":"d50/f5000.txt"}`, "show HEAD:d50/f5000.txt"},
		{"git_grep", `{"pattern":"id 99.9"}`, "grep -nIE id.99.9 HEAD"},
	} {
		plain := trial{run: func() (err error) {
			for i := 2; i < len(c) && err == nil; i++ {
				_, err = l.git(ctx, c[i]).Output()
			}
			return err
		}}
		took, err := l.medians(call(c[0], c[1]), plain, call("reshape", `{"shape":1}`))
		if err != nil {
			return nil, err
		}
		fixed := milliseconds(took[2])
		rows = append(rows, row{
			what: "`" + c[0] + "`", value: milliseconds(took[0]), unit: "ms", baselineName: "git", baseline: milliseconds(took[1]),
			target: target{fmt.Sprintf("≤ 1.5× + %.1f ms", fixed), func(r row) bool { return r.value <= 1.5*r.baseline+fixed }},
		})
	}
	return rows, nil
}
