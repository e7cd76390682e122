package catalog

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/schema"
	"graph/catalog/template"
)

// derived holds what is worked out from a definition on first use.
type derived struct {
	digest, shapeKey, behaviour lazy[string]
	input, output               lazy[compiled]
	args                        lazy[[]*template.Template]
}

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

// compiled has no schema where none is declared, or where err says why.
type compiled struct {
	schema  *schema.Schema
	outline *schema.Outline
	err     error
}

func compile(text jsontext.Value) compiled {
	if len(text) == 0 {
		return compiled{outline: &schema.Outline{}}
	}
	s, err := schema.Compile(text)
	if err != nil {
		return compiled{outline: schema.NewOutline(text), err: err}
	}
	return compiled{schema: s, outline: s.Outline()}
}

func (d *Definition) input() compiled {
	return d.derived.input.get(func() compiled { return compile(d.InputSchema) })
}

func (d *Definition) output() compiled {
	return d.derived.output.get(func() compiled { return compile(d.OutputSchema) })
}

// SchemaErrors compiles both schemas now. Each error is a [*schema.Error].
func (d *Definition) SchemaErrors() (input, output error) {
	return d.input().err, d.output().err
}
