package template_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"graph/catalog/template"
	"graph/shapes/jsonvalue"
)

// Text without tags is kept, two templates side by side render as they do apart, and a value is never read as a template.
func FuzzParse(f *testing.F) {
	f.Add("a }} b\r\n", "{{ input.tags.0 }}")
	f.Add("{{#input.repos}}{{name}}{{^@last}}, {{/@last}}{{/input.repos}}", "{{^input.tags}}\n{{/input.tags}}")
	f.Add("{{/a}}", "{{{a}}}")
	roots := rootsOf(f, sample)
	decoded, _ := jsonvalue.Decode([]byte(sample))
	f.Fuzz(func(t *testing.T, a, b string) {
		if got, err := render("<{{value}}>", template.Roots{"value": a}); err != nil || got != "<"+a+">" {
			t.Fatalf("as a value it gives %q, %v", got, err)
		}
		first, err := render(a, roots)
		if !strings.Contains(a, "{{") && (err != nil || first != a) {
			t.Fatalf("plain text gives %q, %v", first, err)
		}
		if eager, eagerErr := render(a, template.Roots{"input": decoded}); eager != first || fmt.Sprint(eagerErr) != fmt.Sprint(err) {
			t.Fatalf("decoded values give %q, %v; lazy ones %q, %v", eager, eagerErr, first, err)
		}
		second, secondErr := render(b, roots)
		if err != nil || secondErr != nil || len(first)+len(second) > 1<<16 {
			return
		}
		both, err := template.Parse(a + " " + b)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := both.Render(roots); err != nil || got != first+" "+second {
			t.Fatalf("together %q, %v; apart %q and %q", got, err, first, second)
		}
		if strings.Contains(a+" "+b, "{{") == slices.Equal(both.Roots(), nil) {
			t.Fatalf("the roots are %q", both.Roots())
		}
	})
}
