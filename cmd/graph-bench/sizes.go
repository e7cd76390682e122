package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	fileTool = `
name: file
description: Returns a JSON file.
kind: exec
command: cat
args: ['{{input.path}}']
read_only: true
`
	filePlan = `
identifier: file
name: File
description: Returns a JSON file.
steps:
  - {id: read, tool_name: user__file, input: {path: '{{input.path}}'}}
output: {file: '{{read}}'}
`
	largeCatalog = 5000
)

func sizesScenario() scenario {
	return scenario{name: "sizes", short: "Small, large, wide and deep results through each interface, and a large catalog", measure: measureSizes}
}

// A sample is a result of some size and form.
type sample struct {
	name string
	text func() string
}

func samples() []sample {
	work := newWorkload(1_000_000)
	records := func(size int) func() string {
		return func() string {
			text := []byte("[")
			for n := 0; len(text) < size; n++ {
				_, ending := work.call(n)
				text = append(append(text, ending.Payload...), ',')
			}
			return string(text[:len(text)-1]) + "]"
		}
	}
	return []sample{
		{"10 B", func() string { return `{"n":1234}` }},
		{"1 MB of records", records(1e6)},
		{"60 MB of records", records(60e6)},
		{"one object of 200,000 keys", func() string {
			var text strings.Builder
			for i := range 200_000 {
				fmt.Fprintf(&text, `,"%x":%d`, uint32(i)*2654435761, i)
			}
			return "{" + text.String()[1:] + "}"
		}},
		{"990 levels deep", func() string { return strings.Repeat(`{"z":0,"a":`, 990) + "1000" + strings.Repeat("}", 990) }},
	}
}

// An mcpPeer sends one JSON-RPC request to a gateway, and returns its reply.
type mcpPeer func(message string) ([]byte, error)

func (p mcpPeer) request(method, params string) error {
	reply, err := p(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	if err == nil && (!bytes.Contains(reply, []byte(`"id":1,"result"`)) || bytes.Contains(reply, []byte(`"isError":true`))) {
		err = fmt.Errorf("wrong reply: %.300s", reply)
	}
	return err
}

// faces are the interfaces of one lab that stay up between calls.
type faces struct {
	*lab
	http, stdio mcpPeer
	running     crew
}

func measureSizes(ctx context.Context, l *lab) (rows []row, err error) {
	few := *l
	few.rounds = min(l.rounds, batchRounds)
	f := &faces{lab: &few}
	defer func() { err = errors.Join(err, f.running.stop()) }()
	if err := errors.Join(l.write(".graph/tools/file.yaml", fileTool), l.write(".graph/plans/file.yaml", filePlan)); err != nil {
		return nil, err
	}
	for _, start := range []func(context.Context) error{f.startHTTP, f.startStdio, f.startWorker} {
		if err := start(ctx); err != nil {
			return nil, err
		}
	}
	for i, s := range samples() {
		measured, err := f.result(ctx, s, fmt.Sprintf("sample%d.json", i))
		if rows = append(rows, measured...); err != nil {
			return nil, err
		}
	}
	f.rounds = l.rounds
	measured, err := f.catalog(ctx)
	return append(rows, measured...), err
}

func (f *faces) startHTTP(ctx context.Context) error {
	callers, stop, err := serveHTTP(ctx, f.lab, "")
	if err != nil {
		return err
	}
	f.running = append(f.running, func() error { stop(); return nil })
	f.http = func(message string) ([]byte, error) {
		reply, _, err := callers.post(ctx, callers.sessions[0], message)
		return reply, err
	}
	return nil
}

func (f *faces) startStdio(ctx context.Context) error {
	cmd := f.command(ctx, "mcp", "serve", "--dir", ".")
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	f.running = append(crew{func() error { return errors.Join(stdin.Close(), cmd.Wait()) }}, f.running...)
	replies := bufio.NewReaderSize(stdout, 1<<20)
	f.stdio = func(message string) (reply []byte, err error) {
		_, err = fmt.Fprintln(stdin, message)
		for err == nil && !bytes.Contains(reply[:min(len(reply), 100)], []byte(`"id":1`)) { // passing over notifications
			reply, err = replies.ReadBytes('\n')
		}
		return reply, err
	}
	return f.stdio.request("initialize", `{"protocolVersion":"`+echoProtocol+`","capabilities":{},"clientInfo":{"name":"graph-bench","version":"1"}}`)
}

func (f *faces) startWorker(ctx context.Context) error {
	var workers crew
	err := workers.hire(ctx, f.lab, 1, "sizes", 1)
	f.running = append(workers, f.running...) // stopped before its host
	return err
}

// A way is one interface's form of a task.
type way struct {
	name string
	run  func() error
}

// trials lets the projections catch up before each sample, so that none pays for the one before.
func (f *faces) trials(ctx context.Context, ways []way, prepare func() error) (trials []trial) {
	for _, w := range ways {
		trials = append(trials, trial{prepare: func() error { return errors.Join(prepare(), f.graph(ctx, "status")) }, run: w.run})
	}
	return trials
}

// varying writes a file, and returns a function that changes a number in it: a result that the log has already is not stored again.
func (f *faces) varying(file, text string) (vary func() error, err error) {
	at, next := regexp.MustCompile(`\d{4}`).FindStringIndex(text)[0], 1000
	return func() error {
		opened, err := os.OpenFile(filepath.Join(f.projectDir(), file), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		next++
		_, err = opened.WriteAt([]byte(strconv.Itoa(next)), int64(at))
		return errors.Join(err, opened.Sync(), opened.Close())
	}, f.write(file, text)
}

func (f *faces) result(ctx context.Context, s sample, file string) (rows []row, err error) {
	vary, err := f.varying(file, s.text())
	if err != nil {
		return nil, err
	}
	input := fmt.Sprintf(`{"path":%q}`, file)
	params := `{"name":"user__file","arguments":` + input + `}`
	ways := []way{
		{"`cat` into a pipe", func() error {
			cat := exec.CommandContext(ctx, "cat", file)
			cat.Dir = f.projectDir()
			_, err := cat.Output()
			return err
		}},
		{"`tool test`", func() error { return f.graph(ctx, "tool", "test", "user__file", input, "--fail") }},
		{"MCP on stdio", func() error { return f.stdio.request("tools/call", params) }},
		{"MCP on HTTP", func() error { return f.http.request("tools/call", params) }},
		{"a worker", func() error {
			return f.graph(ctx, "call", "submit", "user__file", input, "--queue=sizes", "--wait", "--fail")
		}},
		{"a plan", func() error { return f.graph(ctx, "plan", "run", "file", input) }},
	}
	took, err := f.medians(f.trials(ctx, ways, vary)...)
	for i := 1; i < len(took); i++ {
		rows = append(rows, row{
			what: s.name + ", " + ways[i].name, value: milliseconds(took[i]), unit: "ms", baselineName: ways[0].name, baseline: milliseconds(took[0]),
		})
	}
	return rows, err
}

func (f *faces) catalog(ctx context.Context) (rows []row, err error) {
	const input = `{"path":"sample0.json"}`
	ways := []way{
		{"`tool list`", func() error { return f.graph(ctx, "tool", "list") }},
		{"`tool list WORDS`", func() error { return f.graph(ctx, "tool", "list", "deploy", "ticket") }},
		{"`tool test`", func() error { return f.graph(ctx, "tool", "test", "user__file", input, "--fail") }},
		{"`plan run`", func() error { return f.graph(ctx, "plan", "run", "file", input) }},
		{"`tools/list` on HTTP", func() error { return f.http.request("tools/list", "{}") }},
		{"`tools/call` on HTTP", func() error { return f.http.request("tools/call", `{"name":"user__file","arguments":`+input+`}`) }},
	}
	trials := f.trials(ctx, ways, func() error { return nil })
	small, err := f.medians(trials...)
	words := newWorkload(1).words
	for i := 0; i < largeCatalog && err == nil; i++ {
		about := fmt.Sprintf("Finds the %s of a %s by its %s.", words[i%len(words)], words[i/7%len(words)], words[i/53%len(words)])
		err = f.write(fmt.Sprintf(".graph/tools/t%d.yaml", i), strings.NewReplacer("name: file", fmt.Sprint("name: t", i), "Returns a JSON file.", about).Replace(fileTool))
	}
	if err != nil {
		return nil, err
	}
	large, err := f.medians(trials...)
	for i := range large {
		rows = append(rows, row{
			what: "5,000 tool files, " + ways[i].name, value: milliseconds(large[i]), unit: "ms", baselineName: "one file", baseline: milliseconds(small[i]),
		})
	}
	return rows, err
}
