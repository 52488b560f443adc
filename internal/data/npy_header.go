package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/scanner"

	"golang.org/x/text/encoding/charmap"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// The header of a NumPy file is a Python dictionary, written as any literal may
// be. The format is defined in the documentation of numpy.lib.format.

const npyMagic = "\x93NUMPY"

var errNotNPY = errors.New("not a NumPy file, or its header is damaged")

type npyHeader struct {
	size    int // in bytes, from the start of the file
	shape   []int
	fortran bool

	// An item of the array is a number, a complex one or a structure.
	itemSize   int
	columns    []npyColumn
	structured bool
	visits     int // to parts of the dtype, which a subarray multiplies
}

// npyColumn is one number in each item.
type npyColumn struct {
	name, descr string
	typ         *lockstep.Type // nil for text, dates and the like
	offset      int
	bigEndian   bool
}

// readNPYHeader leaves r at the first item.
func readNPYHeader(r io.Reader) (*npyHeader, error) {
	var start [12]byte // the magic, the version and the length
	prefix := len(start)
	if _, err := io.ReadFull(r, start[:8]); err != nil || string(start[:6]) != npyMagic {
		return nil, errNotNPY
	}
	version := start[6]
	if version < 1 || version > 3 {
		return nil, fmt.Errorf("the file is of NumPy's format %d.%d, and only 1 to 3 are known", version, start[7])
	} else if version == 1 {
		prefix = 10
	}
	_, err := io.ReadFull(r, start[8:prefix])
	length := int(binary.LittleEndian.Uint32(start[8:]))
	if err != nil || length > limits.NumPyHeaderBytes {
		return nil, fmt.Errorf("%w or longer than the limit of %d MiB", errNotNPY, limits.NumPyHeaderBytes>>20)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, errNotNPY
	}
	if version < 3 {
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // every byte is a character
	}
	fields, _ := parseLiteral(string(text)).(map[string]any)
	fortran, hasOrder := fields["fortran_order"].(bool)
	shape, hasShape := sizesOf(fields["shape"])
	if !hasOrder || !hasShape {
		return nil, errNotNPY
	}
	h := &npyHeader{size: prefix + length, shape: shape, fortran: fortran}
	return h, h.add("", fields["descr"])
}

func sizesOf(literal any) (sizes []int, ok bool) {
	if n, isInteger := literal.(int); isInteger {
		return []int{n}, true
	}
	items, ok := literal.(tuple)
	for _, item := range items {
		n, isInteger := item.(int)
		sizes, ok = append(sizes, n), ok && isInteger
	}
	return sizes, ok && len(sizes) <= limits.DataNesting
}

// add appends the columns of a dtype: a plain one, a list of fields, or a pair
// of a dtype and a shape.
func (h *npyHeader) add(name string, descr any) error {
	const mostVisits = 16 * limits.DataFields
	if h.visits++; h.visits > mostVisits || len(h.columns) > limits.DataFields || len(name) > limits.DataNesting {
		return diag.Errorf(diag.Limit, diag.Position{}, "a NumPy dtype has more than the limit of %d numbers, or is nested too deeply", limits.DataFields)
	}
	switch descr := descr.(type) {
	case string:
		return h.addPlain(name, descr)
	case tuple:
		if len(descr) == 1 {
			return h.add(name, descr[0])
		} else if len(descr) == 2 {
			if shape, ok := sizesOf(descr[1]); ok {
				return h.addArray(name, descr[0], shape)
			}
		}
	case list:
		h.structured = true
		for _, item := range descr {
			field, _ := item.(tuple)
			if len(field) < 2 {
				return errNotNPY
			}
			label := field[0]
			if titled, ok := label.(tuple); ok && len(titled) == 2 {
				label = titled[1]
			}
			if err := h.add(strings.TrimPrefix(fmt.Sprintf("%s.%.256v", name, label), "."), field[1:]); err != nil {
				return err
			}
		}
		return nil
	}
	return errNotNPY
}

func (h *npyHeader) addArray(name string, descr any, shape []int) error {
	if len(shape) == 0 {
		return h.add(name, descr)
	}
	for i := range shape[0] {
		before, size := len(h.columns), h.itemSize
		if err := h.addArray(fmt.Sprintf("%s[%d]", name, i), descr, shape[1:]); err != nil {
			return err
		}
		if len(h.columns) == before { // it is padding, or empty
			h.itemSize = min(size+types.Product(h.itemSize-size, shape[0]), types.Huge)
			break
		}
	}
	return nil
}

// dtypeAliases are the other spellings of the types whose size is the same everywhere.
var dtypeAliases = map[string]string{
	"?": "b1", "b": "i1", "B": "u1", "h": "i2", "H": "u2", "i": "i4", "I": "u4", "q": "i8", "Q": "u8",
	"e": "f2", "f": "f4", "d": "f8", "F": "c8", "D": "c16",
	"bool": "b1", "int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8",
	"float16": "f2", "float32": "f4", "float64": "f8", "half": "f2", "single": "f4", "double": "f8", "float": "f8",
	"complex64": "c8", "complex128": "c16",
}

func errDtype(descr string) error {
	return fmt.Errorf("the dtype %.60q is not a Boolean, integer, float or complex type of up to 64 bits", descr)
}

func (h *npyHeader) addPlain(name, descr string) error {
	code, _, _ := strings.Cut(strings.TrimLeft(descr, "<>|="), "[") // a date has its unit in brackets
	if alias, ok := dtypeAliases[code]; ok {
		code = alias
	}
	size, err := parseCount(code[min(1, len(code)):])
	if err != nil {
		return errDtype(descr)
	}
	c := npyColumn{name: name, descr: descr, offset: h.itemSize, bigEndian: descr[0] == '>'}
	columns := []npyColumn{c}
	switch code {
	case "b1":
		columns[0].typ = lockstep.ScalarType(lockstep.KindBool, size)
	case "u1", "u2", "u4", "u8":
		columns[0].typ = lockstep.ScalarType(lockstep.KindUint, size)
	case "i1", "i2", "i4", "i8":
		columns[0].typ = lockstep.ScalarType(lockstep.KindInt, size)
	case "f2", "f4", "f8":
		columns[0].typ = lockstep.ScalarType(lockstep.KindFloat, size)
	case "c8", "c16":
		c.typ = lockstep.ScalarType(lockstep.KindFloat, size/2)
		columns = []npyColumn{c, c}
		columns[0].name, columns[1].name, columns[1].offset = name+"[0]", name+"[1]", c.offset+size/2
	default:
		if code[0] == 'U' {
			size *= 4
		} else if code[0] == 'V' && h.structured && (name == "" || strings.HasSuffix(name, ".")) {
			columns = nil // padding
		}
	}
	h.columns, h.itemSize = append(h.columns, columns...), min(h.itemSize+size, types.Huge)
	return nil
}

// A Python literal is one of these, a string, a bool, an int that is not
// negative, or a map[string]any.
type (
	tuple []any
	list  []any
)

// mostLiteralDepth is far more than the nesting of any dtype.
const mostLiteralDepth = 64

type literalParser struct {
	scanner.Scanner
	token  rune
	failed bool
}

// parseLiteral returns nil for anything but one literal.
func parseLiteral(text string) any {
	var p literalParser
	p.Init(strings.NewReader(strings.TrimRight(text, "\x00")))
	p.Mode, p.Error = scanner.ScanIdents|scanner.ScanInts, func(*scanner.Scanner, string) { p.failed = true }
	p.advance()
	if value := p.value(0); !p.failed && p.token == scanner.EOF {
		return value
	}
	return nil
}

func (p *literalParser) advance() { p.token = p.Scan() }

func (p *literalParser) accept(token rune) bool {
	found := p.token == token
	if found {
		p.advance()
	}
	return found
}

func (p *literalParser) value(depth int) any {
	switch text := p.TokenText(); {
	case depth > mostLiteralDepth:
	case p.token == '\'' || p.token == '"':
		return p.quoted()
	case p.accept(scanner.Int):
		if p.TokenText() == "L" { // Python 2's long
			p.advance()
		}
		n, err := parseCount(text)
		p.failed = p.failed || err != nil
		return n
	case text == "True" || text == "False":
		p.advance()
		return text == "True"
	case text == "u" && (p.Peek() == '\'' || p.Peek() == '"'):
		p.advance()
		return p.quoted()
	case p.accept('('):
		var items tuple
		p.items(')', func() { items = append(items, p.value(depth+1)) })
		return items
	case p.accept('['):
		var items list
		p.items(']', func() { items = append(items, p.value(depth+1)) })
		return items
	case p.accept('{'):
		fields := map[string]any{}
		p.items('}', func() {
			key, isString := p.value(depth + 1).(string)
			p.failed = p.failed || !isString || !p.accept(':')
			fields[key] = p.value(depth + 1)
		})
		return fields
	}
	p.failed = true
	return nil
}

func (p *literalParser) items(closer rune, item func()) {
	for !p.failed && !p.accept(closer) {
		item()
		p.failed = p.failed || !p.accept(',') && p.token != closer
	}
}

func (p *literalParser) quoted() string {
	var raw strings.Builder
	for c := p.Next(); c != p.token && !p.failed; c = p.Next() {
		if p.failed = c == scanner.EOF; c == '\\' {
			if c = p.Next(); c != '\'' {
				raw.WriteByte('\\')
			}
		} else if c == '"' {
			raw.WriteByte('\\')
		}
		raw.WriteRune(c)
	}
	p.advance()
	text, err := strconv.Unquote(`"` + raw.String() + `"`)
	p.failed = p.failed || err != nil
	return text
}
