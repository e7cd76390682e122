package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/events/seal"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

const damageRemedy = "restore it from a backup, or run 'graph log accept-damage' to go on without what is lost"

func logCheckpointCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "checkpoint",
		Short: "Seal the log now, and print a signed checkpoint to keep elsewhere",
		Long: `Seal the log now, and print the signed checkpoint. Kept where this machine can't change it,
it exposes any later rewriting of the events that it covers. It holds nothing secret.`,
		Example: "  graph log checkpoint > monday.checkpoint\n  graph log verify --against monday.checkpoint",
		Args:    cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			checkpoint, err := runtime.Queries.Seal(ctx)
			if inv.console.ClearProgress(); err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(shownCheckpoint{
					Events: checkpoint.Size, Root: base64.StdEncoding.EncodeToString(checkpoint.Root[:]),
					At: checkpoint.At, Key: checkpoint.Key, Checkpoint: checkpoint.Text,
				})
			}
			_, err = io.WriteString(inv.console.Out, ui.Safe(checkpoint.Text))
			return err
		}),
	})
}

type shownCheckpoint struct {
	Events     uint64    `json:"events"`
	Root       string    `json:"root"`
	At         time.Time `json:"at"`
	Key        string    `json:"key"`
	Checkpoint string    `json:"checkpoint"`
}

// readClaim takes a checkpoint in either form that `log checkpoint` prints.
func readClaim(path string) (events.Claim, error) {
	const limit = 64 << 10 // far more than a checkpoint takes
	file, err := os.Open(path)
	if err != nil {
		return events.Claim{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return events.Claim{}, err
	}
	shown := shownCheckpoint{Checkpoint: string(data)}
	if value, err := jsonvalue.Parse(data); err == nil {
		_ = jsonvalue.Unmarshal(value, &shown) // other JSON is no checkpoint
	}
	checkpoint, err := seal.Open(shown.Checkpoint)
	if err != nil {
		return events.Claim{}, fmt.Errorf("%s: %w; it must be what 'graph log checkpoint' printed", path, err)
	}
	return events.Claim{Checkpoint: checkpoint, Name: path, Kind: events.ForeignRecord}, nil
}

// shownReport is the JSON of `log verify`.
type shownReport struct {
	// OK is set if there is no loss but those that were accepted, and Intact if there is none at all.
	OK       bool    `json:"ok"`
	Intact   bool    `json:"intact"`
	FirstBad *uint64 `json:"first_bad_seq"`
	events.Report
	LossCount int `json:"loss_count"`
}

func logVerifyCommand(inv *invocation) *cobra.Command {
	var against []string
	var strict bool
	command := reporting(inv, &cobra.Command{
		Use:   "verify",
		Short: "Check every event and payload against the seals",
		Long: `Read the whole log, and check each payload against its digest and the events against every seal.
Exits 4, naming the first bad event, if anything was lost or changed that nobody has accepted.
A loss that was accepted is a warning, so that new damage stands out; --strict makes it exit 4 too.`,
		Example: "  graph log verify\n  graph log verify --against monday.checkpoint",
		Args:    cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) (err error) {
			claims := make([]events.Claim, len(against))
			for i, path := range against {
				if claims[i], err = readClaim(path); err != nil {
					return err
				}
			}
			report, err := runtime.Queries.Verify(ctx, claims...)
			if inv.console.ClearProgress(); errors.Is(err, events.ErrUnfinishedImport) {
				return exitError{code: exitCheck, cause: err}
			} else if err != nil {
				return err
			}
			if err := inv.printReport(report, claims); err != nil {
				return err
			}
			if len(report.Losses) > 0 || len(report.Accepted) == 0 {
				return verdict(report)
			}
			return inv.acceptedVerdict(report.Accepted[len(report.Accepted)-1], strict)
		}),
	})
	command.Flags().BoolVar(&strict, "strict", false, "exit 4 for an accepted loss too")
	command.Flags().StringArrayVar(&against, "against", nil, "also check the log against the checkpoint in `FILE`; may be repeated")
	return command
}

// verdict is the error for a report with losses.
func verdict(report events.Report) error {
	if len(report.Losses) == 0 {
		return nil
	}
	first, remedy := report.Losses[0], damageRemedy
	if first.Kind == events.ForeignRecord {
		remedy = "its history is not the one that was signed, or that checkpoint is of another log"
	}
	where := fmt.Sprintf("The first bad event is %d", first.Seq)
	if first.Through > first.Seq {
		where = fmt.Sprintf("The first bad event is among %d to %d", first.Seq, first.Through)
	}
	return exitError{code: exitCheck, cause: fmt.Errorf("%s\n%s; %s", first.Reason, where, remedy)}
}

// acceptedVerdict speaks on stderr, so that a script which discards the report still hears that somebody has accepted a loss.
func (inv *invocation) acceptedVerdict(last events.Acceptance, strict bool) error {
	cause := fmt.Errorf("the log is not whole: %s accepted a loss in event %d", last.By.Actor, last.Seq)
	if strict {
		return exitError{code: exitCheck, cause: cause}
	}
	inv.console.Warn(cause.Error())
	return nil
}

func (inv *invocation) printReport(report events.Report, claims []events.Claim) error {
	losses, ok := projections.Summarize(report.Losses), len(report.Losses) == 0
	if inv.asJSON {
		shown := shownReport{OK: ok, Intact: ok && len(report.Accepted) == 0, Report: report, LossCount: losses.Count}
		if shown.Losses = losses.First; !ok {
			shown.FirstBad = &losses.First[0].Seq
		}
		return inv.console.Out.JSON(shown)
	}
	facts := inv.console.Out.Facts()
	switch {
	case !ok:
		facts.AddCell("log", ui.Cell{Text: "damaged", Style: ui.Red})
	case len(report.Accepted) > 0:
		facts.AddCell("log", ui.Cell{Text: "not whole: a loss was accepted, and there has been none since", Style: ui.Yellow})
	default:
		facts.AddCell("log", ui.Cell{Text: "intact", Style: ui.Green})
	}
	facts.Add("events", fmt.Sprintf("%d, with %s", report.Events, count(report.Payloads, "payload")))
	if ok && report.Unsealed > 0 {
		facts.Add("unsealed", "the last "+count(report.Events-report.Sealed, "event"))
	}
	if report.Unreadable > 0 {
		facts.Add("unreadable", count(report.Unreadable, "line"))
	}
	if report.Absent > 0 {
		facts.Add("absent", count(report.Absent, "large payload")+" that a submitter or a worker named, and no host has sealed as stored")
	}
	for _, signer := range report.Signers {
		facts.Add("signed by", fmt.Sprintf("%s: %s, through event %d", signer.Key, count(signer.Seals, "seal"), signer.Through))
	}
	for _, claim := range claims {
		if ok {
			facts.Add("matches", fmt.Sprintf("%s: %s, as signed at %s", claim.Name, count(claim.Size, "event"), claim.At.Format(time.RFC3339)))
		}
	}
	for _, accepted := range report.Accepted {
		facts.Add("accepted", fmt.Sprintf("by %s at %s, in event %d", accepted.By.Actor, accepted.At.Format(time.RFC3339), accepted.Seq))
		addLosses(facts, "was lost", projections.Losses{First: accepted.Losses, Count: accepted.Count})
	}
	addLosses(facts, "damage", losses)
	return facts.Flush()
}

func addLosses(facts ui.Facts, name string, losses projections.Losses) {
	for _, loss := range losses.First {
		facts.Add(name, strings.TrimPrefix(loss.Reason, events.ErrDamaged.Error()+": "))
	}
	if more := losses.Count - len(losses.First); more > 0 {
		facts.Add(name, "and "+strconv.Itoa(more)+" more")
	}
}

func logAcceptCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "accept-damage",
		Short: "Record what the log has lost, so that calls can go on",
		Long: `Record in the log what it has lost and who accepted that, so that calls can go on.
This restores nothing and can't be undone: 'graph log verify' reports the loss from then on.`,
		Args: cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			by, err := runtime.Origin(events.SurfaceCLI)
			if err != nil {
				return err
			}
			losses, err := runtime.Queries.AcceptDamage(ctx, by)
			switch inv.console.ClearProgress(); {
			case err != nil:
				return err
			case inv.asJSON:
				return inv.console.Out.JSON(losses)
			case losses.Count == 0:
				return inv.console.Out.Linef("there is no damage to accept")
			}
			facts := inv.console.Out.Facts()
			addLosses(facts, "accepted", losses)
			defer inv.console.Hintf("Calls can go on.")
			return facts.Flush()
		}),
	})
}

func describeSeal(state *projections.SealState) string {
	switch {
	case state == nil:
		return "not yet"
	case state.Current:
		return "all events, at " + state.At.Format(time.RFC3339)
	default:
		return fmt.Sprintf("through event %d, at %s", state.Events, state.At.Format(time.RFC3339))
	}
}
