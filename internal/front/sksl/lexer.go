package sksl

import (
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/front/report"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	word
	keyword
	numeral
	punctuation
)

type token struct {
	report.Span
	kind tokenKind
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func isWordByte(b byte) bool {
	return isDigit(b) || b == '_' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func isKeyword(text string) bool {
	switch text {
	case "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return", "discard",
		"struct", "layout", "true", "false":
		return true
	}
	return qualifierNamed(text) != 0 || isPrecision(text)
}

func (c *compiler) scan() {
	for at := 0; at < len(c.Text); {
		rest := c.Text[at:]
		if n := c.blank(at); n > 0 {
			at += n
			continue
		}
		kind, n := punctuation, operatorLength(rest)
		switch afterDot := c.lastIs(func(t token) bool { return c.Slice(t.Span) == "." }); {
		case afterDot && isWordByte(rest[0]): // a swizzle may begin with 0 or 1
			kind, n = word, wordLength(rest)
		case isDigit(rest[0]), len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) && !c.lastIs(c.endsOperand):
			kind, n = numeral, numberLength(rest)
		case isWordByte(rest[0]):
			if kind, n = word, wordLength(rest); isKeyword(rest[:n]) {
				kind = keyword
			}
		case n == 0:
			r, size := utf8.DecodeRuneInString(rest)
			c.Failf(span(at, size), "unexpected character %q", r)
		}
		c.tokens, at = append(c.tokens, token{span(at, n), kind}), at+n
	}
	c.tokens = append(c.tokens, token{span(len(strings.TrimRight(c.Text, " \t\r\n")), 0), endOfFile})
}

func span(start, length int) report.Span {
	return report.Span{Start: int32(start), End: int32(start + length)}
}

func (c *compiler) lastIs(test func(token) bool) bool {
	return len(c.tokens) > 0 && test(c.tokens[len(c.tokens)-1])
}

func (c *compiler) endsOperand(t token) bool {
	return t.kind == word || c.Text[t.Start] == ')' || c.Text[t.Start] == ']'
}

// blank returns the length of the space, comment or directive at an offset.
func (c *compiler) blank(at int) int {
	switch rest := c.Text[at:]; {
	case strings.IndexByte(" \t\r\n\f\v", rest[0]) >= 0:
		return 1
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#version"), strings.HasPrefix(rest, "#extension"):
		if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
			return n
		}
		return len(rest)
	case rest[0] == '#':
		c.Failf(span(at, 1+wordLength(rest[1:])), "SkSL has no preprocessor")
	case strings.HasPrefix(rest, "/*"):
		n := strings.Index(rest[2:], "*/")
		if n < 0 {
			c.Failf(span(at, 2), "the comment never ends")
		}
		return n + 4
	}
	return 0
}

func wordLength(text string) int {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

// numberLength takes in any suffix, so that a bad one is reported with its number.
func numberLength(text string) int {
	n := wordLength(text)
	if n > 1 && text[1]|0x20 == 'x' {
		return n
	}
	if strings.HasPrefix(text[n:], ".") {
		n += 1 + wordLength(text[n+1:])
	}
	if text[n-1]|0x20 == 'e' && n < len(text) && (text[n] == '+' || text[n] == '-') {
		n += 1 + wordLength(text[n+1:])
	}
	return n
}

func operatorLength(text string) int {
	n := 1
	switch {
	case strings.IndexByte("(){}[].,;:?~", text[0]) >= 0:
		return 1
	case strings.IndexByte("+-*/%<>=!&|^", text[0]) < 0:
		return 0
	case len(text) > 1 && text[1] == text[0] && strings.IndexByte("+-&|^", text[0]) >= 0:
		return 2
	case strings.HasPrefix(text, "<<"), strings.HasPrefix(text, ">>"):
		n = 2
	}
	if strings.HasPrefix(text[n:], "=") {
		n++
	}
	return n
}

func (c *compiler) peek() token     { return c.tokens[c.next] }
func (c *compiler) current() string { return c.Slice(c.peek().Span) }

func (c *compiler) take() token {
	t := c.peek()
	if t.kind != endOfFile {
		c.next++
	}
	return t
}

// since returns the span from the start of first to the end of the last token taken.
func (c *compiler) since(first report.Span) report.Span { return first.To(c.tokens[c.next-1].Span) }

func (c *compiler) accept(text string) bool {
	found := c.current() == text
	if found {
		c.next++
	}
	return found
}

func (c *compiler) expect(text string) {
	if !c.accept(text) {
		c.unexpected("'" + text + "'")
	}
}

func (c *compiler) name() token {
	if c.peek().kind != word {
		c.unexpected("a name")
	}
	return c.take()
}

func (c *compiler) unexpected(wanted string) {
	if c.peek().kind == endOfFile {
		c.Failf(c.peek().Span, "expected %s, but the file ends", wanted)
	}
	c.Failf(c.peek().Span, "expected %s, but found '%s'", wanted, c.current())
}

// list parses items with commas between them, up to and including a closing parenthesis.
func (c *compiler) list(item func()) {
	for first := true; !c.accept(")"); first = false {
		if !first && !c.accept(",") {
			c.unexpected("',' or ')'")
		}
		item()
	}
}

// skipConstruct skips at least one token, to the end of a statement or declaration.
func (c *compiler) skipConstruct() {
	header := c.current() == "for" // its parentheses hold semicolons
	for braces, parentheses, start := 0, 0, c.next; c.peek().kind != endOfFile; {
		text := c.current()
		if text == "}" && braces == 0 && c.next > start {
			return
		}
		switch c.next++; text {
		case "(":
			parentheses++
		case ")":
			parentheses--
		case "{":
			braces++
		case "}":
			braces--
		}
		if (text == "}" || text == ";" && !(header && parentheses > 0)) && braces <= 0 && c.current() != "else" {
			return
		}
	}
}
