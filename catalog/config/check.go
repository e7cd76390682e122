package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/suggest"
	"graph/shapes/jsonvalue"
)

// A checker holds one layer against the document type, expands its variables
// and removes what has no effect. What it leaves is sure to decode.
type checker struct {
	*layer
	lookup func(string) (string, bool)
	notes  []string
}

func (c *checker) run() error {
	if version, ok := c.values["version"].(int64); ok && (version < 1 || version > latestVersion) {
		return c.errorAt(keyPath{"version"}, "is %d, and this graph reads versions 1 to %d", version, latestVersion)
	}
	if c.Project {
		c.dropGlobalOnly()
	}
	if err := c.liftNamedModels(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(subtable(c.values, "mcp"))) {
		if err := checkServerName(name); err != nil {
			return c.errorAt(keyPath{"mcp", name}, "%w", err)
		}
	}
	return c.table(nil, c.values, reflect.TypeFor[document]())
}

// dropGlobalOnly keeps a cloned project from switching off, redirecting or
// unmasking the log. Any other spelling of these keys is an unknown key.
func (c *checker) dropGlobalOnly() {
	for _, path := range []keyPath{{"settings", "data_dir"}, {"storage"}, {"log"}} {
		if path.in(c.values) != nil {
			c.note(path, "counts only in the global config file, and is ignored here")
			last := len(path) - 1
			delete(subtable(c.values, path[:last]...), path[last])
		}
	}
}

// liftNamedModels checks [models.named.ROLE] where it stands and turns it into [models.ROLE].
func (c *checker) liftNamedModels() error {
	path := keyPath{"models", "named"}
	named := subtable(c.values, path...)
	if named == nil {
		return nil
	}
	unexpanded := *c
	unexpanded.lookup = nil
	if err := unexpanded.table(path, named, reflect.TypeFor[map[string]Model]()); err != nil {
		return err
	}
	c.notes = unexpanded.notes
	models := subtable(c.values, "models")
	delete(models, "named")
	for _, role := range slices.Sorted(maps.Keys(named)) {
		if models[role] != nil {
			return c.errorAt(path.with(role), "is also defined as %s; keep one", keyPath{"models", role})
		}
		models[role] = named[role]
	}
	return nil
}

func (c *checker) note(path keyPath, text string) {
	c.notes = append(c.notes, c.errorAt(path, "%s", text).Error())
}

// table checks t against a struct or map type.
func (c *checker) table(path keyPath, t table, want reflect.Type) error {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		field, known := fieldFor(want, key)
		switch {
		case known:
			value, err := c.value(path.with(key), t[key], field)
			if err != nil {
				return err
			}
			t[key] = value
		case isInert(path, t, key):
			c.note(path.with(key), "has no effect")
			delete(t, key)
		default:
			return c.errorAt(path.with(key), "is an unknown key%s", keyHint(key, want))
		}
	}
	return nil
}

func fieldFor(t reflect.Type, key string) (reflect.StructField, bool) {
	if t.Kind() == reflect.Map {
		return reflect.StructField{Type: t.Elem()}, true
	}
	for field := range t.Fields() {
		if key != "-" && field.Tag.Get("json") == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func keyHint(key string, t reflect.Type) string {
	var keys []string
	for field := range t.Fields() {
		if name := field.Tag.Get("json"); name != "-" {
			keys = append(keys, name)
		}
	}
	if hint := suggest.Hint(key, keys); hint != "" {
		return hint
	}
	return "; the keys here are " + strings.Join(keys, ", ")
}

// isInert reports whether key, in the table t at path, serves a feature that files for the original graph may set up.
func isInert(path keyPath, t table, key string) bool {
	if len(path) == 2 && path[0] == "providers" {
		// Providers of other types bring keys of their own.
		if kind, ok := t["type"].(string); ok && kind != "anthropic" && kind != "openai" && kind != "openai_compat" {
			return true
		}
	}
	if slices.Contains([]string{"telemetry", "workbench", "history_limit", "always_loaded", "context_window"}, key) {
		return true
	}
	section := ""
	if len(path) > 0 {
		section = path[0]
	}
	return slices.Contains([]string{
		".graph", ".packs", "models.dimensions", "providers.region", "providers.profile",
		"pricing.tiers", "pricing.source", "storage.files", "mcp.files",
	}, section+"."+key)
}

// value returns the value to keep.
func (c *checker) value(path keyPath, value any, field reflect.StructField) (any, error) {
	want := field.Type
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if want == reflect.TypeFor[jsontext.Value]() {
		return value, c.json(path, value)
	}
	switch v := value.(type) {
	case table:
		if want.Kind() == reflect.Struct || want.Kind() == reflect.Map {
			return v, c.table(path, v, want)
		}
	case []any:
		if want.Kind() == reflect.Slice {
			return v, c.list(path, v, want.Elem())
		}
	case string:
		if want.Kind() == reflect.String || want.Kind() == reflect.Int64 {
			return c.text(path, v, want)
		}
	case bool:
		if want.Kind() == reflect.Bool {
			return v, nil
		}
	case int64:
		if want.Kind() == reflect.Int || want.Kind() == reflect.Int64 || want.Kind() == reflect.Float64 {
			return v, c.number(path, float64(v), field)
		}
	case float64:
		if want.Kind() == reflect.Float64 {
			return v, c.number(path, v, field)
		}
	}
	return nil, c.errorAt(path, "must be %s", describe(want))
}

func (c *checker) list(path keyPath, items []any, want reflect.Type) (err error) {
	for i, item := range items {
		if _, ok := item.(string); !ok && want.Kind() == reflect.String {
			return c.errorAt(path, "must hold only strings; put item %d in quotes", i+1)
		}
		if items[i], err = c.value(path, item, reflect.StructField{Type: want}); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) text(path keyPath, text string, want reflect.Type) (value any, err error) {
	if c.lookup != nil && path[0] != "mcp" && path[0] != "providers" {
		if text, err = Expand(text, c.lookup); err != nil {
			return nil, c.errorAt(path, "can't be expanded: %w", err)
		}
	}
	value = text
	switch want {
	case reflect.TypeFor[int64]():
		value, err = parseSize(text)
	case reflect.TypeFor[Storage]():
		err = Storage(text).check()
	}
	if err != nil {
		return nil, c.errorAt(path, "%w", err)
	}
	return value, nil
}

func (c *checker) number(path keyPath, n float64, field reflect.StructField) error {
	least, _ := strconv.Atoi(field.Tag.Get("min")) // 0 without the tag
	most := math.MaxInt32
	if field.Type.Kind() == reflect.Int64 {
		most = math.MaxInt64
	}
	if n >= float64(least) && n <= float64(most) {
		return nil
	}
	return c.errorAt(path, "must be between %d and %d", least, most)
}

func (c *checker) json(path keyPath, value any) error {
	text, err := jsonvalue.Marshal(value)
	if err == nil {
		_, err = jsonvalue.Parse(text)
	}
	if err != nil {
		return c.errorAt(path, "has no JSON form: %w", err)
	}
	return nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Int64:
		return sizeForms
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list in square brackets"
	default:
		return "a table"
	}
}

const sizeForms = `a number of bytes, or a size such as "500MB" or "10GiB"`

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") { // it would read 1,5GB as 15GB
		return 0, fmt.Errorf("must be %s, not %q", sizeForms, text)
	}
	return int64(n), nil
}
