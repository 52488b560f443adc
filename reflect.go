package lockstep

import (
	"strconv"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// describer puts what reflection found into the public types.
type describer struct {
	table     *types.Table
	layouts   types.Layouts
	described map[*types.Layout]*Type
	addresses []*types.Layout // whose Elem is still to be found
}

func describeInterface(found *reflect.Interface, table *types.Table) *Interface {
	d := describer{table: table, layouts: found.Layouts, described: map[*types.Layout]*Type{}}
	n := &Interface{WorkgroupMemory: found.WorkgroupMemory, UsesAddresses: found.UsesAddresses}
	for _, r := range found.Resources {
		n.Resources = append(n.Resources, d.resource(r))
	}
	for _, r := range found.Unused {
		n.Unused = append(n.Unused, d.resource(r))
	}
	if found.Push != nil {
		n.Push = new(d.resource(*found.Push))
	}
	d.followAddresses()
	return n
}

func describeConstants(x *spirv.Index) (constants []Constant) {
	for _, c := range reflect.Constants(x) {
		constants = append(constants, Constant{c.ID, c.Name, describeScalar(c.Type), c.Default})
	}
	return constants
}

func (d *describer) resource(r reflect.Resource) Resource {
	described := Resource{
		Name: r.Name, Aliases: r.Aliases, Set: r.Set, Binding: r.Binding, Kind: ResourceKind(r.Kind), IsArray: r.IsArray,
		Count: r.Count, Writable: r.Writable, Compared: r.Compared, Atomic: r.Atomic, SampledWith: r.SampledWith, Variables: r.Variables,
	}
	for _, each := range r.Shared {
		described.Shared = append(described.Shared, d.resource(each))
	}
	if m := r.Image; m.Component != nil {
		described.Image = ImageType{Dim(m.Dim), m.Arrayed, m.Multisampled, m.Depth, describeScalar(m.Component), Format(texel.FromSPIRV(uint32(m.Format)))}
	}
	if r.Block != nil {
		described.Type = d.layout(r.Block)
		if t := *described.Type; len(t.Fields) == 1 && t.Fields[0].Name == r.Name {
			t.Fields = []Field{{Offset: t.Fields[0].Offset, Type: t.Fields[0].Type}}
			described.Type = &t
		}
	}
	return described
}

// describeScalar gives a Boolean the four bytes of a VkBool32.
func describeScalar(t *types.Type) *Type {
	s := ScalarType(KindUint, int(t.Width/8))
	switch {
	case t.Kind == types.Float:
		s.Kind, s.Encoding = KindFloat, FloatEncoding(t.Encoding)
	case t.Kind == types.Pointer:
		s.Kind, s.Size = KindAddress, 8
	case t.Kind != types.Int:
		s.Kind, s.Size = KindBool, 4
	case t.Signed:
		s.Kind = KindInt
	}
	return s
}

func (d *describer) layout(s *types.Layout) *Type {
	t := d.described[s]
	if t != nil {
		return t
	}
	switch kind := s.Type.Kind; kind {
	case types.Vector, types.Matrix, types.Array:
		t = RepeatedType(KindVector+TypeKind(kind-types.Vector), d.layout(s.Elem), s.Type.Len, max(int(s.Stride), 1))
		t.Size = int(s.Size)
	case types.Struct:
		t = &Type{Kind: KindStruct, Name: s.Type.Name, Size: int(s.Size), Scalars: s.Type.Scalars}
		for i, f := range s.Fields {
			name := s.Type.Members[i].Name
			if name == "" && len(s.Fields) > 1 {
				name = "member" + strconv.Itoa(i)
			}
			t.Fields = append(t.Fields, Field{name, int(f.Offset), d.layout(f.Layout)})
		}
	default:
		if t = describeScalar(s.Type); kind == types.Pointer {
			d.addresses = append(d.addresses, s)
		}
	}
	d.described[s] = t
	return t
}

// followAddresses runs last, because a type may point to one that contains it.
// An address with an ArrayStride points into an array of unknown length, and an
// untyped one is taken to point to words.
func (d *describer) followAddresses() {
	for i := 0; i < len(d.addresses); i++ {
		pointer, t := d.addresses[i].Type, d.described[d.addresses[i]]
		if pointer.IsUntyped() {
			t.Elem = RepeatedType(KindArray, ScalarType(KindUint, 4), 0, 4)
			continue
		}
		t.Elem = d.layout(d.layouts.Of(d.table.Pointee(pointer), types.Explicit))
		if array, _ := t.Elem.RuntimeArray(); array == nil && pointer.Stride > 0 {
			t.Elem = RepeatedType(KindArray, t.Elem, 0, int(pointer.Stride))
		}
	}
}
