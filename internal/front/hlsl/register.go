package hlsl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// Shift is added to the registers of one class to give their bindings, as by DXC's -fvk-t-shift.
type Shift struct {
	Class     byte // 'b', 't', 's' or 'u'
	By        uint32
	Space     uint32
	AllSpaces bool
}

// maxShift keeps the sum of a shift and a register, which glslang holds in 16 bits, from wrapping.
const maxShift = 1 << 30

// MovedRegister is the ID of the warning that a register did not get its own binding.
const MovedRegister = "moved-register"

// Register is the register that a resource was declared with, and the binding that it got.
type Register struct {
	Name          string
	Class         byte
	Number, Space uint32
	Set, Binding  uint32
	Moved         bool // another resource has the binding that it asked for
}

// String spells the register as the source does.
func (r Register) String() string {
	if r.Space != 0 {
		return fmt.Sprintf("%c%d, space%d", r.Class, r.Number, r.Space)
	}
	return fmt.Sprintf("%c%d", r.Class, r.Number)
}

// shift returns the last that applies to a register.
func (o *Options) shift(r *Register) (by uint32) {
	for _, s := range o.Shifts {
		if s.Class == r.Class && (s.AllSpaces || s.Space == r.Space) {
			by = s.By
		}
	}
	return by
}

type slot struct{ set, binding uint32 }

// claim is a resource's wish for a binding.
type claim struct {
	variable spirv.ID
	slot
	register *Register // or nil
	// Resources of one owner may share a binding: those of one register, and
	// those that [[vk::binding]] placed.
	owner string
	rank  int // the lowest keeps a binding that several want
}

const explicit = "vk::binding"

// Bind returns a copy of a module in which no two classes of register share a
// binding, and the registers of its resources. Of resources that clash, the first
// declared that the entry point uses keeps the binding, and each other takes the
// lowest that is free in its set.
func (s *Source) Bind(x *spirv.Index) (*spirv.Module, []Register) {
	claims := s.claims(x)
	owners, moved := map[slot]string{}, map[string]uint32{}
	var losers []*claim
	for _, c := range claims {
		if owner, taken := owners[c.slot]; !taken {
			owners[c.slot] = c.owner
		} else if owner != c.owner && c.owner != explicit {
			losers = append(losers, c)
		}
	}
	free := map[uint32]uint32{} // by set, a binding below which all are taken
	for _, c := range losers {
		if _, done := moved[c.owner]; !done {
			for owners[slot{c.set, free[c.set]}] != "" {
				free[c.set]++
			}
			moved[c.owner], owners[slot{c.set, free[c.set]}] = free[c.set], c.owner
		}
		if c.binding = moved[c.owner]; c.register != nil {
			c.register.Moved = true
		}
	}

	m := *x.Module
	m.Instructions = slices.DeleteFunc(slices.Clone(m.Instructions), func(inst spirv.Instruction) bool {
		return inst.Op == spirv.OpDecorate && slices.Contains(slotDecorations[:], spirv.Decoration(inst.Operands[1]))
	})
	var decorations []spirv.Instruction
	var registers []Register
	for _, c := range claims {
		for i, value := range [...]uint32{c.set, c.binding} {
			decorations = append(decorations, spirv.Instruction{Op: spirv.OpDecorate, Operands: []uint32{uint32(c.variable), uint32(slotDecorations[i]), value}})
		}
		if r := c.register; r != nil {
			r.Set, r.Binding = c.set, c.binding
			registers = append(registers, *r)
		}
	}
	at := slices.IndexFunc(m.Instructions, func(inst spirv.Instruction) bool { return inst.Op.Section() >= spirv.SectionAnnotations })
	m.Instructions = slices.Insert(m.Instructions, at, decorations...)
	return &m, registers
}

var slotDecorations = [...]spirv.Decoration{spirv.DecorationDescriptorSet, spirv.DecorationBinding}

// claims returns those of the module's resources, by rank.
func (s *Source) claims(x *spirv.Index) (claims []*claim) {
	used, declared := usedIDs(x), map[string]int{}
	for i, r := range s.registers {
		declared[r.Name] = i
	}
	for _, variable := range x.Variables {
		switch spirv.StorageClass(variable.Operands[0]) {
		case spirv.StorageClassUniform, spirv.StorageClassUniformConstant, spirv.StorageClassStorageBuffer:
		default:
			continue
		}
		name := x.Name(variable.Result)
		if block := blockOf(x, variable); name == "" && block != nil {
			name = x.Name(block.Result) // a cbuffer
		}
		name = name[strings.LastIndex(name, ":")+1:] // without its namespace
		c := &claim{variable: variable.Result, owner: variable.Result.String(), rank: len(s.registers)}
		c.set, _ = x.Decoration(c.variable, spirv.DecorationDescriptorSet)
		c.binding, _ = x.Decoration(c.variable, spirv.DecorationBinding)
		if i, ok := declared[name]; s.bound[name] {
			c.owner, c.rank = explicit, -1
		} else if ok {
			r := s.registers[i]
			c.register, c.owner, c.rank = &r, r.String(), i
			c.binding += s.options.shift(&r)
		}
		if !used[c.variable] {
			c.rank += len(s.registers) + 2
		}
		claims = append(claims, c)
	}
	slices.SortStableFunc(claims, func(a, b *claim) int { return cmp.Compare(a.rank, b.rank) })
	return claims
}

// usedIDs returns those that functions mention. glslang drops the functions that are never called.
func usedIDs(x *spirv.Index) map[spirv.ID]bool {
	used := map[spirv.ID]bool{}
	for _, f := range x.Functions {
		for i := f.Start; i < f.End; i++ {
			for _, id := range x.Module.Instructions[i].IDs(x) {
				used[id] = true
			}
		}
	}
	return used
}
