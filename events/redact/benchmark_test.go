package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

func rows(size int, row func([]byte, int) []byte) []byte {
	out := []byte(`{"items":[`)
	for i := 0; len(out) < size; i++ {
		out = append(row(out, i), ',')
	}
	return append(out[:len(out)-1], "]}"...)
}

func passwordRow(to []byte, i int) []byte {
	return fmt.Appendf(to, `{"id":%d,"password":"hunter-%07d"}`, i, i)
}

func issueRow(to []byte, i int) []byte {
	return fmt.Appendf(to, `{"id":%d,"title":"Build %x fails on a clean checkout","html_url":"https://example.com/a/b/issues/%d",`+
		`"user":{"login":"user-%d","site_admin":false},"labels":["bug","ci"],"created_at":"2026-03-01T10:00:00Z",`+
		`"body":"Steps:\n1. Run \"make\" with GOOS=linux.\n2. See the error.","score":0.75}`, i, i*7919, i, i%97)
}

func BenchmarkJSON(b *testing.B) {
	var options redact.Options
	for i := range 30 {
		options.Credentials = append(options.Credentials, fmt.Sprintf("%x-credential", i*982451653))
	}
	r := redact.New(options)
	const size = 4 << 20
	line := "2026-03-01T10:00:00Z level=info The worker read 12 files from /srv/app_data, and none of them had changed.\n"
	for _, input := range []struct {
		name  string
		value []byte
	}{
		{"small", issueRow(nil, 1)},
		{"records", rows(size, issueRow)},
		{"text", jsonvalue.MustMarshal(strings.Repeat(line, size/len(line)))},
		{"json-in-string", jsonvalue.MustMarshal(string(rows(size, issueRow)))},
		{"one-secret", append(passwordRow(append(append([]byte("["), rows(size, issueRow)...), ','), 1), ']')},
		{"all-secrets", rows(size, passwordRow)},
	} {
		b.Run(input.name, func(b *testing.B) {
			b.SetBytes(int64(len(input.value)))
			b.ReportAllocs()
			for b.Loop() {
				r.NewScope().JSON(input.value, nil)
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	environ := []string{"GITHUB_TOKEN=0123456789abcdef"}
	for i := range 50 {
		environ = append(environ, fmt.Sprintf("APP_%d_HOME=/srv/app", i))
	}
	for b.Loop() {
		redact.New(redact.Options{Environ: environ})
	}
}
