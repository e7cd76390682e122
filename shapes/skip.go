package shapes

import (
	"graph/shapes/jsonvalue"
)

// These functions move through text that is known to be valid JSON.

func skipSpace(text []byte, i int) int {
	for text[i] <= ' ' {
		i++
	}
	return i
}

// skipSeparator passes a comma or a colon, if there is one, and the space around it.
func skipSeparator(text []byte, i int) int {
	if i = skipSpace(text, i); text[i] == ',' || text[i] == ':' {
		return skipSpace(text, i+1)
	}
	return i
}

// skipRest goes from inside an array or object to just past its end.
func skipRest(text []byte, i int) int {
	for open := 1; open > 0; i++ {
		switch text[i] {
		case '"':
			i = jsonvalue.StringEnd(text, i) - 1
		case '[', '{':
			open++
		case ']', '}':
			open--
		}
	}
	return i
}
