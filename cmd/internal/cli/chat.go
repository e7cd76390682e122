package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"graph/cmd/internal/ui"
)

func chatCommand(inv *invocation) *cobra.Command {
	var flags talkFlags
	command := &cobra.Command{
		Use:   "chat",
		Short: "Talk with a model that can call the catalog's tools",
		Long: `Talk with a model that can call the catalog's tools, as graph ask does for one message.

Ctrl-C stops a reply. Ctrl-D or /exit leaves, and /new starts another thread.
From a pipe, each line is a message.`,
		Example: "  graph chat\n  graph chat --thread --read-only",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			talk, err := inv.startTalk(command.Context(), flags)
			if err != nil {
				return err
			}
			if keyboard := inv.keyboard(); keyboard != nil {
				return talk.converse(command.Context(), keyboard)
			}
			return talk.sayLines(command.Context())
		},
	}
	flags.register(command)
	return command
}

// isCommand carries out a line that is not for the model.
func (t *talk) isCommand(line string) (handled, leave bool) {
	if line == "/new" {
		t.thread = nil
		t.inv.console.Hintf("New thread.")
	}
	leave = line == "/exit" || line == "/quit"
	return leave || line == "/new" || line == "", leave
}

func (t *talk) sayLines(ctx context.Context) error {
	lines := bufio.NewReader(t.inv.console.In)
	for {
		line, err := interruptibly(ctx, func() ([]byte, error) { return lines.ReadBytes('\n') })
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return err
		}
		message := strings.TrimSpace(string(line))
		handled, leave := t.isCommand(message)
		if !handled {
			if err := t.say(ctx, message, ""); err != nil {
				return err
			}
		}
		if leave || isLast {
			return nil
		}
	}
}

// converse outlives a failed turn, and takes Ctrl-C to mean that turn and not the whole command.
func (t *talk) converse(ctx context.Context, keyboard *os.File) error {
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	console := t.inv.console
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, console.Err}, console.Err.Paint(ui.Cyan, "> "))
	console.Hintf("Ctrl-C stops a reply, Ctrl-D leaves, /new starts another thread.")
	for {
		message, err := readMessage(ctx, keyboard, editor)
		handled, leave := t.isCommand(message)
		switch {
		case leave, errors.Is(err, io.EOF):
			if t.thread != nil {
				console.Hintf("\nTo go on: graph chat --thread=%s", t.thread.ID)
			}
			return nil
		case err != nil:
			return err
		case handled:
			continue
		}
		turn, release := signal.NotifyContext(ctx, os.Interrupt)
		if err := t.say(turn, message, ""); turn.Err() != nil {
			console.Hintf("Stopped.")
		} else if err != nil {
			console.Error(err)
		}
		release()
	}
}

// readMessage has the terminal raw only while it reads. Pasted lines are one message, which Enter sends.
func readMessage(ctx context.Context, keyboard *os.File, editor *term.Terminal) (string, error) {
	fd := int(keyboard.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, cooked) //nolint:errcheck // a terminal that has gone needs no restoring
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // fails only if the terminal has gone, which the read reports
	}
	editor.SetBracketedPasteMode(true)
	defer editor.SetBracketedPasteMode(false)
	message, err := interruptibly(ctx, func() (message []byte, err error) {
		for {
			line, err := editor.ReadLine()
			if message = append(append(message, line...), '\n'); !errors.Is(err, term.ErrPasteIndicator) {
				return message, err
			}
		}
	})
	return strings.TrimSpace(string(message)), err
}
