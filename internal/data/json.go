package data

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// node is a JSON value. Its leaves are a run of those of the file.
type node struct {
	open       json.Delim // '[' or '{'; zero for a leaf
	first, end int32
	offset     int32
	key        string
	// children is nil for an array of leaves, which is most of a large file.
	children []node
}

// document turns a JSON file into texts in declaration order.
type document struct {
	*binder
	source  string
	decoder *json.Decoder
	leaves  []string
	offsets []int32 // of each leaf's end
	order   []int32 // of the leaves, as the type takes them
}

func (b *binder) readJSON(t *lockstep.Type) (*series, error) {
	text, err := b.text()
	if err != nil {
		return nil, err
	}
	d := &document{binder: b, source: text, decoder: json.NewDecoder(strings.NewReader(text))}
	d.decoder.UseNumber()
	root, err := d.parse(0)
	if err != nil {
		return nil, err
	}
	if _, err := d.decoder.Token(); err != io.EOF {
		return nil, d.errorAt(d.line(int(d.decoder.InputOffset())), "there is more after the JSON value")
	}
	shape, regular := root.shape()
	switch {
	case t != nil:
		err = d.match(&root, t, b.value.Name)
	case regular:
		d.take(&root)
	default:
		err = d.errorf("an image takes nested arrays of equal lengths")
	}
	if len(shape) < 2 {
		shape = nil
	}
	return &series{
		count: len(d.order), shape: shape,
		item: func(i int, t *lockstep.Type) (scalar, error) { return parseScalar(t, d.leaves[d.order[i]]) },
		line: func(i int) int { return d.line(int(d.offsets[d.order[i]])) },
	}, err
}

func (d *document) line(offset int) int {
	return 1 + strings.Count(d.source[:min(offset, len(d.source))], "\n")
}

func (d *document) token() (json.Token, error) {
	token, err := d.decoder.Token()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, d.errorAt(d.line(len(d.source)), "the JSON ends too soon")
	} else if err != nil {
		return nil, d.errorAt(d.line(int(d.decoder.InputOffset())), "%v", err).
			WithHelp(`JSON has no comments or trailing commas, and needs "NaN" and "Infinity" in quotes`)
	}
	return token, nil
}

func (d *document) parse(depth int) (node, error) {
	token, err := d.token()
	n := node{first: int32(len(d.leaves)), offset: int32(d.decoder.InputOffset())}
	if err != nil {
		return n, err
	}
	leaf := "null"
	switch token := token.(type) {
	case json.Delim:
		if n.open = token; depth >= limits.DataNesting {
			return n, d.limitf("the JSON is nested deeper than the limit of %d", limits.DataNesting)
		}
		err = d.parseChildren(&n, depth)
		n.end = int32(len(d.leaves))
		return n, err
	case json.Number:
		leaf = string(token)
	case string:
		leaf = token
	case bool:
		leaf = strconv.FormatBool(token)
	}
	d.leaves, d.offsets, n.end = append(d.leaves, leaf), append(d.offsets, n.offset), n.first+1
	return n, nil
}

func (d *document) parseChildren(n *node, depth int) error {
	for d.decoder.More() {
		var key string
		if n.open == '{' {
			token, err := d.token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		child, err := d.parse(depth + 1)
		if err != nil {
			return err
		}
		if child.key = key; n.open == '[' && child.open == 0 && n.children == nil {
			continue
		}
		if n.children == nil {
			for i := n.first; i < child.first; i++ {
				n.children = append(n.children, node{first: i, end: i + 1, offset: d.offsets[i]})
			}
		}
		n.children = append(n.children, child)
	}
	_, err := d.token()
	return err
}

func (n *node) count() int { return int(n.end - n.first) }

// shape returns the lengths of nested arrays, if those at each depth are equal.
func (n *node) shape() (shape []int, regular bool) {
	switch {
	case n.open != '[':
		return nil, n.open == 0
	case n.children == nil:
		return []int{n.count()}, true
	}
	for i := range n.children {
		inner, regular := n.children[i].shape()
		if !regular || i > 0 && !slices.Equal(inner, shape) {
			return nil, false
		}
		shape = inner
	}
	return append([]int{len(n.children)}, shape...), true
}

func (n *node) hasObject() bool {
	return n.open == '{' || slices.ContainsFunc(n.children, func(child node) bool { return child.hasObject() })
}

func (d *document) take(n *node) {
	for i := n.first; i < n.end; i++ {
		d.order = append(d.order, i)
	}
}

// match takes a node's leaves as those of t. Objects go by name. Arrays of
// numbers may be nested as the type is, or flat, or of any regular shape.
func (d *document) match(n *node, t *lockstep.Type, path string) error {
	named := func(child node) bool { return child.key == t.Fields[0].Name }
	switch {
	case t.IsWrapper() || len(t.Fields) == 1 && (n.open != '{' || len(unwrapped(t).Fields) > 0 && !slices.ContainsFunc(n.children, named)):
		return d.match(n, t.Fields[0].Type, path+selector(t, 0))
	case n.open == '{' && t.Kind == lockstep.KindStruct:
		return d.matchFields(n, t, path)
	case n.open == '[' && (t.Kind == lockstep.KindArray || t.Kind == lockstep.KindMatrix) && len(n.children) > 0 &&
		(n.children[0].hasObject() || n.children[0].count() == t.Elem.Scalars && !t.Elem.IsScalar()):
		return d.matchElements(n, t, path)
	}
	array, _ := t.RuntimeArray()
	shape, regular := n.shape()
	var err error
	switch {
	case n.hasObject():
		err = fmt.Errorf("it is %s, which an object cannot fill", t)
	case array == nil && n.count() != t.Scalars:
		err = fmt.Errorf("it takes %s, not %d", plural(t.Scalars, "value"), n.count())
	case !regular && t.Kind != lockstep.KindStruct:
		err = errors.New("its rows differ in length")
	default:
		err = rowsFit(shape, t)
	}
	if err != nil {
		return d.errorIn(n, path, "%v", err)
	}
	d.take(n)
	return nil
}

func (d *document) errorIn(n *node, path, format string, args ...any) error {
	err := usagef("%s: %s", path, fmt.Sprintf(format, args...))
	err.Diagnostics[0].File, err.Diagnostics[0].Line = d.spec.file, d.line(int(n.offset))
	return err
}

func (d *document) matchElements(n *node, t *lockstep.Type, path string) error {
	if t.Len != 0 && len(n.children) != t.Len {
		return d.errorIn(n, path, "it has %s, not %d", plural(t.Len, "element"), len(n.children))
	}
	for i := range n.children {
		if err := d.match(&n.children[i], t.Elem, path+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) matchFields(n *node, t *lockstep.Type, path string) error {
	keys, given := fieldKeys(t), make(map[string]*node, len(t.Fields))
	for _, key := range keys {
		given[key] = nil
	}
	for i := range n.children {
		child := &n.children[i]
		if earlier, known := given[child.key]; !known {
			return d.errorIn(child, path, "it has no field %.40q; its fields are %.200s", child.key, strings.Join(keys, ", "))
		} else if earlier != nil {
			return d.errorIn(child, path, "the field %q is given twice", child.key)
		}
		given[child.key] = child
	}
	for i, key := range keys {
		if given[key] == nil {
			return d.errorIn(n, path, "the field %q is missing", key)
		}
		if err := d.match(given[key], t.Fields[i].Type, path+selector(t, i)); err != nil {
			return err
		}
	}
	return nil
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

// MarshalJSON nests the value as its type is.
func (v *Value) MarshalJSON() ([]byte, error) {
	var text strings.Builder
	err := v.writeJSON(&text)
	return []byte(text.String()), err
}

func (v *Value) writeJSON(w io.Writer) error {
	out := &jsonWriter{Writer: bufio.NewWriter(w), value: v, root: v.form.tree(), keys: map[*lockstep.Type][][]byte{}}
	out.write(out.root)
	out.WriteByte('\n')
	return out.Flush()
}

type jsonWriter struct {
	*bufio.Writer
	value *Value
	root  *lockstep.Type
	next  int
	keys  map[*lockstep.Type][][]byte // quoted
}

func (w *jsonWriter) write(t *lockstep.Type) {
	switch {
	case t.IsScalar():
		s := w.value.at(w.next)
		w.next++
		if x := s.float(); t.Kind == lockstep.KindAddress || math.IsNaN(x) || math.IsInf(x, 0) {
			w.WriteString(`"` + s.String() + `"`)
		} else {
			w.WriteString(s.String())
		}
	case t.IsWrapper():
		w.write(t.Fields[0].Type)
	case t.Scalars == 0 && t != w.root:
		w.WriteString("[]")
	case t.Kind == lockstep.KindStruct:
		w.list("{}", len(t.Fields), func(i int) {
			w.Write(w.quotedKeys(t)[i])
			w.WriteString(": ")
			w.write(t.Fields[i].Type)
		})
	default:
		w.list("[]", t.Len, func(int) { w.write(t.Elem) })
	}
}

func (w *jsonWriter) list(brackets string, n int, item func(int)) {
	w.WriteByte(brackets[0])
	for i := range n {
		if i > 0 {
			w.WriteString(", ")
		}
		item(i)
	}
	w.WriteByte(brackets[1])
}

func (w *jsonWriter) quotedKeys(t *lockstep.Type) [][]byte {
	if w.keys[t] == nil {
		for _, key := range fieldKeys(t) {
			quoted, _ := json.Marshal(key) // a string always can be
			w.keys[t] = append(w.keys[t], quoted)
		}
	}
	return w.keys[t]
}
