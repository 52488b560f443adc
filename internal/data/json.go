package data

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
)

// document is one pass over a JSON file, led by the type that it fills. Objects
// go by name. Arrays of numbers may be nested as the type is, or flat, or of any
// regular shape. The first error ends the tokens, and so the pass.
type document struct {
	jsonScanner
	// put, in the second pass, takes the text of scalar i.
	put  func(i int, text string, line int) error
	path []pathStep // to the value that is being read
	keys map[*lockstep.Type]*structKeys
}

// pathStep is a field of a struct, or an element of an array if in is nil.
type pathStep struct {
	in    *lockstep.Type
	index int
}

type structKeys struct {
	names  []string
	fields map[string]int
	first  []int  // scalar of each field
	given  []bool // in the object that is open; no struct holds itself
}

func (b *binder) readJSON(t *lockstep.Type) (*series, error) {
	d := b.openJSON()
	s := new(series)
	if t != nil {
		s.count = d.value(t, 0)
	} else if s.count = d.nested(nil, 0, 0).count; !d.regular {
		d.fail(b.errorf("an image takes nested arrays of equal lengths"))
	}
	if d.kind != endOfText {
		d.fail(b.errorAt(d.line, "there is more after the JSON value"))
	}
	if d.err != nil {
		return nil, d.err
	}
	if d.regular && len(d.shape) > 1 {
		s.shape = d.shape
	}
	second := b.openJSON()
	if d.hasObjects {
		s.scatter = func(put func(int, string, int) error) error {
			second.put = put
			second.value(t, 0)
			return second.err
		}
	}
	line := 0
	s.line = func() int { return line }
	s.item = func(_ int, t *lockstep.Type) (scalar, error) {
		for ; !second.isLeaf(); second.next() {
			if second.kind == endOfText {
				return scalar{}, cmp.Or(second.err, errChanged)
			}
		}
		text := second.token
		line = second.line
		second.next()
		return parseScalar(t, text)
	}
	return s, nil
}

func (b *binder) openJSON() *document {
	d := &document{jsonScanner: jsonScanner{window: b.openText(), regular: true}, keys: map[*lockstep.Type]*structKeys{}}
	d.next()
	return d
}

func (d *document) failIn(line int, format string, args ...any) {
	if d.err != nil {
		return
	}
	path := d.binder.value.Name
	for _, step := range d.path {
		if step.in != nil {
			path += selector(step.in, step.index)
		} else {
			path += fmt.Sprintf("[%d]", step.index)
		}
	}
	err := usagef("%s: %s", path, fmt.Sprintf(format, args...))
	err.Diagnostics[0].File, err.Diagnostics[0].Line = d.binder.spec.file, line
	d.fail(err)
}

// value reads a value of type t, whose scalars are numbered from first, and returns their count.
func (d *document) value(t *lockstep.Type, first int) int {
	line := d.line
	switch {
	case d.kind == '{':
		d.open()
		return d.object(t, first, line)
	case len(t.Fields) == 1:
		return d.part(pathStep{t, 0}, t.Fields[0].Type, first)
	}
	r := d.nested(t, first, 0)
	d.check(t, r, line)
	return r.count
}

func (d *document) part(step pathStep, t *lockstep.Type, first int) int {
	d.path = append(d.path, step)
	count := d.value(t, first)
	d.path = d.path[:len(d.path)-1]
	return count
}

// run describes nested arrays that were read as a run of scalars.
type run struct {
	count   int
	row     int  // the length of the innermost arrays, if there are several
	ragged  bool // arrays that lie side by side differ in their counts
	checked bool // element by element
}

func (d *document) check(t *lockstep.Type, r run, line int) {
	array, _ := t.RuntimeArray()
	switch {
	case array == nil && r.count != t.Scalars:
		d.failIn(line, "it takes %s, not %d", plural(t.Scalars, "value"), r.count)
	case r.checked:
	case r.ragged && structIn(t) == nil:
		d.failIn(line, "its rows differ in length")
	case r.row > 0:
		if err := rowsFit([]int{r.count / r.row, r.row}, t); err != nil {
			d.failIn(line, "%v", err)
		}
	}
}

// structIn returns the struct that t is, or is an array of; else nil.
func structIn(t *lockstep.Type) *lockstep.Type {
	for t != nil && t.Kind == lockstep.KindArray {
		t = t.Elem
	}
	if t == nil || t.Kind != lockstep.KindStruct {
		return nil
	}
	return t
}

// nested reads a leaf, or arrays to any depth, as scalars of t from first on. If
// the first item is exactly an element of t, so must the others be. An image has no type.
func (d *document) nested(t *lockstep.Type, first, depth int) (r run) {
	switch line := d.line; {
	case d.isLeaf():
		d.leaf(first)
		return run{count: 1}
	case d.kind == '{' && (structIn(t) == nil || t.Kind == lockstep.KindStruct):
		d.failIn(line, "it is %s, which an object cannot fill", describe(t))
	case d.kind == '{':
		return run{count: d.value(structIn(t), first), checked: true}
	case d.kind != '[':
		d.failSyntax()
	}
	d.open()
	hasElements := depth == 0 && t != nil && t.Kind != lockstep.KindStruct && !t.IsScalar() && !t.Elem.IsScalar()
	items, each := 0, 0
	for ; d.more(']', items); items++ {
		if r.checked || hasElements && items == 0 && d.kind == '{' {
			r.count, r.checked = r.count+d.part(pathStep{nil, items}, t.Elem, first+r.count), true
			continue
		}
		line, isArray := d.line, d.kind == '['
		if d.kind == '{' && structIn(t) != nil && r.count%max(structIn(t).Scalars, 1) != 0 {
			d.failIn(line, "an object begins in the middle of an element")
		}
		item := d.nested(t, first+r.count, depth+1)
		if items == 0 {
			if each, r.row = item.count, item.row; isArray && r.row == 0 {
				r.row = item.count
			}
			if r.checked = hasElements && isArray && each == t.Elem.Scalars; r.checked {
				d.path = append(d.path, pathStep{nil, 0})
				d.check(unwrapped(t.Elem), item, line)
				d.path = d.path[:len(d.path)-1]
			}
		}
		r.count, r.ragged = r.count+item.count, r.ragged || item.ragged || item.count != each
	}
	if r.ragged {
		if r.row = 0; hasElements && !r.checked {
			d.failIn(d.line, "its rows differ in length")
		}
	}
	return r
}

func describe(t *lockstep.Type) string {
	if t == nil {
		return "an image"
	}
	return t.String()
}

func (d *document) leaf(i int) {
	if d.put != nil {
		if err := d.put(i, d.token, d.line); err != nil {
			d.fail(err)
		}
	}
	d.passLeaf()
}

// object reads what follows an opening brace. The name of a struct's only field
// may be left out if that is a struct too.
func (d *document) object(t *lockstep.Type, first, line int) (count int) {
	switch {
	case t.IsWrapper() || len(t.Fields) == 1 && len(t.Fields[0].Type.Fields) > 0 && d.token != d.keysOf(t).names[0]:
		d.path = append(d.path, pathStep{t, 0})
		count = d.object(t.Fields[0].Type, first, line)
		d.path = d.path[:len(d.path)-1]
		return count
	case t.Kind != lockstep.KindStruct:
		d.failIn(line, "it is %s, which an object cannot fill", t)
		return 0
	}
	keys := d.keysOf(t)
	clear(keys.given)
	for n := 0; d.more('}', n); n++ {
		line, key := d.line, d.key()
		i, known := n, n < len(keys.names) && keys.names[n] == key
		if !known {
			i, known = keys.fields[key]
		}
		switch {
		case !known:
			d.failIn(line, "it has no field %.40q; its fields are %s", key, quoteSome(keys.names))
		case keys.given[i]:
			d.failIn(line, "the field %q is given twice", key)
		default:
			keys.given[i] = true
			count += d.part(pathStep{t, i}, t.Fields[i].Type, first+keys.first[i])
		}
	}
	if i := slices.Index(keys.given, false); i >= 0 {
		d.failIn(line, "the field %q is missing", keys.names[i])
	}
	return count
}

func (d *document) keysOf(t *lockstep.Type) *structKeys {
	keys := d.keys[t]
	if keys == nil {
		keys = &structKeys{names: fieldKeys(t), fields: map[string]int{}, given: make([]bool, len(t.Fields))}
		first := 0
		for i, f := range t.Fields {
			keys.fields[keys.names[i]], keys.first = i, append(keys.first, first)
			first += f.Type.Scalars
		}
		d.keys[t] = keys
	}
	return keys
}

// fieldKeys returns the names of a struct's fields, made distinct: SPIR-V lets them repeat.
func fieldKeys(t *lockstep.Type) []string {
	keys, seen := make([]string, len(t.Fields)), make(map[string]bool, len(t.Fields))
	for i, f := range t.Fields {
		for keys[i] = strings.ToValidUTF8(f.Name, "\ufffd"); seen[keys[i]]; {
			keys[i] += "#" + strconv.Itoa(i)
		}
		seen[keys[i]] = true
	}
	return keys
}
