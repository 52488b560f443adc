package gpu

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/spirv"
)

// Few devices have storage images of more than 4 or 8 samples. But to a compute
// shader a sample is just one more coordinate, so such an image can be an array
// with a layer for each sample. The change is made to the image's type, and so
// to all of a dispatch's images of that kind or to none.

func canLayer(r *lockstep.Resource) bool {
	return r.Kind == lockstep.StorageImage && r.Image.Multisampled && !r.Image.Arrayed
}

func (j *job) needsLayers(b binding) bool {
	return canLayer(b.resource) && b.Image != nil && (b.Image.Samples <= 1 || j.checkImage(describeImage(j.keyOf(b), b), b.resource) != nil)
}

// samplesAsLayers returns the shuffle that makes the fastest index the slowest.
func samplesAsLayers(shape texel.Layout) func(host, staged []byte, up bool) {
	size, samples, texels := shape.Format.Size(), int(shape.Samples), int(shape.Width*shape.Height)
	return func(host, staged []byte, up bool) {
		for i := range texels * samples {
			from, to := host[i*size:][:size], staged[(i%samples*texels+i/samples)*size:][:size]
			if !up {
				from, to = to, from
			}
			copy(to, from)
		}
	}
}

// The operands of OpTypeImage.
const (
	imageArrayed = 3 + iota
	imageMultisampled
	imageSampled
)

// layerer rewrites a module. The types and constants that it needs go at the
// end of the declarations.
type layerer struct {
	x        *spirv.Index
	out      spirv.Module
	declared []spirv.Instruction
	known    map[[3]uint32]spirv.ID // vector types and null constants, by opcode and operands
}

// layerSamples returns the module with arrays for the images that canLayer.
func layerSamples(x *spirv.Index) *spirv.Module {
	l := layerer{x: x, out: *x.Module, known: map[[3]uint32]spirv.ID{}}
	l.out.Instructions = nil
	for _, inst := range x.Module.Instructions {
		inst.Operands = slices.Clone(inst.Operands)
		l.rewrite(&inst)
		l.out.Instructions = append(l.out.Instructions, inst)
	}
	functions := slices.IndexFunc(l.out.Instructions, func(inst spirv.Instruction) bool { return inst.Op == spirv.OpFunction })
	l.out.Instructions = slices.Insert(l.out.Instructions, functions, l.declared...)
	return &l.out
}

func isLayered(t *spirv.Instruction) bool {
	return t.Op == spirv.OpTypeImage && t.Operands[imageArrayed] == 0 && t.Operands[imageMultisampled] == 1 && t.Operands[imageSampled] == 2
}

func (l *layerer) rewrite(inst *spirv.Instruction) {
	switch inst.Op {
	case spirv.OpTypeVector:
		l.known[[3]uint32{uint32(inst.Op), inst.Operands[0], inst.Operands[1]}] = inst.Result
	case spirv.OpTypeImage:
		if isLayered(inst) {
			inst.Operands[imageArrayed], inst.Operands[imageMultisampled] = 1, 0
		}
	case spirv.OpImageTexelPointer:
		if isLayered(l.x.Def(l.x.TypeDef(inst.ID(0)).ID(1))) {
			sample := inst.ID(2)
			inst.Operands[1], inst.Operands[2] = l.coordinate(inst.ID(1), sample), uint32(l.zero(l.x.TypeOf(sample)))
		}
	case spirv.OpImageRead, spirv.OpImageWrite, spirv.OpImageQuerySize, spirv.OpImageQuerySamples:
		if isLayered(l.x.TypeDef(inst.ID(0))) {
			l.rewriteUse(inst)
		}
	}
}

func (l *layerer) rewriteUse(inst *spirv.Instruction) {
	switch inst.Op {
	case spirv.OpImageQuerySamples:
		size := l.emit(spirv.OpImageQuerySize, l.vector3(inst.Type), inst.Operands[0])
		inst.Op, inst.Operands = spirv.OpCompositeExtract, []uint32{size, 2}
	case spirv.OpImageQuerySize:
		size := l.emit(spirv.OpImageQuerySize, l.vector3(l.x.Def(inst.Type).ID(0)), inst.Operands[0])
		inst.Op, inst.Operands = spirv.OpVectorShuffle, []uint32{size, size, 0, 1}
	default:
		mask := 2
		if inst.Op == spirv.OpImageWrite {
			mask = 3
		}
		const withSample = uint32(spirv.ImageOperandsSample)
		sample := mask + 1 + bits.OnesCount32(inst.Operands[mask]&(withSample-1))
		inst.Operands[1] = l.coordinate(inst.ID(1), inst.ID(sample))
		inst.Operands[mask] &^= withSample
		inst.Operands = slices.Delete(inst.Operands, sample, sample+1)
	}
}

// coordinate returns the vector (x, y, sample).
func (l *layerer) coordinate(xy, sample spirv.ID) uint32 {
	component, z := l.x.TypeDef(xy).ID(0), uint32(sample)
	if l.x.TypeOf(sample) != component {
		z = l.emit(spirv.OpBitcast, component, z)
	}
	t := l.vector3(component)
	return l.emit(spirv.OpCompositeInsert, t, z, l.emit(spirv.OpVectorShuffle, t, uint32(xy), uint32(xy), 0, 1, 0), 2)
}

func (l *layerer) newID() spirv.ID {
	l.out.Bound++
	return l.out.Bound - 1
}

func (l *layerer) emit(op spirv.Op, t spirv.ID, operands ...uint32) uint32 {
	id := l.newID()
	l.out.Instructions = append(l.out.Instructions, spirv.Instruction{Op: op, Type: t, Result: id, Operands: operands})
	return uint32(id)
}

func (l *layerer) declare(key [3]uint32, inst spirv.Instruction) spirv.ID {
	if l.known[key] == 0 {
		inst.Result = l.newID()
		l.known[key], l.declared = inst.Result, append(l.declared, inst)
	}
	return l.known[key]
}

func (l *layerer) vector3(component spirv.ID) spirv.ID {
	return l.declare([3]uint32{uint32(spirv.OpTypeVector), uint32(component), 3}, spirv.Instruction{Op: spirv.OpTypeVector, Operands: []uint32{uint32(component), 3}})
}

func (l *layerer) zero(t spirv.ID) spirv.ID {
	return l.declare([3]uint32{uint32(spirv.OpConstant), uint32(t)}, spirv.Instruction{Op: spirv.OpConstant, Type: t, Operands: make([]uint32, l.x.Def(t).Operands[0]/64+1)})
}
