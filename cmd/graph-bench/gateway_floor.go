package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"graph/events/broker"
)

const floorCommand = "bare-recorder"

// bareRecorder is the least that a gateway could do and still keep a call in a synced stream before it runs,
// and its result before it answers. It parses, checks and redacts nothing, and serves one caller.
func bareRecorder() *cobra.Command {
	return &cobra.Command{
		Use: floorCommand + " ADDRESS DIR", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := broker.StartServer(args[1], slog.Default())
			if err != nil {
				return err
			}
			defer server.Close()
			conn, err := broker.Connect(broker.Options{Dial: server.Dial})
			if err != nil {
				return err
			}
			defer conn.Close()
			return recordBarely(command.Context(), conn.JetStream, args[0])
		},
	}
}

func recordBarely(ctx context.Context, js jetstream.JetStream, address string) error {
	const subject = "calls"
	self, selfErr := os.Executable()
	echo := exec.CommandContext(ctx, self, echoCommand)
	stdin, inErr := echo.StdinPipe()
	stdout, outErr := echo.StdoutPipe()
	_, streamErr := js.CreateStream(ctx, jetstream.StreamConfig{Name: subject})
	if err := errors.Join(selfErr, inErr, outErr, streamErr, echo.Start()); err != nil {
		return err
	}
	defer echo.Wait() //nolint:errcheck // it ends with its input
	defer stdin.Close()
	replies := bufio.NewReader(stdout)
	site := &http.Server{Addr: address, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, readErr := io.ReadAll(r.Body)
		if !bytes.Contains(call, []byte("tools/call")) {
			return
		}
		_, requestErr := js.Publish(r.Context(), subject, call)
		_, sendErr := stdin.Write(slices.Concat(call, []byte("\n")))
		reply, replyErr := replies.ReadBytes('\n')
		_, endingErr := js.Publish(r.Context(), subject, reply)
		if err := errors.Join(readErr, requestErr, sendErr, replyErr, endingErr); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = w.Write(reply)
	})}
	defer context.AfterFunc(ctx, func() { site.Close() })()
	return site.ListenAndServe()
}
