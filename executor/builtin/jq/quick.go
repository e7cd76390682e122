package jq

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

// What a query may take in this process.
const (
	quickTime       = 20 * time.Millisecond // about what a child costs
	quickValueBytes = 128 << 10
	quickQueryBytes = 1 << 10
	quickLiteral    = 16

	sizeCheck = "_small"
)

var errNotQuick = errors.New("the query needs a process of its own")

// runQuick keeps every value small, and allows only steps whose cost is in proportion to their values.
func runQuick(ctx context.Context, input jsontext.Value) (jsontext.Value, error) {
	if len(input) > quickValueBytes {
		return nil, errNotQuick
	}
	j, err := parse(input)
	if err != nil {
		return nil, err
	}
	if len(j.text) > quickQueryBytes || !restrain(reflect.ValueOf(j.query)) {
		return nil, errNotQuick
	}
	ctx, giveUp := context.WithTimeout(ctx, quickTime)
	defer giveUp()
	value, err := j.evaluate(ctx, gojq.WithFunction(sizeCheck, 0, 0, func(value any, _ []any) any {
		if _, err := fit(value, quickValueBytes, 0); err != nil {
			giveUp() // the query could catch an error
			return nil
		}
		return value
	}))
	if ctx.Err() != nil {
		return nil, errNotQuick
	}
	return value, err
}

// restrain reports whether a syntax tree has only tame steps, and puts a check of size after each that builds a value.
func restrain(node reflect.Value) bool {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			if !restrain(node.Index(i)) {
				return false
			}
		}
	case reflect.Struct:
		for i := range node.NumField() { //nolint:modernize // Fields also builds a description of each field
			if !restrain(node.Field(i)) {
				return false
			}
		}
	case reflect.Pointer:
		if node.IsNil() {
			return true
		}
		if !tame(node.Interface()) || !restrain(node.Elem()) {
			return false
		}
		if q, ok := reflect.TypeAssert[*gojq.Query](node); ok && builds(q) {
			check := &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: sizeCheck}}
			*q = gojq.Query{Left: new(*q), Op: gojq.OpPipe, Right: &gojq.Query{Term: check}}
		}
	default:
	}
	return true
}

func tame(node any) bool {
	switch n := node.(type) {
	case *gojq.FuncDef, *gojq.Import, *gojq.ConstObject:
		return false
	case *gojq.Func:
		return tameCall(n)
	case *gojq.Query:
		switch n.Op {
		case 0, gojq.OpPipe, gojq.OpComma, gojq.OpAdd, gojq.OpAnd, gojq.OpOr, gojq.OpAlt, gojq.OpMod,
			gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe:
			return true
		case gojq.OpSub, gojq.OpDiv: // quadratic on arrays or strings
			return isShortLiteral(n.Right)
		default: // a product repeats a string, and an assignment fills an array up to any index
			return false
		}
	default:
		return true
	}
}

func tameCall(call *gojq.Func) bool {
	switch call.Name {
	case "length", "keys", "values", "has", "map", "select", "empty", "not", "type", "add", "any", "all", "first", "last", "limit",
		"min", "max", "min_by", "max_by", "sort", "sort_by", "group_by", "unique", "unique_by", "reverse", "flatten",
		"to_entries", "from_entries", "with_entries", "tostring", "tonumber", "tojson", "fromjson", "floor", "ceil", "round",
		"ascii_downcase", "ascii_upcase", "startswith", "endswith", "ltrimstr", "rtrimstr":
		return true
	case "join", "split", "contains":
		return len(call.Args) == 1 && isShortLiteral(call.Args[0])
	default:
		return strings.HasPrefix(call.Name, "$")
	}
}

func isShortLiteral(q *gojq.Query) bool {
	t := q.Term
	if t == nil || len(t.SuffixList) > 0 {
		return false
	}
	return t.Type == gojq.TermTypeNumber || t.Type == gojq.TermTypeString && len(t.Str.Queries) == 0 && len(t.Str.Str) <= quickLiteral
}

func builds(q *gojq.Query) bool {
	if q.Term == nil {
		return q.Op == gojq.OpAdd || q.Op == gojq.OpDiv
	}
	switch q.Term.Type {
	case gojq.TermTypeArray, gojq.TermTypeObject, gojq.TermTypeFunc, gojq.TermTypeFormat:
		return true
	case gojq.TermTypeString:
		return len(q.Term.Str.Queries) > 0
	default:
		return false
	}
}
