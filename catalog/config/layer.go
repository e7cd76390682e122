package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// A table is TOML as parsed. Layers are checked and merged in this form, where
// keys are case-sensitive and an absent key differs from a zero one.
type table = map[string]any

// A keyPath names a value from the top of a file.
type keyPath []string

func (p keyPath) with(keys ...string) keyPath { return slices.Concat(p, keys) }

func (p keyPath) String() string {
	keys := slices.Clone(p)
	for i, key := range keys {
		if !isVariableName(strings.ReplaceAll(key, "-", "_")) {
			keys[i] = strconv.Quote(key)
		}
	}
	return strings.Join(keys, ".")
}

// in returns the value that p names in t, or nil.
func (p keyPath) in(t table) any {
	var value any = t
	for _, key := range p {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

// subtable returns nil unless keys name a table.
func subtable(t table, keys ...string) table {
	sub, _ := keyPath(keys).in(t).(table)
	return sub
}

// A layer is one config file.
type layer struct {
	File
	values table
	lines  func() map[string]int // by key path
}

func readLayer(file File) (*layer, error) {
	text, err := readFile(file.Path)
	if text == nil {
		return &layer{File: file}, err
	}
	return parseLayer(file, text)
}

// readFile returns nil if there is no such file.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read config: %w", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", path)
	case info.Size() > maxFileBytes:
		return nil, tooLarge(path)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	return text, nil
}

func tooLarge(path string) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", path, maxFileBytes>>20)
}

func parseLayer(file File, text []byte) (*layer, error) {
	l := &layer{File: file}
	l.Exists = true
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if err := toml.Unmarshal(text, &l.values); err != nil {
		where, cause := file.Path, strings.TrimPrefix(err.Error(), "toml: ")
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			where += ":" + strconv.Itoa(line)
			cause = cmp.Or(strayCharacter(text, line, column), bareText(text, line), cause)
		}
		return nil, fmt.Errorf("%s: not valid TOML: %s", where, cause)
	}
	l.lines = sync.OnceValue(func() map[string]int { return indexLines(text) })
	return l, nil
}

// strayCharacter names the character at which a parser stopped, or returns "" if that is ASCII.
// Parsers name only its first byte. The column counts bytes.
func strayCharacter(text []byte, line, column int) string {
	lines := bytes.SplitN(text, []byte("\n"), line+1)
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return ""
	}
	switch r, size := utf8.DecodeRune(lines[line-1][column-1:]); {
	case r < utf8.RuneSelf:
		return ""
	case size == 1:
		return "the text is not UTF-8; save the file as UTF-8"
	default:
		return fmt.Sprintf("%#U can stand only inside straight quotes; if the line was pasted, type it again", r)
	}
}

// bareText explains a value that lacks its quotes, which the parser takes for a broken number or keyword.
func bareText(text []byte, line int) string {
	lines := bytes.SplitN(text, []byte("\n"), line+1)
	if line < 1 || line > len(lines) {
		return ""
	}
	bare := regexp.MustCompile(`^\s*([\w.-]+)\s*=[\s\[]*([A-Za-z]+|[~/.$])`).FindSubmatch(lines[line-1])
	if bare == nil {
		return ""
	}
	if word := string(bare[2]); strings.EqualFold(word, "true") || strings.EqualFold(word, "false") {
		return ""
	}
	return fmt.Sprintf("the text of %s needs quotes around it", bare[1])
}

// errorAt words a finding about the key at path: "FILE:LINE: KEY …".
func (l *layer) errorAt(path keyPath, format string, args ...any) error {
	line := 0
	for n := len(path); n > 0 && line == 0; n-- {
		line = l.lines()[path[:n].String()]
	}
	return fmt.Errorf("%s:%d: %s %w", l.Path, line, path, fmt.Errorf(format, args...))
}

// indexLines finds the line on which each key of valid TOML is first written.
func indexLines(text []byte) map[string]int {
	index := lineIndex{text: text, line: 1, lines: map[string]int{}}
	var parser unstable.Parser
	parser.Reset(text)
	var header keyPath
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			index.visit(header, node)
		} else {
			header = index.key(nil, node)
		}
	}
	return index.lines
}

type lineIndex struct {
	text   []byte
	offset uint32 // where line was last counted to
	line   int
	lines  map[string]int
}

func (x *lineIndex) visit(path keyPath, node *unstable.Node) {
	if node.Kind == unstable.KeyValue {
		x.visit(x.key(path, node), node.Value())
		return
	}
	for children := node.Children(); children.Next(); {
		x.visit(path, children.Node())
	}
}

// key notes the dotted key of node and returns its full path.
func (x *lineIndex) key(path keyPath, node *unstable.Node) keyPath {
	const deepestSetting = 6 // below that there is only users' JSON
	for keys := node.Key(); keys.Next() && len(path) < deepestSetting; {
		key := keys.Node()
		x.line += bytes.Count(x.text[x.offset:key.Raw.Offset], []byte("\n"))
		x.offset = key.Raw.Offset
		path = path.with(string(key.Data))
		if name := path.String(); x.lines[name] == 0 {
			x.lines[name] = x.line
		}
	}
	return path
}
