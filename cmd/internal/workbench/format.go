package workbench

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes"
)

const previewBytes = 200

func formats() template.FuncMap {
	return template.FuncMap{
		"asset":     assetURL,
		"root":      func() string { return Root },
		"link":      link,
		"literal":   literalGlob,
		"when":      func(t time.Time) string { return when(t, time.Now()) },
		"exactly":   func(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05.000 MST") },
		"took":      took,
		"lasted":    func(d time.Duration) string { return took(new(d.Milliseconds())) },
		"number":    number,
		"count":     count,
		"size":      size,
		"preview":   preview,
		"percent":   func(part, whole int64) int64 { return 100 * part / max(whole, 1) },
		"hasPrefix": strings.HasPrefix,
		"join":      strings.Join,
		"tree":      wholeTree,
	}
}

// link is a page with a query of names and values. It leaves out the empty ones.
func link(page string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := plain(pairs[i+1]); value != "" {
			query.Add(plain(pairs[i]), value)
		}
	}
	return withQuery(page, query.Encode())
}

func plain(value any) string {
	if text, ok := value.(*string); ok && text != nil {
		return *text
	}
	return fmt.Sprint(value)
}

// literalGlob matches only name.
func literalGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(name)
}

// when leaves out what goes without saying. Times are in the server's zone, as filters are read.
func when(t, now time.Time) string {
	switch t = t.In(now.Location()); {
	case t.Year() != now.Year():
		return t.Format("2006-01-02 15:04")
	case t.YearDay() != now.YearDay():
		return t.Format("Jan 2 15:04:05")
	default:
		return t.Format(time.TimeOnly)
	}
}

func took(ms *int64) string {
	switch {
	case ms == nil:
		return "–"
	case *ms < 1000:
		return fmt.Sprint(*ms, " ms")
	case *ms < 60_000:
		return fmt.Sprintf("%.1f s", float64(*ms)/1000)
	default:
		return (time.Duration(*ms) * time.Millisecond).Round(time.Second).String()
	}
}

// number takes any kind of integer.
func number(n any) string {
	value, _ := strconv.ParseInt(fmt.Sprint(n), 10, 64)
	return humanize.Comma(value)
}

func count(n any, singular string) string {
	if digits := number(n); digits != "1" {
		return digits + " " + english.PluralWord(2, singular, "")
	}
	return "1 " + singular
}

func size(bytes int) string { return humanize.Bytes(uint64(bytes)) }

func preview(value jsontext.Value) string {
	if len(value) == 0 {
		return ""
	}
	return string(shapes.Preview(value, previewBytes))
}

// cut returns at most limit bytes of text, and no part of a character.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
