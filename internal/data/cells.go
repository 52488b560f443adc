package data

import (
	"strings"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/textfile"
)

// cellScanner splits a table into cells. It stands in for encoding/csv, which
// holds a whole row, when one row may be the whole file, and which hides the
// empty lines and the spaces that settle how a file is to be read.
type cellScanner struct {
	window
	separator byte // ' ' stands for any run of spaces and tabs, and '\n' for none
	classes   [256]charClass

	// These describe the last cell.
	cell    string    // without quotes, or spaces around it
	class   charClass // the union of its characters'
	endsRow bool
	quoted  bool
	padded  bool // spaces came before it
}

// charClass is zero for a digit.
type charClass uint8

const (
	point    charClass = 1 << iota
	notation           // a sign or an exponent's letter
	other
	delimiter
)

func (b *binder) scanCells(separator byte) *cellScanner {
	s := &cellScanner{window: b.openText(), separator: separator, endsRow: true}
	for c := range s.classes {
		switch c := byte(c); {
		case c == separator || isLineEnd(c) || c == '\t' && separator == ' ':
			s.classes[c] = delimiter
		case c == '.':
			s.classes[c] = point
		case strings.IndexByte("+-eE", c) >= 0:
			s.classes[c] = notation
		case c < '0' || c > '9':
			s.classes[c] = other
		}
	}
	return s
}

// skipTo passes the lines before a given one.
func (s *cellScanner) skipTo(line int) {
	for s.line < line && s.top() {
		s.skipLine()
	}
}

// atComment reports whether the row that is next is a comment.
func (s *cellScanner) atComment() bool {
	return (s.text[0] == '#' || s.text[0] == ' ') && isComment(s.text)
}

// isComment wants a space after the mark, which a spreadsheet's #REF! lacks.
func isComment(text string) bool {
	rest, marked := strings.CutPrefix(strings.TrimLeft(text, " "), "#")
	return marked && (rest == "" || strings.IndexByte(" \t\r\n,;#", rest[0]) >= 0)
}

// next reads a cell. At the end of the file it is empty, and ends its row.
func (s *cellScanner) next() {
	s.top()
	text, start := s.text, 0
	for start < len(text) && (text[start] == ' ' || text[start] == '\t' && s.separator != '\t') {
		start++
	}
	s.padded, s.quoted = start > 0, start < len(text) && text[start] == '"'
	end, class := start, charClass(0)
	if s.quoted {
		end, class = s.passQuotes(start), other
	}
	for ; end < len(text) && s.classes[text[end]] != delimiter; end++ {
		class |= s.classes[text[end]]
	}
	if end > limits.DataTokenBytes {
		s.failTooLong()
	}
	if s.err != nil {
		s.cell, s.class, s.endsRow = "", 0, true
		return
	}
	s.cell, s.class, s.text = text[start:end], class, text[end:]
	switch s.endsRow = end == len(text) || isLineEnd(text[end]); {
	case !s.endsRow:
		s.text = s.text[1:]
	case end < len(text):
		s.endLine()
	}
	if class&other != 0 {
		s.tidy()
	}
}

// passQuotes returns the index after the quote that closes the one at start.
func (s *cellScanner) passQuotes(start int) int {
	for end := start + 1; ; end++ {
		n := strings.IndexByte(s.text[end:], '"')
		if n < 0 {
			s.fail(s.binder.errorAt(s.line, "a quotation mark is not closed"))
			return start
		}
		if end += n + 1; end == len(s.text) || s.text[end] != '"' {
			if inner := s.text[start:end]; strings.ContainsAny(inner, "\r\n") {
				s.line += strings.Count(textfile.Decode([]byte(inner)), "\n")
			}
			return end
		}
	}
}

func (s *cellScanner) tidy() {
	if s.endsRow {
		s.cell = strings.TrimRight(s.cell, ",; \t") // the padding of a spreadsheet with another separator
	}
	if s.quoted {
		s.cell = strings.ReplaceAll(strings.TrimSuffix(strings.TrimSpace(s.cell[1:]), `"`), `""`, `"`)
	}
	s.cell = strings.ReplaceAll(strings.TrimSpace(s.cell), "\u2212", "-")
}
