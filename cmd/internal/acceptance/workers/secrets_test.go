package workers

import (
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

const pin, issued, ambient = "pin-" + "5b1d7a90c3", "issued-" + "77e0c41f2a", "ambient-" + "09ac31be55"

// vaultTool has a secret input that only its schema gives away, and a secret result.
func vaultTool(w *graphtest.World) {
	w.ShellTool("vault", `echo ran >>ran.txt; echo "{\"saw\": \"$1 $2\", \"api_key\": \"issued-$(echo 77e0c41f2a)\"}"`, "{{input.pin}}", "{{input.note}}")
	amend(w, "vault", "input_schema: {type: object, properties: {pin: {type: string, writeOnly: true}, note: {type: string, default: none}}}\n")
}

func TestWaitCarriesSecretsPastTheLog(t *testing.T) {
	w := graphtest.New(t)
	vaultTool(w)
	startWorker(w, "--queue", "q")
	// It knows the tool only from the worker's record, and has a secret that the worker knows nothing of.
	submitter := w.In("../elsewhere").WithEnv("DEPLOY_TOKEN=" + ambient)
	call := []string{"call", "submit", "user__vault", "--queue", "q", "--input", "pin=" + pin, "--input", "note=<" + ambient + ">"}
	submitter.Run(call...).Exits(1).Is("").Says("input.note, input.pin", "--wait")
	submitter.Graph(append(call, "--wait", "--key", "k")...).Prints(pin, ambient, issued)
	submitter.Run(append(call, "--wait", "--key", "k")...).Exits(1).Is("").Says("holds a secret")
	submitter.WithStdin("{}\n{}\n").Graph(append(call, "--wait", "--each", "-")...).Prints(`"saw":"`+pin, issued)

	large := strings.Repeat("0123456789 ", 300_000)
	w.WithStdin(`{"query": ".", "data": {"password": "`+pin+`", "text": "`+large+`"}}`).
		Graph("call", "submit", "builtin__jq", "-", "--queue", "q", "--wait").Prints(pin, large)
	if found := w.Recorded(pin, issued, ambient); found != nil {
		t.Errorf("recorded: %q", found)
	}
}

func TestARedactedInputIsNeverRun(t *testing.T) {
	w := graphtest.New(t)
	vaultTool(w)
	submitter := w.Start("call", "submit", "user__vault", "--input", "pin="+pin, "--wait")
	w.WaitFor("the submit", func() bool { return strings.Contains(submitter.Stderr(), "has no worker") })
	submitter.Signal(syscall.SIGINT)
	submitter.Wait().Exits(1).Says("may yet run")
	startWorker(w)
	call := ended(t, w, w.Calls()[0].ID.String(), events.StatusRejected, 0)
	if !strings.Contains(string(call.Result), "only the submitter has") || w.Read("ran.txt") != "" {
		t.Errorf("the result is %s, and the tool wrote %q", call.Result, w.Read("ran.txt"))
	}
}

func TestAToolThatNobodyKnowsYetKeepsAllInputOffTheDisk(t *testing.T) {
	w := graphtest.New(t)
	vaultTool(w)
	submitter := w.In("../elsewhere").Start("call", "submit", "user__vault", "--queue", "q", "--input", "pin="+pin, "--wait")
	w.WaitFor("the submit", func() bool { return strings.Contains(submitter.Stderr(), "has no worker") })
	startWorker(w, "--queue", "q")
	submitter.Wait().Exits(0).Prints(pin)
	if found := w.Recorded(pin); found != nil {
		t.Errorf("recorded: %q", found)
	}
}

func TestAToolThatNobodyKnowsYetIsQueuedWithoutWait(t *testing.T) {
	w := graphtest.New(t)
	vaultTool(w)
	submitter := w.In("../elsewhere")
	call := []string{"call", "submit", "user__vault", "--queue", "q", "--key", "k", "--input", "pin=" + pin}
	submitter.Run(append(call, "--input", "password="+ambient)...).Exits(1).Is("").Says("input.password", "--wait")
	id := strings.TrimSpace(submitter.Graph(call...).Says("no schema was there to mark secrets").Stdout)
	startWorker(w, "--queue", "q")
	ended(t, w, id, events.StatusOK, 1)
	// Now a schema marks the pin, and the key still stands for that call.
	submitter.Run(append(call, "--wait")...).Exits(1).Says(id, "its result holds a secret")
	if found := w.Recorded(ambient); found != nil || w.Read("ran.txt") != "ran\n" {
		t.Errorf("recorded: %q, and the tool wrote %q", found, w.Read("ran.txt"))
	}
}
