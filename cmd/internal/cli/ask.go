package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
	"graph/projections"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

const latestThread = "latest"

// talkFlags are those of ask and chat.
type talkFlags struct {
	thread string
	limit  executor.Limit
}

func (f *talkFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.thread, "thread", "", "go on with this project's latest thread, or with --thread=`ID`")
	flags.Lookup("thread").NoOptDefVal = latestThread
	flags.StringArrayVar(&f.limit.Tools, "tools", nil, "offer only the tools and plans that match `GLOB`; may be repeated")
	flags.BoolVar(&f.limit.ReadOnly, "read-only", false, "allow only read-only tools")
}

// A talk is a thread as the command line carries it on.
type talk struct {
	inv     *invocation
	runtime *app.Runtime
	limit   executor.Limit
	thread  *projections.Thread // nil before its first turn
}

// modelRuntime finds out that no model is configured before it starts a host or waits for input.
func (inv *invocation) modelRuntime(ctx context.Context, role string) (*app.Runtime, error) {
	project, err := inv.project()
	if err == nil {
		err = (&model.Client{Config: project.Config}).Check(role)
	}
	if err != nil {
		return nil, err
	}
	return inv.runtime(ctx)
}

func (inv *invocation) startTalk(ctx context.Context, flags talkFlags) (*talk, error) {
	for _, glob := range flags.limit.Tools {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, usageErrorf("--tools %q is not a valid glob", glob)
		}
	}
	runtime, err := inv.modelRuntime(ctx, config.RoleChat)
	if err != nil {
		return nil, err
	}
	for _, name := range flags.limit.Tools {
		if plan.IsGlob(name) {
			continue
		}
		if _, err := runtime.Catalog.Lookup(ctx, name); err != nil { // or the model would answer without it
			return nil, fmt.Errorf("--tools: %w", err)
		}
	}
	t := &talk{inv: inv, runtime: runtime, limit: flags.limit}
	if flags.thread == latestThread {
		t.thread, err = runtime.Thread(ctx, "")
	} else if flags.thread != "" {
		t.thread, err = runtime.Thread(ctx, flags.thread)
	}
	return t, err
}

// say runs one turn and prints its answer.
func (t *talk) say(ctx context.Context, message, piped string) error {
	scope, err := t.inv.scope(t.runtime)
	if err != nil {
		return err
	}
	if t.limit.ReadOnly {
		scope.Grant = executor.Grant{{ReadOnly: true}}
	}
	if scope.Person.Started == nil {
		scope.Person.Started = func(call executor.Call) { t.inv.console.Excerptf("→ %s %s", call.Tool, call.Input) }
	}
	narrator := t.inv.narrate(&scope)
	answer, err := t.runtime.Ask(ctx, scope, agent.Turn{Thread: t.thread, Message: message, Piped: piped, Tools: t.limit.Tools})
	if !answer.Turn.IsZero() {
		if t.thread == nil {
			t.thread = &projections.Thread{ID: answer.Thread, Title: message}
		}
		t.thread.Turns = append(t.thread.Turns, answer.Turn)
	}
	switch {
	case err != nil:
		return err
	case t.inv.asJSON:
		return t.printJSON(ctx, answer)
	}
	defer t.inv.mentionUsage(ctx, t.runtime, answer.Turn)
	return narrator.answer(answer.Content)
}

func (t *talk) printJSON(ctx context.Context, answer agent.Answer) error {
	total, err := t.runtime.Queries.Usage(ctx, answer.Turn)
	if err != nil {
		return err
	}
	return t.inv.console.Out.JSON(struct {
		agent.Answer
		Usage  usage.Total `json:"usage"`
		Thread events.ID   `json:"thread_id"`
		Call   events.ID   `json:"call"`
	}{answer, total, answer.Thread, answer.Turn})
}

func askCommand(inv *invocation) *cobra.Command {
	var flags talkFlags
	command := reporting(inv, &cobra.Command{
		Use:   "ask MESSAGE",
		Short: "Ask a model that can call the catalog's tools",
		Long: `Ask a model that can call the catalog's tools. What is piped in is its context.

The model calls tools without asking, those that write too; --read-only and --tools narrow that.
Every request and every tool call is recorded.`,
		Example: `  graph ask "what changed this week?"
  git diff | graph ask --read-only "is anything here risky?"
  graph ask --thread "and the week before?"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, words []string) error {
			ctx, message := command.Context(), strings.TrimSpace(strings.Join(words, " "))
			if message == "" && !inv.stdinIsPiped() {
				return usageErrorf("there is no message to send")
			}
			if flags.thread == latestThread && len(words) > 1 {
				if _, err := events.ParseID(words[0]); err == nil {
					return usageErrorf("write --thread=%s, with an equals sign", words[0])
				}
			}
			talk, err := inv.startTalk(ctx, flags)
			if err != nil {
				return err
			}
			piped, err := inv.readPiped(ctx)
			if message == "" {
				message, piped = piped, ""
			}
			if err != nil {
				return err
			} else if message == "" {
				return usageErrorf("there is no message to send")
			}
			return talk.say(ctx, message, piped)
		},
	})
	flags.register(command)
	return command
}

func (inv *invocation) stdinIsPiped() bool {
	file, isFile := inv.console.In.(*os.File)
	if !isFile {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

func (inv *invocation) readPiped(ctx context.Context) (string, error) {
	if !inv.stdinIsPiped() {
		return "", nil
	}
	_, text, err := readDocument(ctx, "-", inv.console.In)
	switch {
	case err != nil:
		return "", fmt.Errorf("read stdin: %w", err)
	case len(text) > jsonvalue.MaxBytes:
		return "", fmt.Errorf("stdin is %w", jsonvalue.ErrTooLarge)
	case len(text) > agent.PipedBudget:
		inv.console.Warn(fmt.Sprintf("stdin has %d KiB, so the model sees only its start and its end, %d KiB in all", len(text)>>10, agent.PipedBudget>>10))
	}
	return strings.TrimRight(strings.ToValidUTF8(string(text), "\ufffd"), " \t\r\n"), nil
}
