package schema

import "testing"

func TestDescribes(t *testing.T) {
	outline := NewOutline([]byte(`{"type": "array", "items": {"$ref": "#/$defs/row"}, "$defs": {"row":
		{"properties": {"a.b": {"type": "string"}, "meta": {"type": "object"}, "any": {}}, "additionalProperties": true}}}`))
	for path, want := range map[string]bool{"": true, `0."a.b"`: true, "0.meta": true, "0.meta.x": false, "0.any": false, "0.other": false} {
		if got := outline.Describes(path); got != want {
			t.Errorf("%q: got %t", path, got)
		}
	}
}
