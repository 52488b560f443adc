package data

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// namesFields reports whether DATA is NAME=DATA,... A file's name may hold an
// equals sign too, and wins if there is such a file.
func namesFields(text string) bool {
	name, _, assigns := strings.Cut(text, "=")
	if !assigns || !isFieldPath(strings.TrimSpace(name)) {
		return false
	}
	head, _ := splitOptions(text)
	_, err := os.Stat(head)
	return err != nil
}

// AddPush takes the DATA of one --push. Fields by name add up, and other data replaces what came before.
func (r *Request) AddPush(text string) error {
	if namesFields(r.Push) && namesFields(text) {
		text = r.Push + "," + text
	}
	r.Push = text
	return nil
}

func isFieldPath(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.[]$", c)
	})
}

// assignment gives data to the part of a block whose scalars start at first.
type assignment struct {
	typ   *lockstep.Type
	first int
	text  string
	value *Value
}

func (a assignment) end() int { return a.first + a.value.form.tree().Scalars }

// findPart follows a path such as .light.position.x or .weights[2]. The name of
// a struct's only field may be left out.
func findPart(t *lockstep.Type, path string) (part *lockstep.Type, first int, ok bool) {
	for path != "" {
		index, rest, ok := step(t, path)
		switch {
		case !ok && len(t.Fields) != 1:
			return nil, 0, false
		case !ok:
			rest = path
		default:
			first += firstScalar(t, index)
		}
		t, _ = partOf(t, 0, index)
		path = rest
	}
	return t, first, true
}

// splitFields cuts the list at each NAME= that names a part of t. What lies between, be it
// values or options, is the DATA of the name before.
func (b *binder) splitFields(t *lockstep.Type) (all []assignment, err error) {
	for item := range strings.SplitSeq(b.spec.fields, ",") {
		name, text, assigns := strings.Cut(strings.TrimSpace(item), "=")
		name = strings.TrimSpace(name)
		path := name
		if !strings.HasPrefix(name, "[") {
			path = "." + name
		}
		part, first, found := findPart(t, path)
		switch {
		case assigns && found:
			all = append(all, assignment{typ: part, first: first, text: strings.TrimSpace(text), value: &Value{Name: b.value.Name + path}})
		case all == nil && isDataFile(b.spec.fields):
			return nil, b.errorf("there is no file %.200q, and no field %.40q", b.spec.fields, name)
		case all == nil || assigns && !slices.Contains(fieldOptions, name):
			return nil, b.errNoField(t, name)
		default:
			all[len(all)-1].text += "," + item
		}
	}
	return all, nil
}

// fieldOptions are those that the DATA of a field may have.
var fieldOptions = []string{"min", "max", "array", "decimal", "thousands", "skip", "empty", "format"}

func (b *binder) errNoField(t *lockstep.Type, name string) *diag.Error {
	err := b.errorf("it has no field %.40q", name)
	for len(t.Fields) == 1 && len(t.Fields[0].Type.Fields) > 0 {
		t = t.Fields[0].Type
	}
	if len(t.Fields) == 0 || t.IsWrapper() {
		return err.WithHelp("it is %s, so give its values alone", unwrapped(t))
	}
	return err.WithHelp("its fields are %s", quoteSome(fieldKeys(t)))
}

// bindFields makes a value of each named part, and copies them into the block.
// The rest is seeded under --auto, and in an expectation is not compared.
func (b *binder) bindFields(t *lockstep.Type) error {
	all, err := b.splitFields(t)
	if err != nil {
		return err
	}
	array, _ := t.RuntimeArray()
	length, hasLength := autoLength, array == nil
	if b.actual != nil {
		length = b.actual.length()
	}
	for _, a := range all {
		if err := b.bindPart(a); err != nil {
			return err
		}
		if inner, _ := a.typ.RuntimeArray(); inner != nil {
			length, hasLength = a.value.length(), true
		}
	}
	slices.SortStableFunc(all, func(a, b assignment) int { return cmp.Compare(a.first, b.first) })
	f := newBlock(t, length)
	if err := b.allocate(f, f.typ.Size); err != nil {
		return err
	}
	var gaps [][2]int
	next := 0
	for _, a := range all {
		if a.first < next {
			return b.errorf("%s is given twice", b.value.path(a.first))
		}
		gaps, next = append(gaps, [2]int{next, a.first}), a.end()
	}
	if err := b.fillGaps(append(gaps, [2]int{next, f.typ.Scalars}), hasLength); err != nil {
		return err
	}
	for _, a := range all {
		f.setPart(b.value.Bytes, a)
		b.set.allocated -= len(a.value.Bytes)
	}
	return nil
}

// setPart copies the scalars of an assignment into the block.
func (b *block) setPart(bytes []byte, a assignment) {
	count := a.end() - a.first
	if dense := a.value.form.dense(); dense != nil && count > 0 {
		_, offset := b.locate(a.first)
		copy(bytes[offset:], a.value.Bytes[:count*dense.Size])
		return
	}
	for i := range count {
		b.set(bytes, a.first+i, a.value.at(i))
	}
}

func (b *binder) bindPart(a assignment) error {
	sp, err := parseSpec(a.text)
	switch {
	case err != nil:
		return errIn(a.value.Name, err)
	case sp.alias != "" || sp.fields != "":
		return usagef("%s: a field takes values, a generator or a file, not %.40q", a.value.Name, a.text)
	}
	r := *b.value.resource
	r.Name, r.Aliases, r.Type = a.value.Name[strings.LastIndexByte(a.value.Name, '.')+1:], nil, a.typ
	a.value.resource, a.value.index, a.value.from, a.value.offset = &r, b.value.index, b.value, a.first
	return (&binder{set: b.set, value: a.value, spec: sp, actual: b.actual}).make()
}

// fillGaps deals with the runs of scalars that no name covers. Device addresses
// are bound by their own paths, or stay null.
func (b *binder) fillGaps(gaps [][2]int, hasLength bool) error {
	v := b.value
	if b.actual != nil {
		v.unnamed = gaps
		return nil
	} else if b.set.auto {
		v.seeded = gaps
		return (&binder{set: b.set, value: v, spec: &spec{generator: "random"}}).generate(v.form.tree().Scalars)
	}
	for _, gap := range gaps {
		for i := gap[0]; i < gap[1]; i++ {
			if v.form.typeOf(i).Kind == lockstep.KindAddress {
				continue
			}
			err := b.errorf("no value is given for %s", v.path(i))
			if !hasLength && i >= v.resource.Type.Scalars {
				return err.WithHelp("give its array data such as zeros:%d, or add --auto", autoLength)
			}
			return err.WithHelp("name every field, or add --auto to seed the rest")
		}
	}
	return nil
}

// length returns that of a block's runtime array.
func (v *Value) length() int {
	t := v.resource.Type
	if array, _ := t.RuntimeArray(); array != nil && array.Elem.Scalars > 0 {
		return (v.form.tree().Scalars - t.Scalars) / array.Elem.Scalars
	}
	return 0
}
