package events_test

import (
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
	"graph/events/seal"
)

func TestASealIsCheckedHoweverLateItComes(t *testing.T) {
	text, _ := seal.GenerateKey()
	key, err := seal.ParseKey(text)
	if err != nil {
		t.Fatal(err)
	}
	sealOf := func(leaves ...string) events.Draft {
		var tree seal.Tree
		for _, leaf := range leaves {
			tree.Add([]byte("\n" + leaf))
		}
		checkpoint, _ := key.Sign(&tree, time.Now())
		return events.Draft{Event: events.Event{Kind: events.LogSealed, Seal: &events.Seal{Checkpoint: checkpoint.Text}}}
	}
	f := logtest.New(t)
	f.Publish([]byte("a\nb\nc\n"))
	f.Append(sealOf("a", "b"), sealOf("a"))
	if report, err := f.Log.Verify(t.Context()); err != nil || len(report.Losses) > 0 || report.Sealed != 2 || report.Unsealed != 1 {
		t.Errorf("good seals: %+v, %v", report, err)
	}
	f.Append(sealOf("x"))
	if report, err := f.Log.Verify(t.Context()); err != nil || len(report.Losses) != 1 {
		t.Errorf("a false seal: %+v, %v", report, err)
	}
}
