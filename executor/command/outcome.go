package command

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// headBytes is how much is kept of output that is past a limit.
const headBytes = 2048

// failure is the result of a command that ran.
type failure struct {
	Error  string  `json:"error"`
	Stderr *string `json:"stderr,omitzero"` // nil where stderr has no bearing
	Stdout string  `json:"stdout"`
}

func (f failure) result() executor.Result {
	value := jsonvalue.MustMarshal(f)
	if len(value) > jsonvalue.MaxBytes {
		f.Error += fmt.Sprintf("; its output is %v, and only the start is kept", jsonvalue.ErrTooLarge)
		f.Stdout = head(f.Stdout)
		if f.Stderr != nil {
			f.Stderr = new(head(*f.Stderr))
		}
		value = jsonvalue.MustMarshal(f)
	}
	return executor.Result{Status: events.StatusError, Value: value}
}

func whole(stream []byte) string { return string(bytes.TrimSpace(stream)) }

// head cuts between words where it can: half a secret would get past redaction.
func head[T string | []byte](stream T) string {
	if len(stream) <= headBytes {
		return strings.TrimSpace(string(stream))
	}
	text := strings.ToValidUTF8(string(stream[:headBytes]), "")
	if end := strings.LastIndexAny(text, " \t\n,"); end > 0 {
		text = text[:end]
	}
	return strings.TrimSpace(text) + "…"
}

func cannotStart(spec *catalog.Exec, err error) executor.Result {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op == "fork/exec" {
		err = pathErr.Err
	}
	if errors.Is(err, syscall.ENOEXEC) {
		err = fmt.Errorf("%w; a script needs a first line such as #!/bin/sh", err)
	}
	return executor.Failed(fmt.Errorf("failed to run '%s': %w", spec.Command, err))
}

func tooMuchOutput(spec *catalog.Exec, out output) executor.Result {
	stream := "stdout"
	if len(out.stderr) > jsonvalue.MaxBytes {
		stream = "stderr"
	}
	message := fmt.Sprintf("'%s' was stopped: its %s is %v", spec.Command, stream, jsonvalue.ErrTooLarge)
	return failure{Error: message, Stderr: new(head(out.stderr)), Stdout: head(out.stdout)}.result()
}

func finished(spec *catalog.Exec, out output, exit error) executor.Result {
	if max(len(out.stdout), len(out.stderr)) > jsonvalue.MaxBytes {
		return tooMuchOutput(spec, out)
	}
	if exit != nil {
		message := fmt.Sprintf("'%s' exited with %s", spec.Command, describeExit(exit))
		return failure{Error: message, Stderr: new(whole(out.stderr)), Stdout: whole(out.stdout)}.result()
	}
	value, err := parseOutput(spec.Output, bytes.TrimSpace(out.stdout))
	switch {
	case errors.Is(err, jsonvalue.ErrTooLarge) || errors.Is(err, jsonvalue.ErrTooDeep):
		return failure{Error: fmt.Sprintf("stdout, as JSON, is %v", err), Stdout: head(out.stdout)}.result()
	case err != nil:
		message := fmt.Sprintf("stdout is not valid JSON: %v; if the command prints plain text, set `output: text` in the tool's file", err)
		return failure{Error: message, Stdout: whole(out.stdout)}.result()
	default:
		return executor.OK(value)
	}
}

func parseOutput(form catalog.Output, stdout []byte) (value jsontext.Value, err error) {
	switch {
	case form == catalog.OutputText:
		value = append(make([]byte, 0, len(stdout)+len(stdout)/16+16), `{"text":`...)
		value, _ = jsontext.AppendQuote(value, stdout) // its only error is invalid UTF-8, which it replaces
		value = append(value, '}')
	case len(stdout) == 0:
		return nil, errors.New("it is empty")
	default:
		value, err = jsonvalue.Parse(stdout)
	}
	if len(value) > jsonvalue.MaxBytes {
		return nil, jsonvalue.ErrTooLarge
	}
	return value, err
}

func describeExit(err error) string {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err.Error()
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("signal: %d (%s)", status.Signal(), unix.SignalName(status.Signal()))
	}
	return fmt.Sprintf("exit status: %d", exit.ExitCode())
}
