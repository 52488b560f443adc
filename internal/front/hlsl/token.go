package hlsl

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// token is a word, a number, a string or an operator. Edits add no lines, so
// that glslang's positions stay the user's.
type token struct {
	text    string
	space   string // all that precedes it, directives included
	partner int    // the other bracket of a pair; its own index for any other token

	before, replacement, after string
}

// tokens ends with one that has no text.
type tokens []token

var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^#.*|"(?:\\.|[^"\\\n])*"|0[xX]\w*|\.?\d(?:[eE][-+]|[\w.])*|\w+|\+\+|--|::|<<=|>>=|[-+*/%&|^<>=!]=|\S`)
})

func tokenize(text string) tokens {
	var all tokens
	var open []int
	end := 0
	for _, at := range tokenPattern().FindAllStringIndex(text, -1) {
		t := token{text: text[at[0]:at[1]], space: text[end:at[0]], partner: len(all)}
		switch t.text[0] {
		case '#':
			continue
		case '(', '[', '{':
			open = append(open, len(all))
		case ')', ']', '}':
			if n := len(open) - 1; n >= 0 {
				t.partner, all[open[n]].partner, open = open[n], len(all), open[:n]
			}
		}
		all, end = append(all, t), at[1]
	}
	return append(all, token{space: text[end:], partner: len(all)})
}

// text returns that of token i, which is empty beyond either end.
func (ts tokens) text(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i].text
}

// is reports whether token i is one of some words, which spaces separate.
func (ts tokens) is(i int, words string) bool {
	for word := range strings.SplitSeq(words, " ") {
		if word == ts.text(i) {
			return true
		}
	}
	return false
}

func (ts tokens) isName(i int) bool {
	text := ts.text(i)
	return text != "" && (text[0] == '_' || 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z')
}

func (ts tokens) isNumber(i int) bool {
	text := strings.TrimPrefix(ts.text(i), ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}

// skip returns the index after token i, or after the brackets that it opens.
func (ts tokens) skip(i int) int {
	if i >= len(ts) {
		return i
	}
	return max(i, ts[i].partner) + 1
}

// until returns the index of the first of some words from i on, outside
// brackets, or else that of the bracket that closes around i.
func (ts tokens) until(i int, words string) int {
	for i < len(ts)-1 && !ts.is(i, words) && ts[i].partner >= i {
		i = ts.skip(i)
	}
	return min(i, len(ts)-1)
}

// operandAfter returns the end of the unary expression that starts at i.
func (ts tokens) operandAfter(i int) int {
	for ts.is(i, "+ - ! ~ ++ --") || ts.is(i, "(") && ts[i].partner == i+2 && typeNamed(ts.text(i+1)) != otherType {
		i = ts.skip(i)
	}
	for i = ts.skip(i); ts.is(i, "( [ . :: ++ --"); i = ts.skip(i) {
		if ts.is(i, ". ::") {
			i++
		}
	}
	return min(i, len(ts)-1)
}

// placeBefore returns the start of the name, with any indices and members,
// that ends before i; or i if there is none.
func (ts tokens) placeBefore(i int) int {
	for at := i - 1; ; at -= 2 {
		for ts.is(at, "]") && ts[at].partner < at {
			at = ts[at].partner - 1
		}
		if !ts.isName(at) {
			return i
		}
		if !ts.is(at-1, ". ::") {
			return at
		}
	}
}

// wrap puts text around tokens[start:end], inside whatever is there already.
func (ts tokens) wrap(start, end int, before, after string) {
	if start < end && end < len(ts) {
		ts[start].before += before
		ts[end-1].after = after + ts[end-1].after
	}
}

// edited returns the token with its edits.
func (t *token) edited() string {
	if t.replacement != "" {
		return t.before + t.replacement + t.after
	}
	return t.before + t.text + t.after
}

// position follows the #line directives up to token i. The file is empty until one names it.
func (ts tokens) position(i int) diag.Position {
	at := diag.Position{Line: 1}
	for _, t := range ts[:i+1] {
		for line := range strings.Lines(t.space) {
			if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "#line "); ok {
				number, file, named := strings.Cut(rest, ` "`)
				if at.Line, _ = strconv.Atoi(number); named {
					at.File = strings.TrimSuffix(file, `"`)
				}
			} else if strings.HasSuffix(line, "\n") {
				at.Line++
			}
		}
	}
	return at
}

// typeClass is what matters here of a type that the language names.
type typeClass uint8

const (
	otherType typeClass = iota
	integerType
	floatType
	matrixType // of floats
)

func typeNamed(name string) typeClass {
	if name == "matrix" {
		return matrixType
	}
	switch strings.TrimRight(name, "1234x") {
	case "int", "uint", "dword", "min16int", "min16uint", "min12int":
		return integerType
	case "float", "half", "double", "min16float", "min10float":
		if strings.Contains(name, "x") {
			return matrixType
		}
		return floatType
	}
	return otherType
}
