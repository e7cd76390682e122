package events_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
)

func TestARecordKeepsItsPayloadAndCommitsToIt(t *testing.T) {
	f := logtest.New(t)
	const input = `{"big":9223372036854775807,"price":0.10,"a":1,"a":"\ud800 é <b>"}`
	request := logtest.Request("user__x", input)
	f.Append(request, logtest.Request("user__x", input))

	records := f.Records()
	first := records[0]
	if first.ID != request.ID || first.Seq != 1 || first.Format != events.Format || string(first.Payload) != input {
		t.Errorf("read back %s", first.Line)
	}
	inner := sha256.Sum256([]byte(input))
	if want := sha256.Sum256(append(first.Salt, inner[:]...)); !bytes.Equal(first.Digest, want[:]) {
		t.Errorf("digest %x, want %x", first.Digest, want)
	}
	if bytes.Contains(first.Leaf, []byte("price")) || !bytes.HasPrefix(first.Line, append([]byte(`{"event":`), first.Leaf...)) {
		t.Errorf("the leaf is not just the event: %s", first.Leaf)
	}
	if bytes.Equal(first.Digest, records[1].Digest) {
		t.Error("equal payloads show as equal digests")
	}
}

func TestAppendsThatOverlapShareMessages(t *testing.T) {
	f := logtest.New(t)
	const writers, each = 32, 20
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				if err := f.Log.Append(t.Context(), logtest.Request(fmt.Sprint(w), fmt.Sprint(i))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()

	records, next := f.Records(), map[string]int{}
	for i, record := range records {
		if record.Seq != uint64(i+1) || string(record.Payload) != fmt.Sprint(next[record.Request.Tool]) {
			t.Fatalf("record %d is out of order: %s", i+1, record.Line)
		}
		next[record.Request.Tool]++
	}
	if len(records) != writers*each {
		t.Fatalf("%d records, want %d", len(records), writers*each)
	}
	if messages := records[len(records)-1].Location.Message; messages >= writers*each {
		t.Errorf("%d events took %d messages", len(records), messages)
	}
}

func TestOneAppendMaySpanMessages(t *testing.T) {
	f := logtest.New(t)
	var drafts []events.Draft
	for range 12 {
		drafts = append(drafts, logtest.Request("user__x", `"`+strings.Repeat("x ", 100<<10)+`"`))
	}
	f.Append(drafts...)
	for i, record := range f.Records() {
		if record.ID != drafts[i].ID || len(record.Payload) != len(drafts[i].Payload) {
			t.Errorf("record %d is not draft %d", i, i)
		}
	}
}

func largePayload() string {
	var text strings.Builder
	for text.Len() < 2<<20 {
		text.WriteString(strings.ToLower(rand.Text()[:8]) + " ")
	}
	return `"` + text.String() + `"`
}

func TestALargePayloadIsStoredOnceAndReadWhole(t *testing.T) {
	f := logtest.New(t)
	payload := largePayload()
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() { f.Append(logtest.Request("user__x", payload)) })
	}
	writers.Wait()
	once, _ := f.Log.Size(t.Context())
	f.Append(logtest.Request("user__x", payload))
	twice, _ := f.Log.Size(t.Context())
	if once < 1<<20 || once > int64(len(payload)) || twice-once > 2000 {
		t.Errorf("%d bytes took %d, then %d more", len(payload), once, twice-once)
	}
	for _, record := range f.Records() {
		fetched, err := f.Log.Fetch(t.Context(), record.Location)
		if err != nil || record.Payload != nil || string(fetched[0].Payload) != payload {
			t.Errorf("event %d: payload is inline or not whole: %v", record.Seq, err)
		}
	}
}

func TestSecretsAreRedactedBeforeTheAppend(t *testing.T) {
	f := logtest.New(t)
	const secret = "correct-horse-battery"
	request := logtest.Request("user__x", `{"credentials":{"password":"`+secret+`"},"pin":"4711"}`)
	request.Marked, request.Secrets = []string{"/pin"}, f.Log.NewSecrets()
	request.Request.Labels = map[string]string{"note": "with " + secret, "api_key": "short", "job": "7"}
	ending := logtest.Ending(request, events.StatusError, `{"stderr":"bad login: `+secret+`"}`)
	ending.Secrets = request.Secrets
	f.Append(request, ending)

	records := f.Records()
	for _, record := range records {
		for _, leak := range []string{secret, `"4711"`, "short"} {
			if bytes.Contains(record.Line, []byte(leak)) {
				t.Errorf("%s is in %s", leak, record.Line)
			}
		}
	}
	if got := fmt.Sprint(records[0].Redacted, records[1].Redacted, records[0].Request.Labels["job"]); got != "[credentials.password pin] [stderr]7" {
		t.Errorf("got %s", got)
	}
	if request.Request.Labels["api_key"] != "short" {
		t.Error("the caller's own labels were changed")
	}
}

func TestARefusingLogStillTakesEndings(t *testing.T) {
	f := logtest.New(t)
	full := errors.New("full")
	log := events.Open(f.Conn, events.Options{Admit: func(context.Context) error { return full }})
	request := logtest.Request("user__x", "{}")
	if err := log.Append(t.Context(), request); !errors.Is(err, events.ErrRefused) || !errors.Is(err, full) {
		t.Errorf("request: %v", err)
	}
	if err := log.Append(t.Context(), logtest.Ending(request, events.StatusOK, "{}")); err != nil {
		t.Errorf("ending: %v", err)
	}
	if records := f.Records(); len(records) != 1 || records[0].Kind != events.CallEnded {
		t.Errorf("the log holds %d records", len(records))
	}
}

func TestAnAppendOutlastsItsServer(t *testing.T) {
	f := logtest.New(t)
	f.Stop()
	done := make(chan error)
	go func() { done <- f.Log.Append(t.Context(), logtest.Request("user__x", largePayload())) }()
	f.Start()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if _, err := f.Log.Fetch(t.Context(), f.Records()[0].Location); err != nil {
		t.Error(err)
	}
}

func TestAnAppendGivesUpOnAnAbsentServer(t *testing.T) {
	f := logtest.New(t)
	log := events.Open(f.Connect(50*time.Millisecond), events.Options{})
	f.Stop()
	if err := log.Append(t.Context(), logtest.Request("user__x", "{}")); !errors.Is(err, broker.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	f.Start()
	if records := f.Records(); len(records) != 0 {
		t.Errorf("what was given up arrived later: %s", records[0].Line)
	}
}
