package cpu

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/spv/reflect"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// specialization is all that code depends on of a dispatch. It is kept from one
// dispatch to the next, so that a bindless table settles on one variant: its length
// is rounded up, and its formats and samplers are every kind that it has held.
type specialization struct {
	bound []lower.Bound // by variable
	// short says that the push constants or a uniform buffer may end before their
	// block does. They nearly never do, which spares checks and branches.
	short bool
	key   []byte
}

func (p *Pipeline) newSpecialization() *specialization {
	return &specialization{bound: make([]lower.Bound, len(p.variables))}
}

// capacity returns the length that code takes a runtime array of n descriptors to
// have. The rest are null.
func capacity(n int) int {
	const exactUpTo = 16 // so that findings give the true length of a small one
	if n <= exactUpTo {
		return max(n, 1)
	}
	return 1 << bits.Len(uint(n-1))
}

// suits reports whether a variable can read a descriptor. To one that cannot, it is
// null: a table may hold images for variables of several types.
func (v *variable) suits(d *Descriptor) bool {
	format, component := d.View.Image.Format, v.Image.Component
	return component == nil || format != 0 && format.Gives(component.Kind == types.Int, int(component.Width))
}

// specialize brings d.specialization and d.params up to date with the descriptors.
func (d *Dispatch) specialize() error {
	p, s := d.pipeline, d.specialization
	push := p.source.Needs.Push
	s.short = push != nil && uint64(len(d.Push)) < push.Block.Size
	for i := range p.variables {
		v, bound := &p.variables[i], &s.bound[i]
		count := v.Count
		if count == 0 {
			count = capacity(len(d.descriptors[v.resource]))
			bound.Count = count
		}
		switch descriptors := d.of(v); {
		case v.Kind == reflect.UniformBuffer:
			s.short = s.short || len(descriptors) < count ||
				slices.ContainsFunc(descriptors, func(d Descriptor) bool { return uint64(len(d.Bytes)) < v.Block.Size })
		case v.isOpaque():
			d.params[i] = append(d.params[i][:0], make([]texel.Params, count)...)
			// Old kinds go if they would cost a lone descriptor a branch, or are too many.
			if count == 1 || !v.classify(bound, descriptors, d.params[i]) {
				bound.Decodings, bound.Samplers = bound.Decodings[:0], bound.Samplers[:0]
				if !v.classify(bound, descriptors, d.params[i]) {
					return diag.Errorf(diag.Limit, diag.Position{}, "%s has more than the limit of %d different formats or samplers", v.Name, limits.DescriptorVariants)
				}
			}
		}
	}
	return nil
}

// classify fills in the parameters of descriptors, and adds their kinds to bound.
// It reports whether there was room.
func (v *variable) classify(bound *lower.Bound, descriptors []Descriptor, params []texel.Params) bool {
	for i := range descriptors {
		d, p := &descriptors[i], &params[i]
		if v.Kind != reflect.Sampler && v.suits(d) {
			p.SetView(&d.View)
			p[texel.ParamDecoding] = intern(&bound.Decodings, texel.Decoding{Format: d.View.Image.Format, Swizzle: d.Swizzle})
		}
		if v.Kind.HasSampler() {
			p.SetSampler(&d.Sampler)
			class := d.Sampler.Class()
			class.Plain = class.Plain && v.Compared && v.IsArray // elsewhere the instruction decides
			p[texel.ParamSampler] = intern(&bound.Samplers, class)
		}
		if max(len(bound.Decodings), len(bound.Samplers)) > limits.DescriptorVariants {
			return false
		}
	}
	return true
}

// intern returns the index of x in a list, to which it is added if it is new.
func intern[T comparable](list *[]T, x T) uint32 {
	i := slices.Index(*list, x)
	if i < 0 {
		i, *list = len(*list), append(*list, x)
	}
	return uint32(i)
}

// encode sets s.key to bytes that only an equal specialization has.
func (s *specialization) encode() {
	key, word := append(s.key[:0], flag(s.short)), binary.LittleEndian.AppendUint32
	for i := range s.bound {
		b := &s.bound[i]
		key = append(word(key, uint32(b.Count)), byte(len(b.Decodings)), byte(len(b.Samplers)))
		for _, d := range b.Decodings {
			key = append(word(key, uint32(d.Format)), byte(d.Swizzle[0]), byte(d.Swizzle[1]), byte(d.Swizzle[2]), byte(d.Swizzle[3]))
		}
		for _, c := range b.Samplers {
			key = append(key, byte(c.Mag), byte(c.Min), byte(c.Mip), byte(c.Address[0]), byte(c.Address[1]), byte(c.Address[2]),
				byte(c.Border), byte(c.Compare), flag(c.Plain), flag(c.Unnormalized), byte(c.Lod))
		}
	}
	s.key = key
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// lowering returns the options for s, which share nothing with it.
func (p *Pipeline) lowering(s *specialization) lower.Options {
	o := &p.options
	how := lower.Options{
		Entry: p.source.Function, SubgroupSize: uint32(o.SubgroupSize), Check: o.Check, Strict: o.Strict, Robust: o.Robust, Edges: o.Coverage != nil,
		Bound: map[spirv.ID]lower.Bound{},
	}
	sureSize := func(r *reflect.Resource) uint32 {
		if s.short || r.Block.Size > limits.BufferBytes {
			return 0
		}
		return uint32(r.Block.Size)
	}
	if push := p.source.Needs.Push; push != nil {
		how.PushSize = sureSize(push)
	}
	for i, v := range p.variables {
		bound := s.bound[i]
		bound.Decodings, bound.Samplers = slices.Clone(bound.Decodings), slices.Clone(bound.Samplers)
		if v.Kind == reflect.UniformBuffer {
			bound.Size = sureSize(v.Resource)
		}
		how.Bound[v.Variables[0]] = bound
	}
	return how
}
