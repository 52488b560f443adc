package emit

import (
	"slices"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/spirv"
)

var builtIns = [...]spirv.BuiltIn{
	tree.LocalInvocationID:    spirv.BuiltInLocalInvocationId,
	tree.GlobalInvocationID:   spirv.BuiltInGlobalInvocationId,
	tree.WorkgroupID:          spirv.BuiltInWorkgroupId,
	tree.NumWorkgroups:        spirv.BuiltInNumWorkgroups,
	tree.LocalInvocationIndex: spirv.BuiltInLocalInvocationIndex,
	tree.SubgroupInvocationID: spirv.BuiltInSubgroupLocalInvocationId,
	tree.SubgroupSize:         spirv.BuiltInSubgroupSize,
	tree.SubgroupID:           spirv.BuiltInSubgroupId,
	tree.NumSubgroups:         spirv.BuiltInNumSubgroups,
}

func (e *emitter) entryPoint(entry *tree.Entry) harden.Entry {
	f := e.newFunction(entry.Function, nil)
	f.entry = entry
	f.at(entry.Function.Span)
	inputs := entry.Inputs
	for _, param := range entry.Function.Params {
		values := make([]spirv.ID, max(1, len(param.Type.Members)))
		for i := range values {
			values[i], inputs = f.input(inputs[0]), inputs[1:]
		}
		if param.Type.Kind == types.KindStruct {
			values[0] = f.construct(param.Type, values...)
		}
		f.locals[param.Slot].value = values[0]
		f.nameValue(values[0], param)
	}
	for e.queue = append(e.queue, f); len(e.queue) > 0; e.queue = e.queue[1:] {
		e.queue[0].body()
	}
	reached := f.reachedVariables()
	if f.prologue(reached) {
		reached = f.reachedVariables()
	}
	result := harden.Entry{Function: f.ID}
	var variables []spirv.ID
	for _, id := range reached {
		class := spirv.StorageClass(e.b.Def(id).Operands[0])
		if e.Version >= spirv.Version1_4 || class == spirv.StorageClassInput {
			variables = append(variables, id)
		}
		if class == spirv.StorageClassWorkgroup && e.Guards&harden.Workgroup != 0 && !e.ZeroWorkgroup {
			result.Workgroup = append(result.Workgroup, id)
		}
	}
	if result.Workgroup != nil {
		if result.LocalIndex = f.inputVariable(tree.LocalInvocationIndex); !slices.Contains(variables, result.LocalIndex) {
			variables = append(variables, result.LocalIndex)
		}
	}
	e.b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, entry.Function.Name, variables...)
	result.Size = e.workgroupSize(f.ID, entry)
	return result
}

// reachedVariables lists the module-scope variables that f and its callees use.
func (f *function) reachedVariables() []spirv.ID {
	var all []spirv.ID
	seen := map[*function]bool{}
	for queue := []*function{f}; len(queue) > 0; queue = queue[1:] {
		all = append(all, queue[0].used...)
		for _, callee := range queue[0].callees {
			if !seen[callee] {
				seen[callee], queue = true, append(queue, callee)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// prologue puts before the finished body of an entry point the initialisation of
// those private variables that it uses and that have no constant initializer.
// It reports whether there was anything to do.
func (f *function) prologue(reached []spirv.ID) bool {
	isReached := func(id spirv.ID) bool {
		_, found := slices.BinarySearch(reached, id)
		return found
	}
	var pending []*tree.Variable
	needed := map[*tree.Variable]bool{}
	for _, v := range slices.Backward(f.computed) {
		if needed[v] || isReached(f.globals[v.Slot].id) {
			pending = append(pending, v)
			v.Init.Walk(func(x *tree.Expr) { needed[x.Variable] = true })
		}
	}
	if pending == nil && !isReached(f.lastLane) {
		return false
	}
	f.Prepend(func() {
		if isReached(f.lastLane) {
			f.findLastInvocation()
		}
		for _, v := range slices.Backward(pending) {
			f.at(v.Span)
			value := f.value(v.Init)
			f.Store(f.use(f.privateOf(v)), value)
		}
	})
	return true
}

// workgroupSize declares the size of an entry point, and returns its three constants.
func (e *emitter) workgroupSize(id spirv.ID, entry *tree.Entry) []spirv.ID {
	var sizes [3]spirv.ID
	var defaults [3]uint32
	fixed := true
	for i, x := range entry.WorkgroupSize {
		if sizes[i], defaults[i] = e.size(x), 1; x.Value != nil {
			defaults[i] = uint32(max(1, x.Value.Int()))
		}
		fixed = fixed && e.b.Def(sizes[i]).Op == spirv.OpConstant
	}
	switch {
	case fixed:
		e.b.ExecutionMode(id, spirv.ExecutionModeLocalSize, defaults[:]...)
	case len(e.module.Entries) == 1 && e.Version < spirv.Version1_6:
		// This works before Vulkan 1.3, but applies to every entry point.
		e.b.ExecutionMode(id, spirv.ExecutionModeLocalSize, defaults[:]...)
		size := e.b.Unique(spirv.OpSpecConstantComposite, e.typeOf(types.Vector(types.Uint, 3)), spirv.Words(sizes[:]...)...)
		e.b.Decorate(size, spirv.DecorationBuiltIn, uint32(spirv.BuiltInWorkgroupSize))
	default:
		e.require(spirv.CapabilityShader, spirv.Version1_2, entry.Function.Span)
		e.b.ExecutionMode(id, spirv.ExecutionModeLocalSizeId, spirv.Words(sizes[:]...)...)
	}
	return sizes[:]
}

// input returns a built-in value.
func (f *function) input(which tree.Input) spirv.ID {
	vector := types.Vector(types.Uint, 3)
	switch which {
	case tree.WorkgroupIndex:
		return f.linearIndex(f.input(tree.WorkgroupID), f.input(tree.NumWorkgroups))
	case tree.GlobalInvocationIndex:
		s := f.entry.WorkgroupSize
		size := f.construct(vector, f.size(s[0]), f.size(s[1]), f.size(s[2]))
		return f.linearIndex(f.input(tree.GlobalInvocationID), f.apply(op.Multiply, vector, f.input(tree.NumWorkgroups), size))
	}
	return f.Load(f.use(f.inputVariable(which)))
}

func (f *function) inputVariable(which tree.Input) spirv.ID {
	if f.inputs[which] == 0 {
		t := types.Vector(types.Uint, 3)
		if which >= tree.LocalInvocationIndex {
			t = types.Uint
		}
		if which >= tree.SubgroupInvocationID {
			f.require(spirv.CapabilityGroupNonUniform, spirv.Version1_3, f.source.Span)
		}
		f.inputs[which] = f.b.Variable(spirv.StorageClassInput, f.typeOf(t), 0)
		f.b.Decorate(f.inputs[which], spirv.DecorationBuiltIn, uint32(builtIns[which]))
	}
	return f.inputs[which]
}

// linearIndex numbers a point of a grid, x first.
func (f *function) linearIndex(point, grid spirv.ID) spirv.ID {
	u := types.Uint
	index := f.extract(u, point, 2)
	for _, axis := range []int{1, 0} {
		index = f.apply(op.Add, u, f.apply(op.Multiply, u, index, f.extract(u, grid, axis)), f.extract(u, point, axis))
	}
	return index
}
