package cli

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/host"
	"graph/cmd/internal/ui"
	"graph/events/broker"
	"graph/projections"
)

func automaticHostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    host.AutomaticCommand + " DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return host.ServeAutomatic(command.Context(), host.Dir(args[0]))
		},
	}
}

// shownStatus is the JSON of `status`. What only a running host knows is null without one.
type shownStatus struct {
	Running        bool                   `json:"running"`
	DataDir        string                 `json:"data_dir"`
	URL            string                 `json:"url,omitzero"`
	Copies         int                    `json:"copies,omitzero"`
	Machine        string                 `json:"machine,omitzero"`
	Storage        config.Storage         `json:"storage"`
	Events         *uint64                `json:"events"`
	Bytes          int64                  `json:"bytes"`
	PID            *int                   `json:"pid"`
	Automatic      *bool                  `json:"automatic"`
	Version        *string                `json:"version"`
	Calls          *uint64                `json:"calls"`
	OpenCalls      *int                   `json:"open_calls"`
	Unreadable     *uint64                `json:"unreadable"`
	Damage         *projections.Loss      `json:"damage"`
	AcceptedLosses *int                   `json:"accepted_losses"`
	Seal           *projections.SealState `json:"seal"`
}

func statusCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "status",
		Short: "Say whether a host is running, and how large the log is",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			global, err := inv.globalConfig()
			if err != nil {
				return err
			}
			var status host.Status
			remote := inv.remote(global)
			if remote != nil {
				status, err = remote.ReadStatus(command.Context())
			} else {
				status, err = host.ReadStatus(command.Context(), host.Dir(global.DataDir))
			}
			if inv.console.ClearProgress(); err != nil {
				return err
			}
			shown := shownStatus{DataDir: global.DataDir, Storage: global.Storage, Events: &status.Events, Bytes: status.Bytes, Damage: status.Damage, Seal: status.Seal}
			if remote != nil {
				if shown.URL, shown.Copies = remote.String(), status.Copies; status.Host == nil {
					shown.Events = nil
				}
			}
			if h := status.Host; h != nil {
				shown.Machine = h.Machine
				shown.Running, shown.PID, shown.Automatic, shown.Version = true, &h.PID, &h.Automatic, &h.Build.Version
				shown.Calls, shown.OpenCalls, shown.Unreadable = &status.Calls, &status.OpenCalls, &status.Unreadable
				shown.AcceptedLosses = &status.AcceptedLosses
			}
			if inv.asJSON {
				return inv.console.Out.JSON(shown)
			}
			return printStatus(inv.console.Out, shown)
		},
	})
}

func printStatus(out ui.Stream, status shownStatus) error {
	facts := out.Facts()
	switch {
	case !status.Running && status.URL != "":
		facts.AddCell("host", ui.Cell{Text: broker.ErrNoReplica.Error(), Style: ui.Red})
	case status.URL != "":
		facts.AddCell("host", ui.Cell{Text: fmt.Sprintf("running as process %d on %s", *status.PID, status.Machine), Style: ui.Green})
	case !status.Running:
		facts.Add("host", "not running")
	case *status.Automatic:
		facts.AddCell("host", ui.Cell{Text: fmt.Sprintf("running as process %d, until it is idle", *status.PID), Style: ui.Green})
	default:
		facts.AddCell("host", ui.Cell{Text: fmt.Sprintf("running as process %d", *status.PID), Style: ui.Green})
	}
	facts.Add("version", orEmpty(status.Version))
	if status.URL != "" {
		facts.Add("log", status.URL)
		facts.Add("copies", strconv.Itoa(status.Copies))
	} else if facts.Add("data", status.DataDir); status.Storage == config.StorageMemory {
		facts.Add("storage", "memory: commands run from here don't use this directory")
	}
	facts.Add("size", humanize.Bytes(uint64(status.Bytes)))
	if status.Events != nil {
		facts.Add("events", strconv.FormatUint(*status.Events, 10))
		facts.Add("sealed", describeSeal(status.Seal))
	}
	if status.Running {
		if *status.AcceptedLosses > 0 {
			facts.AddCell("losses", ui.Cell{Text: "accepted " + count(*status.AcceptedLosses, "time") + "; see 'graph log verify'", Style: ui.Yellow})
		}
		facts.Add("calls", fmt.Sprintf("%d, of which %d open", *status.Calls, *status.OpenCalls))
		if *status.Unreadable > 0 {
			facts.Add("unreadable", count(*status.Unreadable, "line"))
		}
	}
	if status.Damage != nil {
		facts.AddCell("damage", ui.Cell{Text: status.Damage.Reason, Style: ui.Red})
	}
	return facts.Flush()
}

func stopCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "stop",
		Short: "Stop the host, and wait until it has exited",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			global, err := inv.globalConfig()
			if err != nil {
				return err
			}
			stop := host.Stop
			if global.Log.URL != "" {
				stop = host.StopReplica
			}
			pid, err := stop(command.Context(), host.Dir(global.DataDir))
			switch {
			case err != nil:
				return err
			case inv.asJSON:
				return inv.console.Out.JSON(struct {
					Stopped bool `json:"stopped"`
				}{pid != 0})
			case pid == 0 && global.Log.URL != "":
				inv.console.Notef("No replica was running here. A host on another machine is stopped there, without GRAPH_NATS_URL.")
			case pid == 0:
				inv.console.Hintf("No host was running.")
			default:
				inv.console.Hintf("Stopped the host, process %d.", pid)
			}
			return nil
		},
	})
}
