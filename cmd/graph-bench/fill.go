package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"graph/cmd/internal/host"
	"graph/events"
)

// A filling is how a log is made up.
type filling struct{ calls, callers int }

func (f *filling) register(flags *pflag.FlagSet, calls int) {
	flags.IntVar(&f.calls, "calls", calls, "how many calls the log holds")
	flags.IntVar(&f.callers, "callers", 32, "how many callers make them at once, and so share messages; with 1, each event has its own")
}

func fillCommand() *cobra.Command {
	var f filling
	command := &cobra.Command{
		Use:   "fill DATA_DIR",
		Short: "Fill an empty log with made-up calls, through the real append path",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			return f.fill(command.Context(), host.Dir(dir))
		},
	}
	f.register(command.Flags(), 100_000)
	return command
}

// fill is the directory's host for as long as it takes.
func (f filling) fill(ctx context.Context, dir host.Dir) error {
	if status, err := host.ReadStatus(ctx, dir); err != nil {
		return err
	} else if status.Events > 0 {
		return fmt.Errorf("the log in %s is in use, and made-up calls could never be taken out of it", dir)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ready, served := make(chan struct{}), make(chan error, 1)
	go func() { served <- host.Serve(ctx, host.Options{Dir: dir, Ready: func() { close(ready) }}) }()
	select {
	case err := <-served:
		return err
	case <-ready:
	}
	err := f.appendCalls(ctx, dir)
	stop()
	return errors.Join(err, <-served)
}

func (f filling) appendCalls(ctx context.Context, dir host.Dir) error {
	work := newWorkload(f.calls)
	client, err := host.Connect(ctx, dir)
	if err != nil {
		return err
	}
	defer client.Close()
	log := events.Open(client.Conn, events.Options{Admit: client.Admission(0, func(string) {})})
	writers, writing := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range max(f.callers, 1) {
		writers.Go(func() error {
			for n := int(taken.Add(1)); n <= work.calls && writing.Err() == nil; n = int(taken.Add(1)) {
				request, ending := work.call(n - 1)
				if err := log.Append(writing, request); err != nil {
					return err
				}
				if err := log.Append(writing, ending); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	_, err = host.ReadStatus(ctx, dir) // waits for the fold
	return err
}
