package syntax

import (
	"sort"

	"github.com/lockstep/lockstep/internal/front/report"
)

// Token is a kind of token.
type Token uint8

// The tokens. The compound assignments are in the order of their operators.
const (
	EOF Token = iota
	Identifier
	IntLiteral
	FloatLiteral
	Stray // a character that is no part of the language
	TemplateStart
	TemplateEnd

	Plus
	Minus
	Star
	Slash
	Percent
	And
	Or
	Xor
	ShiftLeft
	ShiftRight
	PlusAssign
	MinusAssign
	StarAssign
	SlashAssign
	PercentAssign
	AndAssign
	OrAssign
	XorAssign
	ShiftLeftAssign
	ShiftRightAssign
	Less
	Greater
	LessEqual
	GreaterEqual
	EqualEqual
	NotEqual
	AndAnd
	OrOr
	Bang
	Tilde
	PlusPlus
	MinusMinus
	Equal
	Arrow
	At
	Colon
	Comma
	Period
	Semicolon
	Underscore
	LeftParen
	RightParen
	LeftBracket
	RightBracket
	LeftBrace
	RightBrace

	KeyAlias
	KeyBreak
	KeyCase
	KeyConst
	KeyConstAssert
	KeyContinue
	KeyContinuing
	KeyDefault
	KeyDiagnostic
	KeyDiscard
	KeyElse
	KeyEnable
	KeyFalse
	KeyFn
	KeyFor
	KeyIf
	KeyLet
	KeyLoop
	KeyOverride
	KeyRequires
	KeyReturn
	KeyStruct
	KeySwitch
	KeyTrue
	KeyVar
	KeyWhile
)

var spellings = [...]string{
	"end of file", "name", "integer", "number", "a stray character", "<", ">",
	"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>",
	"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=",
	"<", ">", "<=", ">=", "==", "!=", "&&", "||", "!", "~", "++", "--",
	"=", "->", "@", ":", ",", ".", ";", "_", "(", ")", "[", "]", "{", "}",
	"alias", "break", "case", "const", "const_assert", "continue", "continuing", "default",
	"diagnostic", "discard", "else", "enable", "false", "fn", "for", "if", "let", "loop",
	"override", "requires", "return", "struct", "switch", "true", "var", "while",
}

// String returns the token's spelling, or a word for its kind.
func (t Token) String() string { return spellings[t] }

// firstKeyword gives the first of the keywords, which are sorted, that start with each byte.
var firstKeyword = func() (first [256]Token) {
	for t := KeyWhile; t >= KeyAlias; t-- {
		first[spellings[t][0]] = t
	}
	return first
}()

type token struct {
	kind Token
	report.Span
}

func isReserved(word string) bool {
	// Comparing first bytes is far cheaper than comparing strings.
	i := sort.Search(len(reservedWords), func(i int) bool { return reservedWords[i][0] >= word[0] })
	for ; i < len(reservedWords) && reservedWords[i][0] == word[0]; i++ {
		if reservedWords[i] == word {
			return true
		}
	}
	return false
}

// reservedWords is sorted (specification, "Reserved Words").
var reservedWords = [...]string{
	"NULL", "Self", "abstract", "active", "alignas", "alignof", "as", "asm", "asm_fragment", "async",
	"attribute", "auto", "await", "become", "cast", "catch", "class", "co_await", "co_return",
	"co_yield", "coherent", "column_major", "common", "compile", "compile_fragment", "concept",
	"const_cast", "consteval", "constexpr", "constinit", "crate", "debugger", "decltype", "delete",
	"demote", "demote_to_helper", "do", "dynamic_cast", "enum", "explicit", "export", "extends",
	"extern", "external", "fallthrough", "filter", "final", "finally", "friend", "from", "fxgroup",
	"get", "goto", "groupshared", "highp", "impl", "implements", "import", "inline", "instanceof",
	"interface", "layout", "lowp", "macro", "macro_rules", "match", "mediump", "meta", "mod", "module",
	"move", "mut", "mutable", "namespace", "new", "nil", "noexcept", "noinline", "nointerpolation",
	"non_coherent", "noncoherent", "noperspective", "null", "nullptr", "of", "operator", "package",
	"packoffset", "partition", "pass", "patch", "pixelfragment", "precise", "precision", "premerge",
	"priv", "protected", "pub", "public", "readonly", "ref", "regardless", "register",
	"reinterpret_cast", "require", "resource", "restrict", "self", "set", "shared", "sizeof", "smooth",
	"snorm", "static", "static_assert", "static_cast", "std", "subroutine", "super", "target",
	"template", "this", "thread_local", "throw", "trait", "try", "type", "typedef", "typeid",
	"typename", "typeof", "union", "unless", "unorm", "unsafe", "unsized", "use", "using", "varying",
	"virtual", "volatile", "wgsl", "where", "with", "writeonly", "yield",
}
