package source

import "strings"

// fileKind is what the content of a text file shows it to be.
type fileKind uint8

const (
	otherFile fileKind = iota
	assemblyFile
	logFile
	amberScriptFile
	vkScriptFile
)

// identity is a file's kind, and what was added to it when it was copied.
type identity struct {
	kind  fileKind
	title int  // the line that is a title, such as the file's path; zero for none
	table bool // lines are rows of a table, between bars
}

// identify looks at the first line that is neither blank nor a comment. If that
// says nothing it may be a title, and the next such line decides.
func identify(text string) identity {
	var found identity
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, found.table = cutRow(strings.TrimSpace(line))
		if found.kind = kindOf(line); found.kind != otherFile {
			return found
		}
		switch {
		case line == "" || line[0] == ';' || line[0] == '#':
		case found.title != 0 || strings.HasPrefix(line, "/*"):
			return identity{}
		default:
			found.title = number
		}
	}
	return identity{}
}

func kindOf(line string) fileKind {
	switch {
	case strings.HasPrefix(line, "#!amber"):
		return amberScriptFile
	case hasAnyPrefix(line, "#sessionInfo", "#beginSession", "#beginTestCaseResult", "<TestCaseResult", "<ShaderProgram", "<SpirVAssemblySource"):
		return logFile
	case isSection(line):
		return vkScriptFile
	case isInstruction(line):
		return assemblyFile
	}
	return otherFile
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

func isSection(line string) bool {
	return hasAnyPrefix(line, "[require]", "[comment]", "[test]", "[vertex ", "[indices]",
		"[compute shader", "[fragment shader", "[geometry shader", "[tessellation ")
}

func isInstruction(line string) bool {
	if strings.HasPrefix(line, "%") {
		_, line, _ = strings.Cut(line, "=")
		line = strings.TrimSpace(line)
	}
	return len(line) > 2 && line[:2] == "Op" && 'A' <= line[2] && line[2] <= 'Z'
}

// cutRow returns what is between the bars of a table's row, which is nothing
// for the rule under its heading.
func cutRow(line string) (cell string, ok bool) {
	if len(line) < 2 || line[0] != '|' || line[len(line)-1] != '|' {
		return line, false
	}
	if strings.Trim(line, "|-: ") == "" {
		return "", true
	}
	return strings.TrimSpace(line[1 : len(line)-1]), true
}

// clean blanks the title and the bars, leaving the rest at its line and column.
func (id identity) clean(text string) string {
	if id.title == 0 && !id.table {
		return text
	}
	var out strings.Builder
	out.Grow(len(text) + 1)
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if number == id.title {
			line = ""
		} else if cell, ok := cutRow(strings.TrimSpace(line)); ok && id.table {
			line = strings.Repeat(" ", strings.Index(line, cell)) + strings.ReplaceAll(cell, `\|`, "|")
		}
		out.WriteString(line)
		out.WriteByte('\n')
	}
	return out.String()
}

// Dialect is one of Amber's script languages.
type Dialect uint8

// The dialects.
const (
	NotScript Dialect = iota
	AmberScript
	VkScript
)

// Script returns the dialect of a decoded file, and its text without title or bars.
func Script(text string) (Dialect, string) {
	switch found := identify(text); found.kind {
	case amberScriptFile:
		return AmberScript, found.clean(text)
	case vkScriptFile:
		return VkScript, found.clean(text)
	}
	return NotScript, text
}
