package harden

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// outline replaces inst with a call of a new function that runs it on the given condition, and
// otherwise returns zeros. If inst starts with a pointer, which cannot be passed, chain is the
// access chain from a global variable that gives it.
func (h *hardener) outline(inst *spirv.Instruction, condition spirv.ID, name string, chain *spirv.Instruction) {
	inner := *inst
	inner.Result, inner.Operands = 0, slices.Clone(inst.Operands)
	moved := []*spirv.Instruction{&inner}
	if chain != nil {
		moved = append(moved, &spirv.Instruction{Op: chain.Op, Type: chain.Type, Operands: slices.Clone(chain.Operands)})
	}
	arguments, types := []spirv.ID{condition}, []spirv.ID{h.b.Bool()}
	var words []*uint32
	for _, each := range moved {
		for i, id := range each.IDs(nil) {
			if !h.b.Def(id).Op.IsConstant() && (chain == nil || i > 0) { // constants stay in place, as scopes must
				arguments, types, words = append(arguments, id), append(types, h.b.TypeOf(id)), append(words, &each.Operands[i])
			}
		}
	}
	result := cmp.Or(inst.Type, h.b.Void())
	f := h.b.Function(result, types...)
	h.b.Name(f.ID, name)
	for n, word := range words {
		*word = uint32(h.inheritNonUniform(f.Parameters[n+1], spirv.ID(*word)))
	}
	f.If(f.Parameters[0], func() {
		if h.copyLine(f); chain != nil {
			inner.Operands[0] = uint32(h.inheritNonUniform(f.Emit(chain.Op, chain.Type, moved[1].Operands...), chain.Result))
		}
		if value := f.Emit(inner.Op, inner.Type, inner.Operands...); inner.Type != 0 {
			f.Return(value)
		}
	}, nil)
	if inner.Type != 0 {
		f.Return(h.b.ConstNull(result))
	} else {
		f.Return(0)
	}
	inst.Op, inst.Type, inst.Operands = spirv.OpFunctionCall, result, append(spirv.Words(f.ID), spirv.Words(arguments...)...)
}

// copyLine gives f the position of the instruction being rewritten.
func (h *hardener) copyLine(f *spirv.FunctionBuilder) {
	if h.line != nil {
		f.Emit(spirv.OpLine, 0, h.line...)
	} else if h.x != nil { // it may come from a DebugLine
		if at, ok := h.x.SourcePosition(h.place); ok {
			f.Line(h.b.String(at.File), at.Line, at.Column)
		}
	}
}
