package app

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"graph/projections/callindex"
)

// A DayEdge says which moment a bare date stands for.
type DayEdge bool

// The edges of a day.
const (
	StartOfDay DayEdge = false
	EndOfDay   DayEdge = true
)

// ParsePoint reads an AT. A date, or a time with no zone, is in now's zone.
func ParsePoint(text string, now time.Time, edge DayEdge) (callindex.Point, error) {
	if text == "" {
		return callindex.Point{}, nil
	}
	if seq, err := strconv.ParseUint(text, 10, 64); err == nil {
		if seq == 0 && edge == EndOfDay {
			return callindex.Point{}, errors.New("sequence numbers start at 1")
		}
		return callindex.Point{Seq: seq}, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		if edge == EndOfDay {
			day = day.AddDate(0, 0, 1).Add(-time.Microsecond)
		}
		return callindex.Point{Time: day}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), now.Location()); err == nil {
			return callindex.Point{Time: at}, nil
		}
	}
	if age, err := ParseDuration(text); err == nil {
		return callindex.Point{Time: now.Add(-age)}, nil
	}
	return callindex.Point{}, fmt.Errorf("%q is not a sequence number, a date (2026-09-24), an RFC 3339 time or an age (2h, 7d)", text)
}

// ParseDuration reads Go's durations, with leading weeks or days: 90s, 7d, 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	const day, century = 24 * time.Hour, 36500
	rest, total := text, time.Duration(0)
	if i := strings.IndexAny(text, "dw"); i > 0 {
		days, err := strconv.ParseFloat(text[:i], 64)
		if text[i] == 'w' {
			days *= 7
		}
		if err == nil && days >= 0 && days <= century {
			rest, total = cmp.Or(text[i+1:], "0"), time.Duration(days*float64(day))
		}
	}
	short, err := time.ParseDuration(rest)
	if err != nil || short < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 2h or 7d", text)
	}
	return total + short, nil
}
