package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/front/report"
)

// lexer splits a file into tokens, and on the way decides which angle brackets
// enclose template lists (specification, "Template Lists").
type lexer struct {
	log     *report.List
	text    string
	at      int
	tokens  []token
	depth   int         // of parentheses and square brackets
	pending []candidate // each '<' that may yet start a template list
}

type candidate struct{ token, depth int }

// lex returns the tokens of the file, ending in EOF.
func lex(log *report.List) []token {
	l := lexer{log: log, text: log.Text, tokens: make([]token, 0, len(log.Text)/3+1)}
	l.checkEncoding()
	for l.skipBlank(); l.at < len(l.text); l.skipBlank() {
		start := l.at
		kind := l.scan()
		l.trackTemplates(kind)
		l.tokens = append(l.tokens, token{kind, l.since(start)})
	}
	return append(l.tokens, token{EOF, l.since(l.at)})
}

func (l *lexer) since(start int) report.Span {
	return report.Span{Start: int32(start), End: int32(l.at)}
}

func (l *lexer) checkEncoding() {
	if utf8.ValidString(l.text) && strings.IndexByte(l.text, 0) < 0 {
		return
	}
	for i, r := range l.text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(l.text[i:], "\uFFFD") {
			l.log.Failf(report.Span{Start: int32(i), End: int32(i + 1)},
				"byte 0x%02X is not allowed: WGSL is UTF-8 text without null characters", l.text[i])
		}
	}
}

// peek returns the byte n places ahead, or 0 past the end.
func (l *lexer) peek(n int) byte {
	if l.at+n < len(l.text) {
		return l.text[l.at+n]
	}
	return 0
}

// byteSet says which bytes are in a class.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

const wordBytes = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

var (
	blank  = setOf(" \t\n\v\f\r")
	inWord = setOf(wordBytes)
	inLine = setOf(" !\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~" + wordBytes) // what is sure not to end a comment
)

// skip moves past the bytes that are in a set.
func (l *lexer) skip(set *byteSet) {
	text, at := l.text, l.at
	for at < len(text) && set[text[at]] {
		at++
	}
	l.at = at
}

const lineBreaks = "\n\v\f\r\u0085\u2028\u2029"

func (l *lexer) skipBlank() {
	for {
		l.skip(&blank)
		switch c := l.peek(0); {
		case c == '/' && l.peek(1) == '/':
			l.skipLineComment()
		case c == '/' && l.peek(1) == '*':
			l.skipBlockComment()
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.text[l.at:])
			if !unicode.Is(unicode.Pattern_White_Space, r) {
				return
			}
			l.at += size
		default:
			return
		}
	}
}

func (l *lexer) skipLineComment() {
	for l.skip(&inLine); l.at < len(l.text); l.skip(&inLine) {
		r, size := utf8.DecodeRuneInString(l.text[l.at:])
		if strings.ContainsRune(lineBreaks, r) {
			return
		}
		l.at += size
	}
}

func (l *lexer) skipBlockComment() {
	start := l.at
	for depth := 0; l.at < len(l.text); {
		switch l.text[l.at:min(l.at+2, len(l.text))] {
		case "/*":
			depth++
			l.at += 2
		case "*/":
			l.at += 2
			if depth--; depth == 0 {
				return
			}
		default:
			l.at++
		}
	}
	l.at = start + 2
	l.log.Failf(l.since(start), "this comment is never closed")
}

func (l *lexer) scan() Token {
	switch c := l.peek(0); {
	case isDigit(c) || c == '.' && isDigit(l.peek(1)):
		return l.number()
	case c == '_' || isLetter(c) || c >= utf8.RuneSelf:
		return l.word()
	case c == '>' && len(l.pending) > 0 && l.pending[len(l.pending)-1].depth == l.depth:
		l.at++
		return TemplateEnd
	}
	return l.punctuation()
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// inIdentifier derives XID_Start and XID_Continue as Unicode's annex 31 does.
func inIdentifier(r rune, first bool) bool {
	switch {
	case r == 0x37A, r == 0x309B, r == 0x309C, 0xFC5E <= r && r <= 0xFC63, r == 0xFDFA, r == 0xFDFB,
		0xFE70 <= r && r <= 0xFE7E && r%2 == 0, unicode.Is(unicode.Pattern_Syntax, r):
		return false
	case r == 0xE33, r == 0xEB3, r == 0xFF9E, r == 0xFF9F:
		return !first
	}
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Other_ID_Start) ||
		!first && unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc, unicode.Other_ID_Continue)
}

func (l *lexer) word() Token {
	start := l.at
	for l.skip(&inWord); l.peek(0) >= utf8.RuneSelf; l.skip(&inWord) {
		r, size := utf8.DecodeRuneInString(l.text[l.at:])
		if !inIdentifier(r, l.at == start) {
			break
		}
		l.at += size
	}
	word := l.text[start:l.at]
	switch word {
	case "":
		return l.stray()
	case "_":
		return Underscore
	}
	for t := firstKeyword[word[0]]; t != EOF && t <= KeyWhile && spellings[t][0] == word[0]; t++ {
		if spellings[t] == word {
			return t
		}
	}
	return Identifier
}

// stray takes a character that begins no token. The parser reports it, and so
// can go on to the next statement.
func (l *lexer) stray() Token {
	_, size := utf8.DecodeRuneInString(l.text[l.at:])
	l.at += size
	return Stray
}

func (l *lexer) digits(is func(byte) bool) int {
	start := l.at
	for is(l.peek(0)) {
		l.at++
	}
	return l.at - start
}

func (l *lexer) number() Token {
	start, digit, exponent := l.at, isDigit, byte('e')
	hex := l.peek(0) == '0' && l.peek(1)|0x20 == 'x' && (isHexDigit(l.peek(2)) || l.peek(2) == '.' && isHexDigit(l.peek(3)))
	if hex {
		l.at += 2
		digit, exponent = isHexDigit, 'p'
	}
	kind := IntLiteral
	whole := l.digits(digit)
	if l.peek(0) == '.' {
		l.at++
		l.digits(digit)
		kind = FloatLiteral
	}
	scaled := l.exponent(exponent)
	if scaled {
		kind = FloatLiteral
	}
	if !hex && kind == IntLiteral && whole > 1 && l.text[start] == '0' {
		l.log.Failf(l.since(start), "an integer cannot start with 0")
	}
	switch c := l.peek(0); {
	case (c == 'i' || c == 'u') && kind == IntLiteral:
		l.at++
	case (c == 'f' || c == 'h') && (!hex || scaled):
		l.at++
		kind = FloatLiteral
	}
	return kind
}

func (l *lexer) exponent(letter byte) bool {
	n := 1
	if l.peek(1) == '+' || l.peek(1) == '-' {
		n++
	}
	if l.peek(0)|0x20 != letter || !isDigit(l.peek(n)) {
		return false
	}
	l.at += n
	l.digits(isDigit)
	return true
}

// single gives the token of each character, and doubled and withEqual what a
// token becomes if the same character or = follows.
var (
	single = [utf8.RuneSelf]Token{
		'+': Plus, '-': Minus, '*': Star, '/': Slash, '%': Percent, '&': And, '|': Or, '^': Xor, '<': Less, '>': Greater,
		'!': Bang, '~': Tilde, '=': Equal, '@': At, ':': Colon, ',': Comma, '.': Period, ';': Semicolon,
		'(': LeftParen, ')': RightParen, '[': LeftBracket, ']': RightBracket, '{': LeftBrace, '}': RightBrace,
	}
	doubled   = [KeyAlias]Token{Plus: PlusPlus, Minus: MinusMinus, And: AndAnd, Or: OrOr, Less: ShiftLeft, Greater: ShiftRight}
	withEqual = [KeyAlias]Token{
		Plus: PlusAssign, Minus: MinusAssign, Star: StarAssign, Slash: SlashAssign, Percent: PercentAssign,
		And: AndAssign, Or: OrAssign, Xor: XorAssign, ShiftLeft: ShiftLeftAssign, ShiftRight: ShiftRightAssign,
		Less: LessEqual, Greater: GreaterEqual, Equal: EqualEqual, Bang: NotEqual,
	}
)

// punctuation takes the longest operator or delimiter.
func (l *lexer) punctuation() Token {
	first := l.peek(0)
	kind := single[first]
	if kind == EOF {
		return l.stray()
	}
	l.at++
	extend := func(next byte, to Token) {
		if to != EOF && l.peek(0) == next {
			l.at++
			kind = to
		}
	}
	extend(first, doubled[kind])
	extend('=', withEqual[kind])
	if kind == Minus {
		extend('>', Arrow)
	}
	return kind
}

// trackTemplates updates the candidates for a token that is about to be added.
func (l *lexer) trackTemplates(kind Token) {
	switch kind {
	case Less:
		if len(l.tokens) == 0 {
			return
		}
		if before := l.tokens[len(l.tokens)-1].kind; before == Identifier || before == KeyVar {
			l.pending = append(l.pending, candidate{len(l.tokens), l.depth})
		}
	case TemplateEnd:
		last := len(l.pending) - 1
		l.tokens[l.pending[last].token].kind = TemplateStart
		l.pending = l.pending[:last]
	case LeftParen, LeftBracket:
		l.depth++
	case RightParen, RightBracket:
		l.dropCandidates()
		l.depth = max(0, l.depth-1)
	case AndAnd, OrOr:
		l.dropCandidates()
	case Semicolon, LeftBrace, Colon, Equal, PlusAssign, MinusAssign, StarAssign, SlashAssign, PercentAssign,
		AndAssign, OrAssign, XorAssign, ShiftLeftAssign, ShiftRightAssign:
		l.depth, l.pending = 0, l.pending[:0]
	}
}

// dropCandidates forgets the candidates of the current parenthesis.
func (l *lexer) dropCandidates() {
	for len(l.pending) > 0 && l.pending[len(l.pending)-1].depth >= l.depth {
		l.pending = l.pending[:len(l.pending)-1]
	}
}
