package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime/metrics"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"graph/shapes/jsonvalue"
)

// gojq has no limits of its own, and can be stopped only between two steps. So a
// supervisor watches time and memory, and guards stand before the single steps
// that can turn a small value into a huge one.

const (
	minHeapAllowance  = 512 << 20
	heapCheckInterval = 2 * time.Millisecond
	maxIndex          = jsonvalue.MaxBytes / len("null,")
)

// supervise runs evaluate, and gives up on it once ctx ends or it takes too much time or memory.
func supervise(ctx context.Context, limit time.Duration, evaluate func(context.Context) (jsontext.Value, error)) (jsontext.Value, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the query ran past the limit of %v", limit))
	defer cancel()

	// The heap is the whole process's, and its garbage grows with what is already live.
	before := heapBytes()
	allowance := max(minHeapAllowance, 2*before)

	var value jsontext.Value
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error: %v", cause)
			}
			done <- err
		}()
		value, err = evaluate(ctx)
	}()

	check := time.NewTicker(heapCheckInterval)
	defer check.Stop()
	for {
		select {
		case err := <-done:
			if err != nil && ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return value, err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-check.C:
			if heapBytes() > before+allowance {
				return nil, fmt.Errorf("the query needs more memory than the limit of %d MiB", allowance>>20)
			}
		}
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// guards shadows built-in functions with ones that check first, and defines what guardOperators calls.
const guards = `
def _tojson: tojson;     def tojson: _fits | _tojson;
def _tostring: tostring; def tostring: _fits | _tostring;
def _flatten: flatten;   def flatten: _fits | _flatten;
def _sum: add;           def add: _fits | _sum;
def _glue($s): join($s); def join($s): _fits | _repeatable($s; length) | _glue($s);
def _put($p; $v): setpath($p; $v); def setpath($p; $v): _indexable($p) | _put($p; $v);
def _times(l; r): r as $r | l as $l | _repeatable($l; $r) | _repeatable($r; $l) | $l * $r;
def _scale(p; r): r as $r | p |= _times(.; $r);
def _target(p): path(p) as $p | _indexable($p) | getpath($p);
.`

func compileGuarded(query *gojq.Query) (*gojq.Code, error) {
	prelude, err := gojq.Parse(guards)
	if err != nil {
		return nil, err
	}
	guardOperators(reflect.ValueOf(query))
	query.FuncDefs = append(prelude.FuncDefs, query.FuncDefs...)
	return gojq.Compile(query,
		gojq.WithFunction("_fits", 0, 0, fits),
		gojq.WithFunction("_repeatable", 2, 2, repeatable),
		gojq.WithFunction("_indexable", 1, 1, indexable))
}

// guardOperators puts guards on the operators of a syntax tree, since those can't be shadowed.
func guardOperators(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			guardOperators(node.Index(i))
		}
	case reflect.Struct:
		for _, field := range node.Fields() {
			guardOperators(field)
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		guardOperators(node.Elem())
		if query, ok := reflect.TypeAssert[*gojq.Query](node); ok {
			guardOperator(query)
		}
	default:
	}
}

func guardOperator(q *gojq.Query) {
	switch q.Op {
	case gojq.OpMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: callTerm("_times", q.Left, q.Right)}
	case gojq.OpUpdateMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: callTerm("_scale", q.Left, q.Right)}
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateAlt:
		q.Left = &gojq.Query{Term: callTerm("_target", q.Left)}
	default:
	}
}

func callTerm(name string, args ...*gojq.Query) *gojq.Term {
	return &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}
}

func fits(value any, _ []any) any {
	if _, err := fit(value, jsonvalue.MaxBytes, 0); err != nil {
		return fmt.Errorf("a value is %w", err)
	}
	return value
}

func repeatable(value any, args []any) any {
	text, _ := args[0].(string)
	if times, _ := gojq.ToFloat64(args[1]); float64(len(text))*times > jsonvalue.MaxBytes {
		return fmt.Errorf("a string would be %w", jsonvalue.ErrTooLarge)
	}
	return value
}

func indexable(value any, args []any) any {
	path, _ := args[0].([]any)
	for _, key := range path {
		if index, _ := gojq.ToInt(key); index > maxIndex {
			return fmt.Errorf("an array with index %d would be %w", index, jsonvalue.ErrTooLarge)
		}
	}
	return value
}

// fit takes the least size of value as JSON from room. It stops at the limit:
// values share parts, so one that is small in memory can be endless as text.
func fit(value any, room, depth int) (left int, err error) {
	switch v := value.(type) {
	case string:
		room -= len(v) + len(`""`)
	case json.Number:
		room -= len(v)
	case []any:
		room -= 1 + len(v)
		depth++
		for i := 0; i < len(v) && err == nil && depth <= jsonvalue.MaxDepth; i++ {
			room, err = fit(v[i], room, depth)
		}
	case map[string]any:
		room--
		depth++
		for key, item := range v {
			if err != nil || depth > jsonvalue.MaxDepth {
				break
			}
			room, err = fit(item, room-len(key)-len(`"":,`), depth)
		}
	default:
		room--
	}
	switch {
	case depth > jsonvalue.MaxDepth:
		return 0, jsonvalue.ErrTooDeep
	case room < 0:
		return 0, jsonvalue.ErrTooLarge
	default:
		return room, err
	}
}
