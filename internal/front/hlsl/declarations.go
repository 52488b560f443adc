package hlsl

import (
	"slices"
	"strconv"
	"strings"
)

// globals is glslang's name for the cbuffer of the variables that are in no other.
const globals = "$Global"

func (s *Source) findDeclarations() {
	ts := s.tokens
	var blocks []string // the name before each brace that is open
	statement, constant := 0, false
	for i := range ts {
		switch text := ts[i].text; text {
		case "{":
			blocks = append(blocks, s.blockName(statement, i))
			statement, constant = i+1, false
		case "}":
			blocks = blocks[:max(len(blocks)-1, 0)]
			fallthrough
		case ";":
			statement, constant = i+1, false
		case "const":
			constant = true
		case "register":
			s.declareRegister(i)
		case "packoffset", "offset":
			if len(blocks) > 0 && ts.is(i-1, ": ::") && ts.is(i+1, "(") {
				s.placed[blocks[len(blocks)-1]] = true
			}
		case "binding":
			if ts.is(i-1, "::") || len(blocks) == 0 && ts.is(statement, "layout") {
				for at := statement; !ts.is(at, "; { "); at++ {
					s.bound[ts[at].text] = true
				}
			}
		case "ByteAddressBuffer", "RWByteAddressBuffer":
			s.declare(s.byteBuffers, i)
		case "(":
			s.declareFunction(statement, i)
		default:
			class := typeNamed(text)
			isExempt := class != otherType && s.isExempt(text)
			if isExempt {
				s.declare(s.exempt, i)
			}
			switch {
			case class == integerType && isExempt:
			case (class == integerType || s.typedefs[text]) && ts.is(statement, "typedef"):
				s.declare(s.typedefs, i)
			case class == integerType || s.typedefs[text]:
				s.declare(s.integers, i)
			case class == floatType && constant:
				s.declare(s.floats, i)
			case class == matrixType && constant:
				s.declare(s.matrices, i)
			}
		}
	}
}

func (s *Source) blockName(statement, brace int) string {
	for i := statement; i < brace; i++ {
		if s.tokens.is(i, "cbuffer tbuffer struct") {
			return s.tokens.text(i + 1)
		}
	}
	return ""
}

// declare adds the names that follow the type at i, or the template that it is an argument of.
func (s *Source) declare(names map[string]bool, i int) {
	ts := s.tokens
	if ts.is(i-1, "<") || ts.is(i+1, "<") {
		i = ts.until(i, "> ;")
	}
	for ts.isName(i+1) && ts.is(i+2, "= , ; [ : )") {
		names[ts[i+1].text] = true
		if i = ts.until(i+1, ", ;"); !ts.is(i, ",") {
			break
		}
	}
}

// declareFunction notes the function whose parameters open at i, if they are that.
func (s *Source) declareFunction(statement, i int) {
	ts := s.tokens
	if !ts.isName(i-1) || !ts.isName(i-2) && !ts.is(i-2, ">") || ts.is(i-2, "return else do case") || !ts.is(ts.skip(i), "{ :") {
		return
	}
	name := ts[i-1].text
	if ts.is(ts.skip(i), ":") && !ts.is(ts.skip(i)+2, "{") { // a call before the colon of a ?:
		return
	}
	s.functions[name] = true
	if slices.ContainsFunc(ts[statement:i], func(t token) bool { return strings.EqualFold(t.text, "numthreads") }) {
		s.entries = append(s.entries, name)
	}
}

// declareRegister reads NAME[...] : register([PROFILE,] t0 [, space1]), whose keyword is at i.
func (s *Source) declareRegister(i int) {
	ts := s.tokens
	name := ts.placeBefore(i - 1)
	for ts.is(name-1, ":") && ts.placeBefore(name-1) < name-1 { // that was a semantic
		name = ts.placeBefore(name - 1)
	}
	if !ts.is(i-1, ":") || !ts.is(i+1, "(") || !ts.isName(name) {
		return
	}
	r := Register{Name: ts[name].text}
	for _, t := range ts[i+1 : ts.skip(i+1)] {
		class := strings.TrimRight(t.text, "0123456789")
		n, _ := strconv.ParseUint(t.text[len(class):], 10, 32)
		switch class = strings.ToLower(class); class {
		case "b", "t", "s", "u":
			r.Class, r.Number = class[0], uint32(n)
		case "space":
			r.Space = uint32(n)
		case "c":
			s.placed[globals] = true
		}
	}
	if r.Class != 0 {
		s.registers = append(s.registers, r)
	}
}
