package spirv

import "strings"

// token is a word of assembly text. Its text is empty at the end.
type token struct {
	text   string
	offset int
	line   int32
}

// scanner splits assembly into words, one word ahead of its user. Line ends
// mean nothing: an instruction runs until the next one begins.
type scanner struct {
	text      string
	offset    int
	line      int32
	tok, next token
	last      token // the word before tok
}

func newScanner(text string) scanner {
	s := scanner{text: text, line: 1}
	s.take()
	s.take()
	return s
}

// take returns the current word and moves on.
func (s *scanner) take() token {
	s.last, s.tok = s.tok, s.next
	s.skipSpace()
	start, line := s.offset, s.line
	s.skipWord()
	s.next = token{s.text[start:s.offset], start, line}
	return s.last
}

// atInstruction reports whether the current word ends an instruction's operands.
func (s *scanner) atInstruction() bool {
	return s.tok.text == "" || s.tok.text[0] == '%' && s.next.text == "=" || isOpcodeName(s.tok.text)
}

func isOpcodeName(s string) bool {
	return len(s) > 2 && s[0] == 'O' && s[1] == 'p' && 'A' <= s[2] && s[2] <= 'Z'
}

func (s *scanner) skipSpace() {
	i := s.offset
	for ; i < len(s.text); i++ {
		switch s.text[i] {
		case ' ', '\t', '\r':
		case '\n':
			s.line++
		case ';':
			comment, _, _ := strings.Cut(s.text[i:], "\n")
			i += len(comment) - 1
		default:
			s.offset = i
			return
		}
	}
	s.offset = i
}

// skipWord passes one word. Quotes and backslashes keep white space inside it,
// and the punctuation of OpUnknown is a word by itself.
func (s *scanner) skipWord() {
	start, quoted, escaped := s.offset, false, false
	for i := start; i < len(s.text); i++ {
		c := s.text[i]
		switch c {
		case '"':
			quoted = quoted != !escaped
		case ' ', '\t', '\r', '\n', ';', ',', '(', ')':
			if !quoted && !escaped {
				s.offset = max(i, start+1)
				return
			}
			if c == '\n' {
				s.line++
			}
		}
		escaped = c == '\\' && !escaped
	}
	s.offset = len(s.text)
}

// unquote returns the value of a string literal, in which a backslash makes
// the next byte stand for itself.
func unquote(word string) (string, bool) {
	if len(word) < 2 || word[0] != '"' || word[len(word)-1] != '"' {
		return "", false
	}
	word = word[1 : len(word)-1]
	if !strings.Contains(word, `\`) {
		return word, true
	}
	value := make([]byte, 0, len(word))
	for i := 0; i < len(word); i++ {
		if word[i] == '\\' {
			if i++; i == len(word) {
				return "", false
			}
		}
		value = append(value, word[i])
	}
	return string(value), true
}

func isIDName(name string) bool {
	for i := range len(name) {
		if !isNameByte(name[i]) {
			return false
		}
	}
	return name != ""
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
