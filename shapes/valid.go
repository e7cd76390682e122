package shapes

import (
	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

func valid(text jsontext.Value) bool { return text.IsValid(jsonvalue.Lenient) }
