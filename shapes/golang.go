package shapes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Go is a formatted source file whose types let encoding/json decode every
// result so far. Optional fields are tagged omitzero and can be nil. typeName may
// be any text, as for [Shape.TypeScript].
func (s *Shape) Go(typeName string) string {
	file := goFile{taken: names{}}
	name := exportedName(typeName, "Result")
	root := s.tree.view()
	if isStruct(root) {
		file.goType(root, name)
	} else {
		file.taken.claim(name)
		rootType := file.goType(root, name)
		if strings.HasPrefix(strings.TrimPrefix(rootType, "*"), "json.") {
			rootType = "= " + rootType // a new type would lose its way of decoding
		}
		file.declarations = slices.Insert(file.declarations, 0, fmt.Sprintf("type %s %s\n", name, rootType))
	}
	header := "package result\n\n"
	if file.importsJSON {
		header += "import \"encoding/json\"\n\n"
	}
	return header + strings.Join(file.declarations, "\n")
}

type goFile struct {
	declarations []string
	taken        names
	importsJSON  bool
}

func isStruct(n *node) bool {
	return n.now.kinds&^kindNull == kindObject && slices.ContainsFunc(n.fields, fitsTag)
}

// fitsTag reports whether encoding/json accepts the field's key in a struct tag.
func fitsTag(field *node) bool {
	return field.key != "" && !strings.ContainsFunc(field.key, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", c)
	})
}

// goType spells the type of n, and declares the structs it needs under name.
func (f *goFile) goType(n *node, name string) string {
	if n == nil {
		return f.fromJSON("RawMessage")
	}
	var spelled string
	switch seen := n.now.kinds; seen &^ (kindNull | precision) {
	case kindArray:
		return "[]" + f.goType(n.items, name+"Item")
	case kindObject:
		if !isStruct(n) {
			return "map[string]" + f.goType(n.values, name+"Value")
		}
		spelled = f.declareStruct(n, name)
	case kindString:
		spelled = "string"
	case kindBoolean:
		spelled = "bool"
	case kindInteger:
		if spelled = "int64"; seen&pastInt64 != 0 {
			spelled = f.fromJSON("Number")
		}
	case kindNumber, numeric:
		if spelled = "float64"; seen&pastFloat64 != 0 {
			spelled = f.fromJSON("Number")
		}
	default:
		return f.fromJSON("RawMessage")
	}
	if n.now.kinds&kindNull != 0 {
		return "*" + spelled
	}
	return spelled
}

func (f *goFile) fromJSON(name string) string {
	f.importsJSON = true
	return "json." + name
}

func (f *goFile) declareStruct(n *node, name string) string {
	name = f.taken.claim(name)
	slot := len(f.declarations) // ahead of the types of its fields
	f.declarations = append(f.declarations, "")
	var text, table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 1, ' ', 0)
	fieldNames := names{}
	for _, field := range n.fields {
		if !fitsTag(field) {
			fmt.Fprintf(&text, "// %s leaves out the key %q, which a struct tag can't name.\n", name, field.key)
			continue
		}
		fieldName := fieldNames.claim(exportedName(field.key, "Field"))
		fieldType, tag := f.goType(field, name+fieldName), field.key
		if !n.requires(field) {
			tag += ",omitzero"
			if !canBeNil(fieldType) {
				fieldType = "*" + fieldType
			}
		} else if tag == "-" {
			tag = "-," // alone, it means "skip"
		}
		fmt.Fprintf(columns, "%s\t%s\t`json:\"%s\"`\n", fieldName, fieldType, tag)
	}
	_ = columns.Flush() // a strings.Builder never fails
	fmt.Fprintf(&text, "type %s struct {\n", name)
	for line := range strings.Lines(table.String()) {
		text.WriteString("\t" + line)
	}
	f.declarations[slot] = text.String() + "}\n"
	return name
}

func canBeNil(goType string) bool {
	return goType[0] == '*' || goType[0] == '[' || strings.HasPrefix(goType, "map[") || goType == "json.RawMessage"
}

// names hands out distinct identifiers. It counts the claims on each.
type names map[string]int

func (taken names) claim(name string) string {
	if taken[name]++; taken[name] == 1 {
		return name
	}
	return taken.claim(name + "_" + strconv.Itoa(taken[name]))
}

// exportedName joins the words of text in PascalCase, after prefix if they
// don't start with a capital.
func exportedName(text, prefix string) string {
	initialisms := []string{"api", "html", "http", "id", "ip", "json", "sha", "sql", "uri", "url", "uuid"}
	var name []rune
	for _, word := range strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if slices.Contains(initialisms, word) {
			word = strings.ToUpper(word)
		}
		letters := []rune(word)
		letters[0] = unicode.ToUpper(letters[0])
		name = append(name, letters...)
	}
	if len(name) == 0 || !unicode.IsUpper(name[0]) {
		return prefix + string(name)
	}
	return string(name)
}
