package data

import (
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// Set is all the values of a dispatch.
type Set struct {
	// Warnings tell what was rounded or ignored.
	Warnings []diag.Diagnostic

	resources []*lockstep.Resource
	spare     map[*lockstep.Resource]bool // those that no shader uses
	values    []*Value
	// aliases maps a value to the one whose bytes it shares.
	aliases   map[*Value]*Value
	seed      uint64
	auto      bool
	allocated int
	marked    bool // some value is unset
}

func (s *Set) isAlias(v *Value) bool { return s.aliases[v] != nil }

// Writable returns the values that the shader can change.
func (s *Set) Writable() []*Value {
	return slices.DeleteFunc(slices.Clone(s.values), func(v *Value) bool { return !v.Writable || s.isAlias(v) })
}

// Dispatch describes the values to the API.
func (s *Set) Dispatch(groups [3]uint32) *lockstep.Dispatch {
	d := &lockstep.Dispatch{Groups: groups, Marked: s.marked}
	for _, v := range s.values {
		switch r := v.resource; {
		case s.spare[v.descriptor]:
		case v.from != nil:
			d.Addresses = append(d.Addresses, lockstep.Address{Buffer: v.Bytes, Into: v.from.Bytes[v.offset:][:8]})
		case r.Kind == lockstep.PushConstants:
			d.Push = v.Bytes
		default:
			d.Bindings = append(d.Bindings, v.binding())
		}
	}
	return d
}

func (v *Value) binding() lockstep.Binding {
	r := v.resource
	b := lockstep.Binding{Set: r.Set, Binding: r.Binding, Index: uint32(v.index), Sampler: v.sampler}
	switch p, _ := v.form.(*picture); {
	case r.Kind.IsBlock():
		b.Buffer = v.Bytes
	case r.Kind.IsTexelBuffer():
		b.Buffer, b.Format = v.Bytes, lockstep.Format(p.Format)
	case r.Kind.HasImage():
		b.Image = &lockstep.Image{
			Format: lockstep.Format(p.Format), Width: int(p.Width), Height: int(p.Height), Depth: int(p.Depth),
			Layers: int(p.Layers), Levels: int(p.Levels), Samples: int(p.Samples), Data: v.Bytes,
		}
	}
	return b
}

// Clone copies the values that can be written, and shares the others.
func (s *Set) Clone() *Set {
	clone := &Set{resources: s.resources, spare: s.spare, marked: s.marked, aliases: map[*Value]*Value{}}
	twins := make(map[*Value]*Value, len(s.values))
	for _, v := range s.values {
		twin := *v
		if twin.from = twins[v.from]; v.Writable && !s.isAlias(v) {
			twin.Bytes = alloc.Bytes(len(v.Bytes))
			copy(twin.Bytes, v.Bytes)
		}
		twins[v], clone.values = &twin, append(clone.values, &twin)
	}
	for alias, original := range s.aliases {
		twins[alias].Bytes, clone.aliases[twins[alias]] = twins[original].Bytes, twins[original]
	}
	return clone
}

// Restore sets what can be written to what it is in a clone.
func (s *Set) Restore(clone *Set) {
	for i, v := range s.values {
		if v.Writable && !s.isAlias(v) {
			copy(v.Bytes, clone.values[i].Bytes)
		}
	}
}
