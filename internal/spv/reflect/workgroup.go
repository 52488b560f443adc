package reflect

import "github.com/lockstep/lockstep/spirv"

// footprint is the size and alignment of a type under std430.
type footprint struct{ size, align int }

func roundUp(n, align int) int { return (n + align - 1) / align * align }

// workgroupMemory counts variables as Vulkan does against
// maxComputeSharedMemorySize ("Workgroup Memory"): by the layout of a storage
// buffer, except that explicitly laid out blocks all share the same bytes.
func (r *reflector) workgroupMemory(variables []*spirv.Instruction) int {
	known := map[*Type]footprint{}
	plain, aliased := 0, 0
	for _, variable := range variables {
		pointer := r.Def(variable.Type)
		if pointer.Op != spirv.OpTypePointer {
			continue
		}
		t := r.typeOf(typeKey{id: pointer.ID(1)})
		if r.HasDecoration(pointer.ID(1), spirv.DecorationBlock) {
			aliased = max(aliased, t.Size)
		} else {
			f := std430(t, known)
			plain = min(roundUp(plain, f.align)+f.size, Huge)
		}
	}
	return plain + aliased
}

func std430(t *Type, known map[*Type]footprint) footprint {
	f, ok := known[t]
	switch {
	case ok:
	case t.IsScalar():
		f = footprint{t.Size, t.Size}
	case t.Kind == Vector:
		f = footprint{t.Len * t.Elem.Size, roundUp(t.Len, 2) * t.Elem.Size}
	case t.Kind == Struct:
		f.align = 1
		for _, field := range t.Fields {
			inner := std430(field.Type, known)
			f = footprint{min(roundUp(f.size, inner.align)+inner.size, Huge), max(f.align, inner.align)}
		}
		f.size = roundUp(f.size, f.align)
	default:
		f = std430(t.Elem, known)
		f.size = Product(t.Len, roundUp(f.size, f.align))
	}
	known[t] = f
	return f
}
