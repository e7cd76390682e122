package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"graph/catalog/schema"
	"graph/catalog/template"
)

// A splice is one input value that a template put into an argument.
type splice struct{ path, text string }

// argumentProblems keeps input as text on its way into a command.
func (d *Definition) argumentProblems(input any) []string {
	argv := append([]string{d.Exec.Command}, d.Exec.Args...)
	splices := make([][]splice, len(argv))
	roots := template.Roots{"input": input}
	for i, arg := range d.argTemplates() {
		if arg == nil {
			continue
		}
		text, err := arg.RenderEach(roots, func(path, text string) {
			splices[i+1] = append(splices[i+1], splice{path, text})
		})
		if err != nil {
			return nil // the runner meets the same error, and reports it before it starts anything
		}
		argv[i+1] = text
	}

	var problems []string
	report := func(problem string) {
		if len(problems) < schema.MaxProblems && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	for i, shell := range shellScripts(argv) {
		var quoted func(path string) bool
		if shell != "" {
			quoted = quotedTags(d.Exec.Args[i-1])
		}
		for _, s := range splices[i] {
			switch {
			case strings.ContainsRune(s.text, 0):
				report(fmt.Sprintf("{{%s}} holds a NUL character, which no command argument can carry", s.path))
			case shell != "" && !inert(s.text, quoted(s.path)):
				report(fmt.Sprintf(`{{%[1]s}} goes into the script of %[2]s -c and holds characters that the shell would interpret; `+
					`write "$1" in the script and pass the value as a later argument: args: [-c, '… "$1" …', %[2]s, '{{%[1]s}}']`, s.path, shell))
			}
		}
	}
	return problems
}

// argTemplates holds nil for an argument that is plain text, or that the runner will fail to parse.
func (d *Definition) argTemplates() []*template.Template {
	return d.derived.args.get(func() []*template.Template {
		templates := make([]*template.Template, len(d.Exec.Args))
		for i, arg := range d.Exec.Args {
			if strings.Contains(arg, "{{") {
				templates[i], _ = template.Parse(arg)
			}
		}
		return templates
	})
}

// shellScripts names, for each argument, the shell that reads it as code, if any.
// A shell counts wherever it stands, so wrappers such as env and docker exec are covered.
func shellScripts(argv []string) []string {
	shells := make([]string, len(argv))
	for i := 0; i < len(argv); i++ {
		switch shell := path.Base(argv[i]); shell {
		case "sh", "bash", "rbash", "zsh", "dash", "ash", "ksh", "mksh", "yash", "fish", "csh", "tcsh":
			// The options count too: a script that starts with input may look like one.
			n := throughScript(argv[i+1:])
			for j := range n {
				shells[i+1+j] = shell
			}
			if n > 0 {
				i += n + 1 // past $0, which is often a shell's name
			}
		}
	}
	return shells
}

// throughScript counts a shell's arguments up to and including its -c script. Without -c it is 0.
func throughScript(args []string) int {
	hasScript := false
	i := 0
options:
	for ; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--", arg == "-":
			i++
			break options
		case arg == "--rcfile", arg == "--init-file":
			i++
		case strings.HasPrefix(arg, "--command="):
			return i + 1
		case strings.HasPrefix(arg, "--"):
			hasScript = hasScript || arg == "--command"
		case strings.HasPrefix(arg, "-"), strings.HasPrefix(arg, "+"):
			hasScript = hasScript || strings.Contains(arg, "c")
			i += strings.Count(arg, "o") + strings.Count(arg, "O") // each takes the name of an option
		default:
			break options
		}
	}
	if !hasScript {
		return 0
	}
	return min(i+1, len(args))
}

// quotedTags tells whether a script has a path's tags only between quotes.
func quotedTags(script string) func(path string) bool {
	var quote byte
	var bare []string
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case strings.HasPrefix(script[i:], "{{"):
			tag, _, _ := strings.Cut(script[i+2:], "}}")
			if quote == 0 {
				bare = append(bare, strings.TrimSpace(tag))
			}
			i += len(tag) + 3
		case c == '\\' && quote != '\'' && !strings.HasPrefix(script[i+1:], "{{"):
			i++
		case c == '#' && quote == 0 && (i == 0 || unicode.IsSpace(rune(script[i-1]))):
			comment, _, _ := strings.Cut(script[i:], "\n")
			i += len(comment)
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	return func(path string) bool { return !slices.Contains(bare, path) }
}

// inert tells whether a shell leaves text alone. Quotes admit spaces and
// wildcards, but nothing that starts a command: the script may read the text
// a second time, through eval or ssh.
func inert(text string, quoted bool) bool {
	previous := '='
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf, unicode.IsLetter(r), unicode.IsDigit(r), strings.ContainsRune("_-./:=@%+,^", r):
		case r == '~' && previous != '=' && previous != ':': // HEAD~3 is no home directory
		case quoted && strings.ContainsRune(" ~*?!#[]", r):
		default:
			return false
		}
		previous = r
	}
	return true
}
