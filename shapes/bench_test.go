package shapes

import (
	"fmt"
	"strings"
	"testing"

	"graph/shapes/jsonvalue"
)

// issues is a typical result of about 1 KB.
func issues() []byte {
	var items []string
	for i := range 4 {
		items = append(items, fmt.Sprintf(`{"number":%d,"title":"Retry uploads that time out on slow links","state":"open",`+
			`"author":{"login":"octocat","id":583231},"labels":["bug","network"],"draft":false,"closedAt":null,`+
			`"score":0.87,"url":"https://example.com/acme/app/issues/%[1]d"}`, 1200+i))
	}
	return []byte(`{"count":4,"issues":[` + strings.Join(items, ",") + `]}`)
}

func BenchmarkAdd(b *testing.B) {
	result := issues()
	run := func(name string, fold func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(result)))
			for b.Loop() {
				if err := fold(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "results/s")
		})
	}
	var shape Shape
	run("known shape", func() error { shape.Add(result); return nil })
	run("baseline: decode only", func() error { _, err := jsonvalue.Decode(result); return err })
}

func BenchmarkAddHuge(b *testing.B) {
	const size = 60 << 20
	for _, c := range []struct {
		name  string
		build func() string
	}{
		{"records", func() string { return "[" + strings.Repeat(string(issues())+",", size/len(issues())) + "{}]" }},
		{"a million keys", func() string { return object(1_000_000, `"key-%d":{"n":1}`) }},
		{"wide and deep", func() string { return object(180, `"%d":`+object(180, `"%d":`+object(180, `"%d":[1]`))) }},
		{"1,000 levels", func() string {
			return "[" + strings.Repeat(strings.Repeat("[", 999)+strings.Repeat("]", 999)+",", size/2000) + "1]"
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			result := []byte(c.build())
			b.ReportAllocs()
			b.SetBytes(int64(len(result)))
			for b.Loop() {
				new(Shape).Add(result)
			}
		})
	}
}
