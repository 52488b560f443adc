package sksl

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

// field is a member of a structure or block, as the source has it.
type field struct {
	types.Member
	name   token
	offset setting // if its span is not empty
}

func (c *compiler) fields() []field {
	var fields []field
	seen := map[string]bool{}
	for c.expect("{"); len(fields) == 0 || !c.accept("}"); c.expect(";") {
		m := c.modifiers()
		c.permit(m, 0, "a field")
		base := c.parseType()
		for more := true; more; more = c.accept(",") {
			name := c.name()
			t, text := c.arrayOf(base), c.Slice(name.Span)
			switch last := len(fields) - 1; {
			case seen[text]:
				c.Failf(name.Span, "there is already a field '%s'", text)
			case !t.IsFixed() && t.Kind != types.KindArray:
				c.Failf(name.Span, "a field cannot have the type '%s'", t)
			case last >= 0 && !fields[last].Type.IsFixed():
				c.Failf(fields[last].name.Span, "only the last field can be an array without a size")
			}
			seen[text] = true
			fields = append(fields, field{types.Member{Name: text, Type: t.Type, Relaxed: t.precision == relaxed}, name, m.layout["offset"]})
		}
	}
	return fields
}

// structure parses a structure, and any variables that are declared with it.
func (c *compiler) structure(m modifiers, declare declarer) {
	c.expect("struct")
	name := c.name()
	s := c.declare(name)
	var members []types.Member
	for _, f := range c.fields() {
		if members = append(members, f.Member); !f.Type.IsFixed() || f.offset != (setting{}) {
			c.Failf(f.name.Span, "only a field of a block can have an offset, or be an array without a size")
		}
	}
	if s.typ = (&typ{Type: c.bounded(types.Struct(c.Slice(name.Span), members), name.Span)}); !c.accept(";") {
		c.declarators(m, *s.typ, c.name(), declare)
	}
}

// interfaceBlock parses a uniform or buffer block. Without an instance name, its fields are global names.
func (c *compiler) interfaceBlock(m modifiers) {
	name := c.take()
	space, access, layout := c.blockKind(m, name)
	fields := c.fields()
	for _, f := range fields {
		switch {
		case !f.Type.IsHostShareable():
			c.Errorf(f.name.Span, "a block cannot hold 'bool'")
		case f.Type.HasAtomic() && (space != types.Storage || access == types.Read):
			c.Errorf(f.name.Span, "atomics are only permitted in workgroup variables and writable buffer blocks")
		case !f.Type.IsFixed() && space != types.Storage:
			c.Errorf(f.name.Span, "only a buffer block can end in an array without a size")
		}
	}
	t := typ{Type: c.bounded(types.Struct(c.Slice(name.Span), c.placeFields(fields, layout)), name.Span)}
	v := c.addGlobal("", t, space, name.Span)
	if v.Access, v.Layout = access, layout; space != types.Immediate {
		c.bindResource(v, m)
	}
	whole := c.named(v, t)
	if c.accept(";") {
		for _, f := range fields {
			c.declare(f.name).value = new(c.part(whole, t.MemberIndex(f.Name)))
		}
		return
	}
	instance := c.name()
	if v.Name, c.declare(instance).value = c.Slice(instance.Span), &whole; c.current() == "[" {
		c.Refusef(diag.Unsupported, instance.Span, "arrays of blocks are not supported")
	}
	c.expect(";")
}

func (c *compiler) blockKind(m modifiers, name token) (space types.Space, access types.Access, layout types.Layout) {
	switch {
	case m.qualifiers&(qualifierIn|qualifierOut) != 0:
		c.refuseKind(m.To(name.Span), "a vertex or fragment program")
	case m.qualifiers&qualifierBuffer != 0:
		c.permit(m, qualifierBuffer|qualifierReadOnly|qualifierWriteOnly, "a buffer block")
		space, access, layout = types.Storage, c.access(m), types.Std430
	case m.qualifiers&qualifierUniform == 0:
		c.Failf(name.Span, "a block must be 'uniform' or 'buffer'")
	case m.has("push_constant"):
		space, access, layout = types.Immediate, types.Read, types.Std430
	default:
		space, access, layout = types.Uniform, types.Read, types.Std140
	}
	if space != types.Storage {
		c.permit(m, qualifierUniform, "a uniform block")
	}
	switch {
	case m.has("std140"):
		layout = types.Std140
	case m.has("std430"):
		layout = types.Std430
	}
	return space, access, layout
}

// placeFields honours explicit offsets, by padding the member before.
func (c *compiler) placeFields(fields []field, layout types.Layout) []types.Member {
	var members []types.Member
	var start, end uint64 // of the last member
	for _, f := range fields {
		align := layout.Align(f.Type)
		next := (end + align - 1) / align * align
		if asked := uint64(f.offset.n); f.offset.Span != (report.Span{}) && asked != next {
			if asked < next || asked%align != 0 {
				c.Failf(f.offset.Span, "the offset of '%s' must be a multiple of %d, and at least %d", f.Name, align, next)
			}
			if members == nil {
				members = []types.Member{{Name: "$padding", Type: types.Uint}}
			}
			members[len(members)-1].Size, next = asked-start, asked
		}
		members, start, end = append(members, f.Member), next, next+layout.Size(f.Type)
	}
	return members
}
