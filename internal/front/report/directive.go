package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// A preprocessor says where its output came from by comments, each on a line of its
// own, that read as C's directive does: // #line 12 "blur.wgsl"
var lineDirective = regexp.MustCompile(`^\s*//\s*#line\s+(\d{1,9})(?:\s+"([^"\x00]+)")?\s*$`)

// origin says that the lines after one of the text are those of a file, from first on.
type origin struct {
	after int
	file  string
	first int
}

// FollowDirectives makes Origin, and so every note, obey the text's #line comments.
func (f *File) FollowDirectives() {
	if !strings.Contains(f.Text, "#line") {
		return
	}
	file := f.Name
	for number := 1; number <= len(f.lines); number++ {
		m := lineDirective.FindStringSubmatch(f.line(number))
		if m == nil {
			continue
		}
		if first, _ := strconv.Atoi(m[1]); first > 0 {
			if m[2] != "" {
				file = m[2]
			}
			f.origins = append(f.origins, origin{number, file, first})
		}
	}
}

// line returns one of the text, without its end.
func (f *File) line(number int) string {
	end := len(f.Text)
	if number < len(f.lines) {
		end = int(f.lines[number])
	}
	return strings.TrimRight(f.Text[f.lines[number-1]:end], "\r\n")
}

// Origin returns where s starts in the file that the user wrote.
func (f *File) Origin(s Span) diag.Position { return f.originOf(f.Position(s)) }

func (f *File) originOf(at diag.Position) diag.Position {
	if i, _ := slices.BinarySearchFunc(f.origins, at.Line, func(o origin, line int) int { return o.after - line }); i > 0 {
		o := f.origins[i-1]
		at.File, at.Line = o.file, o.first+at.Line-o.after-1
	}
	return at
}

// Source is the text of a file.
type Source struct{ Name, Text string }

// Sources returns the files that Origin can name, this one first. Each has the lines of
// the text that came from it, in their places, and empty ones for the rest.
func (f *File) Sources() []Source {
	if f.origins == nil {
		return []Source{{f.Name, f.Text}}
	}
	room := len(f.Text) + 1<<20 // bounds the empty lines; what lies past them has no excerpt
	names, texts := []string{f.Name}, map[string][]string{f.Name: nil}
	for number := 1; number <= len(f.lines); number++ {
		at, text := f.originOf(diag.Position{File: f.Name, Line: number}), f.line(number)
		lines, known := texts[at.File]
		if !known {
			names = append(names, at.File)
		}
		if missing := max(at.Line-len(lines), 0); missing <= room && text != "" && !lineDirective.MatchString(text) {
			lines, room = append(lines, make([]string, missing)...), room-missing
			lines[at.Line-1] = text
		}
		texts[at.File] = lines
	}
	sources := make([]Source, len(names))
	for i, name := range names {
		sources[i] = Source{name, strings.Join(texts[name], "\n")}
	}
	return sources
}
