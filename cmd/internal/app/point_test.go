package app

import (
	"testing"
	"time"
)

func TestParsePoint(t *testing.T) {
	now := time.Date(2026, 9, 24, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for _, c := range []struct {
		text string
		edge DayEdge
		want string
	}{
		{"2026-09-01", StartOfDay, "2026-08-31T22:00:00Z"},
		{"2026-09-01", EndOfDay, "2026-09-01T21:59:59.999999Z"},
		{"2026-09-01T10:00:00.5Z", EndOfDay, "2026-09-01T10:00:00.5Z"},
		{"2026-09-01 10:00:00", StartOfDay, "2026-09-01T08:00:00Z"},
		{"2h", StartOfDay, "2026-09-24T08:00:00Z"},
		{"7d", StartOfDay, "2026-09-17T10:00:00Z"},
		{"1w", StartOfDay, "2026-09-17T10:00:00Z"},
		{"1d12h", StartOfDay, "2026-09-22T22:00:00Z"},
	} {
		point, err := ParsePoint(c.text, now, c.edge)
		if got := point.Time.UTC().Format(time.RFC3339Nano); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
	if point, err := ParsePoint("42", now, EndOfDay); err != nil || point.Seq != 42 {
		t.Errorf("42: got %+v, %v", point, err)
	}
	for _, text := range []string{"01/02/2026", "-2h", "yesterday", "2026-13-01", "0", "1e9d"} {
		if point, err := ParsePoint(text, now, EndOfDay); err == nil {
			t.Errorf("%s was read as %+v", text, point)
		}
	}
}
