package shapes

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// TypeScript declares the shape as one exported type. typeName may be any text,
// such as a tool's name: user__recent_releases gives UserRecentReleases.
func (s *Shape) TypeScript(typeName string) string {
	// Letters outside ASCII depend on the compiler's target.
	name := exportedName(strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII {
			return ' '
		}
		return c
	}, typeName), "Result")
	var out strings.Builder
	fmt.Fprintf(&out, "export type %s = ", name)
	writeTypeScript(&out, s.tree.view(), "")
	return out.String() + ";\n"
}

// typeScriptKinds lists the members of n's union, with null last.
func typeScriptKinds(n *node) []kinds {
	var union []kinds
	for _, kind := range []kinds{kindObject, kindArray, kindString, numeric, kindBoolean, kindNull} {
		if n != nil && n.now.kinds&kind != 0 {
			union = append(union, kind)
		}
	}
	return union
}

func writeTypeScript(out *strings.Builder, n *node, indent string) {
	union := typeScriptKinds(n)
	if len(union) == 0 {
		out.WriteString("unknown")
	}
	for i, kind := range union {
		if i > 0 {
			out.WriteString(" | ")
		}
		switch kind {
		case kindObject:
			writeTypeScriptObject(out, n, indent)
		case kindArray:
			before, after := "", "[]"
			if len(typeScriptKinds(n.items)) > 1 {
				before, after = "(", ")[]"
			}
			out.WriteString(before)
			writeTypeScript(out, n.items, indent)
			out.WriteString(after)
		default:
			out.WriteString(kind.names()[0])
		}
	}
}

func writeTypeScriptObject(out *strings.Builder, n *node, indent string) {
	if len(n.fields) == 0 {
		out.WriteString("{ [key: string]: ")
		writeTypeScript(out, n.values, indent)
		out.WriteString(" }")
		return
	}
	out.WriteString("{\n")
	for _, field := range n.fields {
		out.WriteString(indent + "  " + typeScriptKey(field.key))
		if !n.requires(field) {
			out.WriteByte('?')
		}
		out.WriteString(": ")
		writeTypeScript(out, field, indent+"  ")
		out.WriteString(";\n")
	}
	out.WriteString(indent + "}")
}

func typeScriptKey(key string) string {
	if isWord(key) {
		return key
	}
	quoted := []byte{'"'}
	for _, c := range key {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', byte(c))
		case unicode.IsPrint(c):
			quoted = append(quoted, string(c)...)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				quoted = fmt.Appendf(quoted, `\u%04x`, unit)
			}
		}
	}
	return string(quoted) + `"`
}
