package data

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep"
)

// A list or a tree has no end, so --auto leaves addresses null past this depth
// and this many.
const (
	autoPointerDepth = 2
	autoPointers     = 64
)

// slot is eight bytes of a value that hold a device address.
type slot struct {
	value  *Value
	offset int
}

// bindPointers makes the buffers that IDs such as push.input ask for, shortest
// first so that one may be reached through another, and then those of --auto.
func (p *plan) bindPointers() error {
	pointees := map[slot]*Value{}
	slices.SortStableFunc(p.pointers, func(a, b target) int { return cmp.Compare(len(a.path), len(b.path)) })
	for _, t := range p.pointers {
		i := slices.IndexFunc(p.values, func(v *Value) bool { return v.descriptor == t.resource && v.index == max(t.index, 0) })
		if i < 0 || !t.resource.Kind.IsBlock() {
			return errNoAddress(t.resource.Label() + t.path)
		}
		name := p.values[i].Name + t.path
		at, pointee := follow(p.values[i], t.path, pointees)
		if pointee == nil || pointees[at] != nil {
			return errNoAddress(name)
		}
		pointees[at] = newPointee(name, at, pointee)
		if err := cmp.Or(p.bindValue(pointees[at], p.specs[t]), p.bindAliases()); err != nil {
			return err
		}
	}
	// The loop also meets the values that it adds.
	for i := 0; p.auto && i < len(p.values); i++ {
		if err := p.autoPointers(p.values[i], pointees); err != nil {
			return err
		}
	}
	return nil
}

func errNoAddress(name string) error {
	return usagef("%s is not a device address in a bound buffer", name).WithHelp("only addresses are bound by their paths; fields are given together, as ID=NAME=DATA,NAME=DATA")
}

func newPointee(name string, at slot, t *lockstep.Type) *Value {
	r := &lockstep.Resource{Name: name, Kind: lockstep.StorageBuffer, Count: 1, Writable: true, Type: t}
	return &Value{Name: name, Writable: true, resource: r, from: at.value, offset: at.offset}
}

// follow finds the address at the end of a path, and the type that it points
// to. An address that the shader keeps as integers points to plain words.
func follow(v *Value, path string, pointees map[slot]*Value) (slot, *lockstep.Type) {
	at, t := slot{v, 0}, v.form.tree()
	for path != "" || t.Kind == lockstep.KindStruct {
		if next := pointees[at]; next != nil && t.Kind == lockstep.KindAddress {
			at, t = slot{next, 0}, next.form.tree()
		}
		part, rest, ok := step(t, path)
		if !ok {
			return at, nil
		}
		t, at.offset = partOf(t, at.offset, part)
		path = rest
	}
	switch dense := denseScalar(t); {
	case t.Kind == lockstep.KindAddress:
		return at, t.Elem
	case t.Size == 8 && dense != nil && dense.Kind == lockstep.KindUint:
		return at, lockstep.RepeatedType(lockstep.KindArray, lockstep.ScalarType(lockstep.KindUint, 4), 0, 4)
	}
	return at, nil
}

func (p *plan) autoPointers(v *Value, pointees map[slot]*Value) error {
	depth := 0
	for from := v.from; from != nil; from = from.from {
		depth++
	}
	f, ok := v.form.(*block)
	if !ok || !p.usesAddresses || depth >= autoPointerDepth || p.isAlias(v) {
		return nil
	}
	for i := 0; i < f.typ.Scalars && len(pointees) < autoPointers; i++ {
		t, offset := f.locate(i)
		if at := (slot{v, offset}); t.Kind == lockstep.KindAddress && pointees[at] == nil {
			pointees[at] = newPointee(v.path(i), at, t.Elem)
			if err := p.bindValue(pointees[at], nil); err != nil {
				return err
			}
		}
	}
	return nil
}
