package callindex

import "testing"

func TestGrep(t *testing.T) {
	for _, c := range []struct {
		value, text string
		want        bool
	}{
		{`{"a":"Zo\u00eb"}`, "Zoë", true},
		{`{"a":"\ud83d\ude00"}`, "😀", true},
		{`{"\u003ckey":1}`, "<key", true},
		{`["http:\/\/host"]`, "http://host", true},
		{`["C:\\new"]`, `C:\new`, true},
		{`["one\ntwo"]`, "one\ntwo", true},
		{`["one\ntwo"]`, `one\ntwo`, true},
		{`{"text":"{\"name\":\"Zo\\u00eb\"}"}`, "Zoë", true},
		{`{"id":5}`, `"id": 5`, true},
		{`["\n",0.10]`, "0.10", true},
		{`["\nice"]`, "nice", false},
		{`["Zo\u00eb"]`, "00eb", false},
		{`["Zoe"]`, "zoe", false},
	} {
		if got := NewGrep(c.text).In([]byte(c.value)); got != c.want {
			t.Errorf("%q in %s: got %t", c.text, c.value, got)
		}
	}
}
