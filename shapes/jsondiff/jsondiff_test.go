package jsondiff_test

import (
	"fmt"
	"strings"
	"testing"

	"graph/shapes/jsondiff"
)

func TestCompare(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": 1, "b": "\u00e9"}`, `{"b":"é","a":1}`, ``},
		{`{"a":0,"a":1}`, `{"a":1}`, ``},
		{`{"n":9223372036854775807}`, `{"n":9223372036854775806}`, `n:9223372036854775807>9223372036854775806`},
		{`[0.10]`, `[0.1]`, `0:0.10>0.1`},
		{`"\ud800"`, `"\ud801"`, `:"\ud800">"\ud801"`},
		{`{"a":null,"c":"1"}`, `{"b":{"x": []},"c":1}`, `a:null> b:>{"x": []} c:"1">1`},
		{`{"a.b":{"":1}}`, `{"a.b":{"":2}}`, `"a.b"."":1>2`},
		{`{"a":{}}`, `{"a":[]}`, `a:{}>[]`},
		{`[1,2,3]`, `[0,1,2,3]`, `0:>0`},
		{`[1,2,3,4]`, `[1,3,4,5]`, `1:2> 3:>5`},
		{`[0,0,0]`, `[0,1,0]`, `1:0>1`},
		{`[1,2]`, `[2,1]`, `0:1>2 1:2>1`},
		{`[{"n":1},7]`, `[{"n":2},7]`, `0.n:1>2`},
		{``, `1`, `:>1`},
		{``, ``, ``},
		{`{"a":`, `[1,`, `:{"a":>[1,`},
	} {
		changes, more := jsondiff.Compare([]byte(c[0]), []byte(c[1]))
		var got []string
		for _, change := range changes {
			got = append(got, fmt.Sprintf("%s:%s>%s", change.Path, []byte(change.Before), []byte(change.After)))
		}
		if strings.Join(got, " ") != c[2] || more != 0 {
			t.Errorf("%s to %s: got %s and %d more, want %s", c[0], c[1], got, more, c[2])
		}
	}
}

func TestChangesPastTheLimitAreCounted(t *testing.T) {
	changes, more := jsondiff.Compare([]byte("["+strings.Repeat("1,", 4999)+"1]"), []byte("["+strings.Repeat("2,", 4999)+"2]"))
	if len(changes) != jsondiff.MaxChanges || more != 5000-jsondiff.MaxChanges {
		t.Errorf("%d changes and %d more", len(changes), more)
	}
}
