package debug

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// Expression is an element, such as "tile[i][0].x", or arithmetic on elements with C's operators.
type Expression struct {
	op   string // an operator, or "name", "number", "." or "["
	text string // of a name, a number or a member
	args []*Expression
}

var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+:\d+|0[xX][[:xdigit:]]+[iuU]?|\d+(\.\d+)?([eE][-+]?\d+)?[iufhU]?|[\pL_][\pL\pN_]*|&&|\|\||[<>=!]=|<<|>>|\S`)
})

// precedence lists the binary operators, loosest first.
var precedence = [][]string{{"||"}, {"&&"}, {"|"}, {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}}

type parser struct {
	tokens []string
	err    error
}

// Parse reads an expression.
func Parse(text string) (*Expression, error) {
	if len(text) > limits.ExpressionBytes {
		return nil, usagef("the expression is longer than the limit of %d bytes", limits.ExpressionBytes)
	}
	p := parser{tokens: tokenPattern().FindAllString(text, -1)}
	x := p.binary(0)
	if len(p.tokens) > 0 {
		p.fail("the end")
	}
	return x, p.err
}

func (p *parser) fail(want string) {
	if p.err == nil && len(p.tokens) == 0 {
		p.err = usagef("expected %s at the end", want)
	} else if p.err == nil {
		p.err = usagef("expected %s before %q", want, p.tokens[0])
	}
	p.tokens = nil
}

// take removes and returns the next token if it is one of those given.
func (p *parser) take(anyOf ...string) (token string) {
	if len(p.tokens) > 0 && slices.Contains(anyOf, p.tokens[0]) {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) expect(token string) {
	if p.take(token) == "" {
		p.fail(strconv.Quote(token))
	}
}

// word takes a name or a number.
func (p *parser) word() string {
	if len(p.tokens) == 0 || !strings.ContainsFunc(p.tokens[0], func(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N) }) {
		p.fail("a name or a number")
		return "0"
	}
	return p.take(p.tokens[0])
}

func (p *parser) binary(level int) *Expression {
	if level == len(precedence) {
		return p.operand()
	}
	x := p.binary(level + 1)
	for op := p.take(precedence[level]...); op != ""; op = p.take(precedence[level]...) {
		x = &Expression{op: op, args: []*Expression{x, p.binary(level + 1)}}
	}
	return x
}

func (p *parser) operand() (x *Expression) {
	switch op := p.take("-", "!", "(", "%"); op {
	case "-", "!":
		return &Expression{op: map[string]string{"-": "-", "!": "=="}[op], args: []*Expression{{op: "number", text: "0"}, p.operand()}}
	case "(":
		x = p.binary(0)
		p.expect(")")
	default:
		x = &Expression{op: "name", text: op + p.word()}
		if c := x.text[0]; c >= '0' && c <= '9' && !strings.Contains(x.text, ":") || x.text == "true" || x.text == "false" {
			x.op = "number"
		}
	}
	for op := p.take(".", "["); op != ""; op = p.take(".", "[") {
		if x = (&Expression{op: op, args: []*Expression{x}}); op == "." {
			x.text = p.word()
			continue
		}
		for more := true; more; more = p.take(",") != "" {
			x.args = append(x.args, p.binary(0))
		}
		p.expect("]")
	}
	return x
}

// number is the result of arithmetic. A Boolean is the integer 0 or 1.
type number struct {
	value     float64
	isInteger bool
}

func truth(holds bool) number {
	if holds {
		return number{1, true}
	}
	return number{0, true}
}

// parseNumber reads a literal, or a value as it is shown. So a float32 equals the decimal that stands for it.
func parseNumber(text string) (number, error) {
	if text == "true" || text == "false" {
		return truth(text == "true"), nil
	}
	if n, err := strconv.ParseUint(strings.TrimRight(text, "iuU"), 0, 64); err == nil {
		return number{float64(n), true}, nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		x, err = strconv.ParseFloat(strings.TrimRight(text, "fh"), 64)
	}
	if err != nil {
		return number{}, usagef("%s is not one number", text)
	}
	return number{value: x}, nil
}

func (s *scope) number(x *Expression) (number, error) {
	switch x.op {
	case "number":
		return parseNumber(x.text)
	case "name", ".", "[":
		if s.memory == nil {
			return number{}, usagef("an index must be a number")
		}
		o, err := s.object(x)
		if err != nil {
			return number{}, err
		}
		n, err := parseNumber(o.format(s.memory(o)))
		n.isInteger = o.layout != nil && o.layout.Type.Kind != types.Float
		return n, err
	}
	a, err := s.number(x.args[0])
	if err != nil || x.op == "&&" && a.value == 0 || x.op == "||" && a.value != 0 {
		return truth(a.value != 0), err
	}
	b, err := s.number(x.args[1])
	return apply(x.op, a, b), err
}

func apply(op string, a, b number) number {
	x, y, integers := a.value, b.value, a.isInteger && b.isInteger
	i, j := int64(x), int64(y)
	switch op {
	case "&&", "||":
		return truth(y != 0)
	case "==", "!=":
		return truth(x == y == (op == "=="))
	case "<", "<=":
		return truth(x < y || x == y && op == "<=")
	case ">", ">=":
		return truth(x > y || x == y && op == ">=")
	case "+":
		return number{x + y, integers}
	case "-":
		return number{x - y, integers}
	case "*":
		return number{x * y, integers}
	case "%":
		return number{math.Mod(x, y), integers}
	case "/":
		if integers {
			return number{math.Trunc(x / y), true}
		}
		return number{value: x / y}
	case "&":
		i &= j
	case "|":
		i |= j
	case "^":
		i ^= j
	case "<<":
		i <<= j & 63
	case ">>":
		i >>= j & 63
	}
	return number{float64(i), true}
}
