package data

import (
	"encoding/json"
	"strings"

	"github.com/lockstep/lockstep/internal/base/limits"
)

// jsonScanner reads the tokens of a JSON file, and notes its shape on the way.
// The tokens of encoding/json each cost an allocation and a run of its decoder.
// Bare words are left to parseScalar, which also takes Python's NaN and Infinity.
type jsonScanner struct {
	window
	kind  byte   // a punctuation mark, '"' for a string, bareWord or endOfText
	token string // the text of a string or a word

	depth      int
	hasObjects bool
	regular    bool  // it is nothing but arrays, of one length at each depth
	shape      []int // those lengths, or -1 before the first array at a depth ends
	leafDepth  int
}

const (
	endOfText = 0
	bareWord  = 'w'
)

// inWord marks the characters of a number or a literal.
var inWord = func() (table [256]bool) {
	for _, c := range "+-.0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		table[c] = true
	}
	return table
}()

func (s *jsonScanner) fail(err error) {
	s.window.fail(err)
	s.kind, s.token = endOfText, ""
}

func (s *jsonScanner) failSyntax() {
	switch token := s.token; s.kind {
	case endOfText:
		s.fail(s.binder.errorAt(s.line, "the JSON ends too soon"))
	default:
		s.fail(s.binder.errorAt(s.line, "%.40q is out of place in JSON", token).
			WithHelp("JSON has no comments, trailing commas or marks between thousands, and puts keys in double quotes"))
	}
}

func (s *jsonScanner) isLeaf() bool { return s.kind == bareWord || s.kind == '"' }

func (s *jsonScanner) next() {
	for s.top() {
		text, end := s.text, 1
		switch s.kind = text[0]; {
		case s.kind == ' ' || s.kind == '\t':
			s.text = text[1:]
			continue
		case isLineEnd(s.kind):
			s.endLine()
			continue
		case s.kind == '"':
			s.quoted()
			return
		case inWord[s.kind]:
			for s.kind = bareWord; end < len(text) && inWord[text[end]]; {
				end++
			}
		case s.kind == endOfText:
			s.kind = '?'
		}
		s.token, s.text = text[:end], text[end:]
		if end > limits.DataTokenBytes {
			s.failTooLong()
			break
		} else if end > 1 && text[0] == '0' && isDigits(text[1:2]) {
			s.failSyntax() // as the 000 of 1,000
		}
		return
	}
	s.kind, s.token = endOfText, ""
}

func (s *jsonScanner) quoted() {
	text, end, escaped := s.text, 1, false
	for ; end < len(text) && text[end] != '"' && !isLineEnd(text[end]); end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	switch {
	case end > limits.DataTokenBytes:
		s.failTooLong()
		s.fail(s.err)
		return
	case end >= len(text) || text[end] != '"':
		s.fail(s.binder.errorAt(s.line, "a quotation mark is not closed"))
		return
	}
	s.token, s.text = text[1:end], text[end+1:]
	if escaped {
		if err := json.NewDecoder(strings.NewReader(text[:end+1])).Decode(&s.token); err != nil {
			s.fail(s.binder.errorAt(s.line, "%v", err))
		}
	}
}

// open passes an opening bracket or brace.
func (s *jsonScanner) open() {
	if s.kind == '{' {
		s.hasObjects, s.regular = true, false
	}
	if s.depth++; s.depth > len(s.shape) {
		s.shape, s.regular = append(s.shape, -1), s.regular && s.leafDepth == 0
	}
	if s.depth > limits.DataNesting {
		s.fail(s.binder.limitf("the JSON is nested deeper than the limit of %d", limits.DataNesting))
	}
	s.next()
}

// more passes what follows n items of an array or object, and reports whether another comes.
func (s *jsonScanner) more(closer byte, n int) bool {
	switch {
	case s.kind == closer:
		s.depth--
		s.regular = s.regular && (s.shape[s.depth] < 0 || s.shape[s.depth] == n)
		s.shape[s.depth] = n
		s.next()
		return false
	case n > 0 && s.kind == ',':
		s.next()
	case n > 0 || s.kind == endOfText:
		s.failSyntax()
	}
	return s.err == nil
}

func (s *jsonScanner) passLeaf() {
	s.regular, s.leafDepth = s.regular && s.depth == len(s.shape), s.depth
	s.next()
}

// key passes a key and its colon.
func (s *jsonScanner) key() string {
	key := s.token
	for _, kind := range []byte{'"', ':'} {
		if s.kind != kind {
			s.failSyntax()
		}
		s.next()
	}
	return key
}
