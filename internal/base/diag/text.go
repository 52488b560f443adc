package diag

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Printer shows diagnostics as a compiler does:
//
//	blur.wgsl:12:9: error: message [id]
//	  11 | the line before
//	  12 | the line itself
//	     |     ^~~~
//	  13 | the line after
//	  help: the usual cure
type Printer struct {
	Out    io.Writer
	Colour bool
	// ReadFile, if set, supplies the lines around an excerpt. They are shown
	// only if the file holds that excerpt on that line.
	ReadFile func(path string) []byte

	files map[string][]string
}

// style is a Select Graphic Rendition parameter of ECMA-48.
type style string

const (
	bold    style = "1"
	faint   style = "2"
	red     style = "1;31"
	green   style = "1;32"
	magenta style = "1;35"
	cyan    style = "1;36"
)

const (
	tab = "    "
	// excerptBytes is how much of a long line is shown, around its column.
	excerptBytes = 160
)

// Print writes the diagnostics.
func (p *Printer) Print(diagnostics ...Diagnostic) {
	var b strings.Builder
	for _, d := range diagnostics {
		colour := red
		if d.Warning {
			colour = magenta
		}
		p.heading(&b, d.Note, p.paint(colour, d.severity()+":"), d.ID)
		p.excerpt(&b, d.Note, true)
		for _, note := range d.Related {
			p.heading(&b, note, p.paint(cyan, "note:"), "")
			p.excerpt(&b, note, false)
		}
		if d.Help != "" {
			fmt.Fprintf(&b, "  %s %s\n", p.paint(green, "help:"), indented(d.Help))
		}
	}
	io.WriteString(p.Out, b.String())
}

func (d Diagnostic) severity() string {
	if d.Warning {
		return "warning"
	}
	return "error"
}

func (p *Printer) paint(s style, text string) string {
	if !p.Colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *Printer) heading(b *strings.Builder, n Note, label, id string) {
	if place := n.Position.String(); place != "" {
		b.WriteString(p.paint(bold, Escape(place)+":") + " ")
	}
	b.WriteString(label + " " + indented(n.Message))
	if id != "" {
		b.WriteString(" " + p.paint(faint, "["+Escape(id)+"]"))
	}
	b.WriteByte('\n')
}

// indented keeps the lines of a message, but behind a bar, so that a name with a
// newline in it can pass neither for another diagnostic nor, in a CI service's
// log, for a command such as "::error".
func indented(message string) string {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n"+tab+"| ")
}

func (p *Printer) excerpt(b *strings.Builder, n Note, withContext bool) {
	line, before, after := p.lines(n)
	if line == "" {
		return
	}
	gutter := max(len(strconv.Itoa(n.Line+1)), 3) + 1
	row := func(number int, text string) {
		label := ""
		if number > 0 {
			label = strconv.Itoa(number)
		}
		fmt.Fprintf(b, "%s %s\n", p.paint(faint, fmt.Sprintf("%*s |", gutter, label)), text)
	}
	context := func(number int, text string) {
		if withContext && strings.TrimSpace(text) != "" {
			text, _ = window(text, 0)
			row(number, p.paint(faint, Escape(text)))
		}
	}
	context(n.Line-1, before)
	shown, at := window(line, n.Column-1)
	row(n.Line, Escape(shown))
	if n.Column > 0 && at <= len(shown) {
		marked := shown[at:min(at+max(n.Width, 0), len(shown))]
		row(0, strings.Repeat(" ", cells(shown[:at]))+p.paint(green, "^"+strings.Repeat("~", max(cells(marked)-1, 0))))
	}
	context(n.Line+1, after)
}

// lines returns a note's excerpt and its neighbours in the file.
func (p *Printer) lines(n Note) (line, before, after string) {
	line = strings.TrimRight(n.Excerpt, "\r\n")
	if n.Line <= 0 || p.ReadFile == nil {
		return line, "", ""
	}
	file := p.file(n.File)
	at := func(number int) string {
		if number < 1 || number > len(file) {
			return ""
		}
		return strings.TrimRight(file[number-1], "\r")
	}
	line = cmp.Or(line, at(n.Line))
	if strings.TrimSpace(line) != strings.TrimSpace(at(n.Line)) {
		return line, "", ""
	}
	return line, at(n.Line - 1), at(n.Line + 1)
}

func (p *Printer) file(path string) []string {
	lines, ok := p.files[path]
	if !ok {
		if text := p.ReadFile(path); utf8.Valid(text) && !strings.Contains(string(text), "\x00") {
			lines = strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
		}
		if p.files == nil {
			p.files = map[string][]string{}
		}
		p.files[path] = lines
	}
	return lines
}

// window cuts a long line down to the part around byte at, and says where that
// byte went.
func window(line string, at int) (string, int) {
	at = min(max(at, 0), len(line))
	start := max(min(at-excerptBytes/2, len(line)-excerptBytes), 0)
	end := min(start+excerptBytes, len(line))
	for start > 0 && !utf8.RuneStart(line[start]) {
		start--
	}
	for end < len(line) && !utf8.RuneStart(line[end]) {
		end++
	}
	shown := line[start:end]
	if end < len(line) {
		shown += "..."
	}
	if start > 0 {
		return "..." + shown, at - start + len("...")
	}
	return shown, at
}

// cells returns how many columns of a terminal text takes once escaped.
func cells(text string) int {
	n := 0
	for _, r := range Escape(text) {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// Escape makes users' text safe for one line of a terminal: tabs become
// spaces, and control characters, direction overrides and bytes that are not
// UTF-8 are spelt as in a Go string.
func Escape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\t':
			b.WriteString(tab)
		case unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1):
			b.WriteRune(r)
		default:
			quoted := strconv.QuoteToASCII(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
}

// ShellQuote makes text one word of a POSIX shell.
func ShellQuote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
