package amber

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// file is the text of a script, or of a file of data that it names.
type file struct{ name, text string }

// token is a word and its place. Its text is endOfLine at the end of a
// statement, and empty at the end of the input.
type token struct {
	text         string
	line, offset int32
}

const endOfLine = "\n"

func (t token) endsStatement() bool { return t.text == endOfLine || t.text == "" }

func (t token) String() string {
	const longest = 40
	if t.endsStatement() {
		return "the end of the line"
	}
	return fmt.Sprintf("%.*q", longest, t.text)
}

// errorf returns an error that shows t on its line.
func (f *file) errorf(class diag.Class, t token, format string, args ...any) *diag.Error {
	start := strings.LastIndexByte(f.text[:t.offset], '\n') + 1
	line, _, _ := strings.Cut(f.text[start:], "\n")
	err := diag.Errorf(class, diag.Position{File: f.name, Line: int(t.line), Column: int(t.offset) - start + 1}, format, args...)
	err.Diagnostics[0].Excerpt, err.Diagnostics[0].Width = line, len(t.text)
	return err
}

// scanner splits text into words, in the same way for both dialects. '#' starts
// a comment, and a backslash at the end of a line joins it to the next.
//
// The first error ends parsing, by a panic with a bailout that Parse recovers.
type scanner struct {
	*file
	at, end int
	line    int
}

type bailout struct{ err error }

func newScanner(f *file) scanner { return scanner{file: f, end: len(f.text), line: 1} }

func (s *scanner) fail(t token, format string, args ...any) {
	panic(bailout{s.errorf(diag.Invalid, t, format, args...)})
}

// unsupported ends the parsing of a script that is to be skipped.
func (s *scanner) unsupported(t token, format string, args ...any) {
	panic(bailout{s.errorf(diag.Unsupported, t, format, args...)})
}

const blanks = " \t\f\v"

// charClass says which tokens a character ends. Each class ends those of the one before it too.
type charClass uint8

const (
	endsNumber charClass = iota + 1
	endsWord
	blank
)

var classes = func() (table [256]charClass) {
	for class, members := range []string{endsNumber: "#%", endsWord: "\n,()", blank: blanks} {
		for _, c := range members {
			table[c] = charClass(class)
		}
	}
	return table
}()

func (s *scanner) restOfLine() string {
	line, _, _ := strings.Cut(s.text[s.at:s.end], "\n")
	return line
}

// rawLine consumes the rest of the line, comment and all.
func (s *scanner) rawLine() token {
	t := token{s.restOfLine(), int32(s.line), int32(s.at)}
	s.at = min(s.at+len(t.text)+1, s.end)
	s.line++
	return t
}

func (s *scanner) skipBlanks() {
	for s.at < s.end {
		switch c := s.text[s.at]; {
		case classes[c] == blank:
			s.at++
		case c == '#':
			s.at += len(s.restOfLine())
		case c == '\\' && strings.Trim(s.restOfLine()[1:], blanks) == "":
			s.rawLine()
		default:
			return
		}
	}
}

func (s *scanner) next() token {
	s.skipBlanks()
	t := token{line: int32(s.line), offset: int32(s.at)}
	rest := s.text[s.at:s.end]
	if rest == "" {
		return t
	}
	length := 1
	switch c := rest[0]; {
	case c == '\n':
		s.line++
	case c == '"':
		if length = strings.IndexAny(rest[1:], "\"\n") + 2; length == 1 || rest[length-1] != '"' {
			s.fail(t, "the string is not closed")
		}
	case c == '-' || c == '.' || '0' <= c && c <= '9':
		length = wordLength(rest, endsNumber)
	case strings.IndexByte(",()%", c) < 0:
		length = wordLength(rest, endsWord)
	}
	t.text = rest[:length]
	s.at += length
	return t
}

// wordLength returns the index of the first character whose class is at least end.
func wordLength(s string, end charClass) int {
	n := 0
	for n < len(s) && classes[s[n]] < end {
		n++
	}
	return n
}

func (s *scanner) peek() token {
	ahead := *s
	return ahead.next()
}

// nextWord returns the next token that is not the end of a line.
func (s *scanner) nextWord() token {
	for {
		if t := s.next(); t.text != endOfLine {
			return t
		}
	}
}

// accept consumes the next token if it is word.
func (s *scanner) accept(word string) bool {
	found := s.peek().text == word
	if found {
		s.next()
	}
	return found
}

// choose consumes one of words, and returns its index.
func (s *scanner) choose(words ...string) int {
	t := s.next()
	i := slices.Index(words, t.text)
	if i < 0 {
		last := len(words) - 1
		if last == 0 {
			s.fail(t, "expected %s, found %v", words[0], t)
		}
		s.fail(t, "expected %s or %s, found %v", strings.Join(words[:last], ", "), words[last], t)
	}
	return i
}

func (s *scanner) expect(word string) { s.choose(word) }

func (s *scanner) onOrOff() bool { return s.choose("off", "on") == 1 }

// name consumes a word or a quoted string; what describes it in an error.
func (s *scanner) name(what string) token {
	t := s.next()
	if t.endsStatement() {
		s.fail(t, "expected %s, found %v", what, t)
	}
	t.text = strings.Trim(t.text, `"`)
	return t
}

func (s *scanner) endStatement() {
	if t := s.next(); !t.endsStatement() {
		s.fail(t, "expected the end of the line, found %v", t)
	}
}

// block calls statement with the first word of each statement up to END.
func (s *scanner) block(opener token, statement func(token)) {
	for t := s.nextWord(); t.text != "END"; t = s.nextWord() {
		if t.text == "" {
			s.fail(opener, "%s has no END", opener.text)
		}
		statement(t)
	}
}

func (s *scanner) number(t token) number {
	n, ok := parseNumber(t.text)
	if !ok {
		s.fail(t, "expected a number, found %v", t)
	}
	return n
}

func (s *scanner) float() float64 { return s.number(s.next()).float }

// integer consumes a whole number from low to high.
func (s *scanner) integer(what string, low, high int) int {
	t := s.next()
	n, ok := parseNumber(t.text)
	if !ok || !n.integer || n.float < float64(low) || n.float > float64(high) {
		s.fail(t, "expected %s from %d to %d, found %v", what, low, high, t)
	}
	return int(n.bits)
}

func (s *scanner) natural(what string) int  { return s.integer(what, 0, math.MaxUint32) }
func (s *scanner) positive(what string) int { return s.integer(what, 1, math.MaxUint32) }

func (s *scanner) groups() (groups [3]uint32) {
	for i := range groups {
		groups[i] = uint32(s.natural("a number of workgroups"))
	}
	return groups
}

// tolerances consumes one to four numbers, each absolute or followed by '%'.
func (s *scanner) tolerances() (all tolerances) {
	for {
		all = append(all, tolerance{s.float(), s.accept("%")})
		s.accept(",")
		if _, more := parseNumber(s.peek().text); !more || len(all) == 4 {
			return all
		}
	}
}
