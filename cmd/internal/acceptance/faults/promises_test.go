package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

// The promises of docs/architecture.md, and what any program owes.
const (
	noUnrecordedCall   = "no unrecorded call"
	noUnrecordedAnswer = "no unrecorded answer"
	oneEnding          = "one ending"
	noSecondRun        = "no silent second run"
	onlyTruth          = "the log is the only truth"
	readYourWrites     = "read your writes"
	exactValues        = "values are exact"
	secretsOffDisk     = "secrets stay off the disk"
	recovers           = "it recovers"
)

type breach struct{ promise, detail string }

func (b breach) String() string { return b.promise + ": " + b.detail }

type verdict []breach

func (v *verdict) unless(holds bool, promise, format string, args ...any) {
	if !holds {
		*v = append(*v, breach{promise, fmt.Sprintf(format, args...)})
	}
}

func (o observation) breaches() (v verdict) {
	for _, a := range o.attempts {
		for _, run := range o.runs[a.tag] {
			v.unless(run.secret == a.secret(), secretsOffDisk, "%s ran with %q for its secret", a.tag, run.secret)
		}
		v.unless(!a.answered() || isWhole(a, []byte(a.stdout)) && strings.Contains(a.stdout, a.secret()),
			exactValues, "%s (%s) printed %.400s", a.tag, a.name, a.stdout)
		if !o.excused(a.tag) {
			v.judge(a, o.runs[a.tag], o.callsOf(a.tag))
		}
	}
	v.unless(len(o.overdue) == 0, oneEnding, "%v ran on for %s", o.overdue, noticeWithin)
	for i, answer := range o.answers {
		v.unless(answer == o.rebuilt[i], onlyTruth, "%.2000s\nbecame\n%.2000s", answer, o.rebuilt[i])
	}
	for path, content := range o.files {
		v.unless(!strings.Contains(content, secretStem), secretsOffDisk, "%s holds one", path)
	}
	for _, failure := range slices.Concat(o.failures, o.crashes) {
		v.unless(false, recovers, "%s", failure)
	}
	return v
}

// judge holds what a caller saw and what its tool did against what the log says.
func (v *verdict) judge(a attempt, runs []run, calls []callindex.Call) {
	name := fmt.Sprintf("%s (%s)", a.tag, a.name)
	v.unless(len(runs) == 0 || len(calls) > 0, noUnrecordedCall, "%s ran, and is not in the log", name)
	v.unless(!slices.ContainsFunc(runs, func(r run) bool { return r.early }), noUnrecordedCall, "%s ran before its request was stored", name)
	v.unless(len(runs) <= 1 || !a.writes(), noSecondRun, "%s ran %d times", name, len(runs))
	v.unless(a.code != 0 || len(calls) > 0, noUnrecordedAnswer, "%s succeeded, and is not in the log", name)
	v.unless(!a.queried || len(a.listed) == 1 && (a.detached || a.listed[0].Ended()), readYourWrites, "%s had returned, and was listed as %v", name, a.listed)
	v.unless(len(calls) <= 1, oneEnding, "%s is in the log %d times", name, len(calls))
	for _, call := range calls {
		ok := call.Status == events.StatusOK
		// A caller that was frozen for long finds that its call has ended without it.
		late := call.Status == events.StatusUnknown && slices.ContainsFunc(call.Notes, func(n callindex.Note) bool { return n.Status == events.StatusOK })
		v.unless(!a.answered() || ok || late, noUnrecordedAnswer, "%s was answered, and is recorded as %s", name, call.Status)
		v.unless(call.Status.Ended(), oneEnding, "%s is still %s", name, call.Status)
		v.unless(!slices.ContainsFunc(a.listed, func(s events.Status) bool { return s.Ended() && s != call.Status }),
			oneEnding, "%s was %v, and is now %s", name, a.listed, call.Status)
		v.unless(!ok || len(runs) > 0, oneEnding, "%s is ok, and never ran", name)
		v.unless(call.Status != events.StatusRejected || len(runs) == 0, oneEnding, "%s is rejected, and ran: %s", name, call.Result)
		v.unless(!ok || isWhole(a, call.Result), exactValues, "%s has the result %.400s", name, call.Result)
		// Where no schema could be had, all of an input is redacted.
		v.unless(strings.Contains(string(call.Input), exact) || !strings.Contains(string(call.Input), a.tag), exactValues, "%s has the input %s", name, call.Input)
	}
}

func isWhole(a attempt, text jsontext.Value) bool {
	result, err := jsonvalue.Parse(text)
	return err == nil && !slices.ContainsFunc([]string{a.tag, exact, strings.Repeat(" ", a.padding)}, func(part string) bool {
		return !strings.Contains(string(result), part)
	})
}

func (o observation) callsOf(tag string) []callindex.Call {
	return slices.DeleteFunc(slices.Clone(o.calls), func(call callindex.Call) bool { return call.Labels["tag"] != tag })
}

// excused reports whether an event of the call was cut off, and its loss accepted.
func (o observation) excused(tag string) bool {
	calls := o.callsOf(tag)
	return slices.ContainsFunc(o.cuts, func(cut string) bool {
		return strings.Contains(cut, tag) || len(calls) > 0 && strings.Contains(cut, calls[0].ID.String())
	})
}

func TestEachBrokenPromiseIsNoticed(t *testing.T) {
	r := newRound(t, 0, &tally{})
	r.startWorkers(1)
	sound := r.observe()
	if breaches := sound.breaches(); len(breaches) > 0 {
		t.Fatalf("with no fault: %v", breaches)
	}
	tag := sound.attempts[0].tag
	round := func(value []byte) []byte { return []byte(strings.Replace(string(value), "0.10", "0.1", 1)) }
	for i, c := range []struct {
		promise string
		doctor  func(*observation)
	}{
		{noUnrecordedCall, func(o *observation) { o.calls = o.calls[1:] }},
		{noUnrecordedCall, func(o *observation) { o.runs[tag] = []run{{secret: secretStem + tag, early: true}} }},
		{noUnrecordedAnswer, func(o *observation) { o.calls[0].Status = events.StatusUnknown }},
		{oneEnding, func(o *observation) { o.calls[0].Status = events.StatusRunning }},
		{oneEnding, func(o *observation) { o.attempts[0].listed = []events.Status{events.StatusError} }},
		{oneEnding, func(o *observation) { o.overdue = []events.ID{o.calls[0].ID} }},
		{noSecondRun, func(o *observation) { o.runs[tag] = slices.Repeat(o.runs[tag], 2) }},
		{onlyTruth, func(o *observation) { o.rebuilt[2] += " " }},
		{readYourWrites, func(o *observation) { o.attempts[0].listed = []events.Status{events.StatusRunning} }},
		{exactValues, func(o *observation) { o.calls[0].Input = round(o.calls[0].Input) }},
		{exactValues, func(o *observation) { o.calls[0].Result = round(o.calls[0].Result) }},
		{exactValues, func(o *observation) { o.attempts[0].stdout = string(round([]byte(o.attempts[0].stdout))) }},
		{secretsOffDisk, func(o *observation) { o.runs[tag] = []run{{secret: "[redacted]"}} }},
		{secretsOffDisk, func(o *observation) {
			r.Write(r.DataDir+"/leak", sound.attempts[0].secret())
			o.files = r.leftOnDisk()
		}},
	} {
		o := sound
		o.attempts, o.calls, o.rebuilt, o.runs = slices.Clone(o.attempts), slices.Clone(o.calls), slices.Clone(o.rebuilt), maps.Clone(o.runs)
		c.doctor(&o)
		if breaches := o.breaches(); !slices.ContainsFunc(breaches, func(b breach) bool { return b.promise == c.promise }) {
			t.Errorf("case %d: want a breach of %q, got %v", i, c.promise, breaches)
		}
	}
}
