package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"graph/catalog/template"
)

// An Op is the operator of a comparison.
type Op string

func operators() []string {
	return []string{"eq", "ne", "gt", "lt", "gte", "lte", "empty", "not_empty", "contains"}
}

// Unary reports whether the operator does without "to".
func (op Op) Unary() bool {
	return op == "empty" || op == "not_empty"
}

// Holds compares two values of templates. Numbers are compared exactly, whatever their size.
func (op Op) Holds(value, to any) (bool, error) {
	value, to = template.Open(value), template.Open(to)
	switch op {
	case "eq", "ne":
		return equal(value, to) == (op == "eq"), nil
	case "empty", "not_empty":
		empty, err := isEmpty(op, value)
		return empty == (op == "empty"), err
	case "contains":
		return contains(value, to)
	}
	a, isNumber := value.(json.Number)
	b, toNumber := to.(json.Number)
	if !isNumber || !toNumber {
		return false, fmt.Errorf("%s compares numbers, but value is %s and to is %s", op, typeName(value), typeName(to))
	}
	switch order := compareNumbers(a, b); {
	case order == 0:
		return op == "gte" || op == "lte", nil
	case order > 0:
		return op == "gt" || op == "gte", nil
	default:
		return op == "lt" || op == "lte", nil
	}
}

func isEmpty(op Op, value any) (bool, error) {
	switch v := value.(type) {
	case nil:
		return true, nil
	case string:
		return v == "", nil
	case []any:
		return len(v) == 0, nil
	case map[string]any:
		return len(v) == 0, nil
	}
	return false, fmt.Errorf("%s takes an array, a string, an object or null, but value is %s", op, typeName(value))
}

func contains(value, to any) (bool, error) {
	if items, ok := value.([]any); ok {
		return slices.ContainsFunc(items, func(item any) bool { return equal(item, to) }), nil
	}
	text, isText := value.(string)
	part, toText := to.(string)
	if !isText || !toText {
		return false, fmt.Errorf("contains looks in an array, or for a string in a string, but value is %s and to is %s", typeName(value), typeName(to))
	}
	return strings.Contains(text, part), nil
}

func equal(a, b any) bool {
	b = template.Open(b)
	switch a := template.Open(a).(type) {
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || compareNumbers(a, b) == 0)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	default:
		return a == b
	}
}

// A decimal is sign × 0.digits × 10^exponent. Unlike a big.Rat, it holds 1e999999999 in a few bytes.
type decimal struct {
	sign     int
	digits   string
	exponent big.Int
}

func parseDecimal(number json.Number) (d decimal) {
	text, negative := strings.CutPrefix(strings.ToLower(string(number)), "-")
	text, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return d
	}
	if d.sign, d.digits = 1, strings.TrimRight(digits, "0"); negative {
		d.sign = -1
	}
	d.exponent.SetString(cmp.Or(exponent, "0"), 10)
	d.exponent.Add(&d.exponent, big.NewInt(int64(len(digits)-len(fraction))))
	return d
}

func compareNumbers(a, b json.Number) int {
	x, y := parseDecimal(a), parseDecimal(b)
	return cmp.Or(cmp.Compare(x.sign, y.sign), x.sign*cmp.Or(x.exponent.Cmp(&y.exponent), cmp.Compare(x.digits, y.digits)))
}
