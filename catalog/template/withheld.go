package template

import "graph/shapes/jsonvalue"

// Withheld stands among the roots for a value that is not known, such as one
// that the log has redacted. It renders as Value, and whoever renders is told.
type Withheld struct {
	Value  any
	Source string // where the real value could be had
}

// MarshalJSON writes the stand-in.
func (w Withheld) MarshalJSON() ([]byte, error) {
	return jsonvalue.Marshal(w.Value)
}

// A Note is told the source of each [Withheld] value that is read. It may be nil.
type Note func(source string)

// All tells n of every withheld value in value.
func (n Note) All(value any) {
	if n == nil {
		return
	}
	switch v := value.(type) {
	case Withheld:
		n(v.Source)
	case []any:
		for _, item := range v {
			n.All(item)
		}
	case map[string]any:
		for _, item := range v {
			n.All(item)
		}
	}
}

func (n Note) unwrap(value any) any {
	w, withheld := value.(Withheld)
	if !withheld {
		return value
	}
	if n != nil {
		n(w.Source)
	}
	return w.Value
}
