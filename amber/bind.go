package amber

import (
	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// bind gives a dispatch the resources that its shader uses.
func (r *runner) bind(work *lockstep.Dispatch, bound *bindings, needs *lockstep.Interface) error {
	for i := range needs.Resources {
		resource := &needs.Resources[i]
		descriptors := bound.slots[slot{resource.Set, resource.Binding}]
		if descriptors == nil {
			return diag.Errorf(diag.Invalid, diag.Position{}, "the shader uses %v, which the script does not bind", resource)
		}
		for index, d := range descriptors {
			if !serves(d.kind, resource.Kind) {
				return r.errorf(diag.Invalid, d.at, "this is bound as a %v, and the shader has %v", d.kind, resource)
			}
			b := lockstep.Binding{Set: resource.Set, Binding: resource.Binding, Index: uint32(index), Sampler: d.sampler}
			if err := r.fill(&b, d); err != nil {
				return err
			}
			work.Bindings = append(work.Bindings, b)
		}
	}
	if needs.Push != nil {
		// Vulkan lets a script leave push constants unset.
		work.Push = make([]byte, needs.Push.Type.Size)
		if bound.push != nil {
			copy(work.Push, r.memory[bound.push.index])
		}
	}
	return nil
}

// serves reports whether a descriptor holds what a resource needs. Like the
// drivers that scripts were tried on, it does not mind how the bytes are used.
func serves(given, needed lockstep.ResourceKind) bool {
	return (given.HasImage() || !needed.HasImage()) && (given.HasSampler() || !needed.HasSampler()) &&
		given.IsBlock() == needed.IsBlock() && given.IsTexelBuffer() == needed.IsTexelBuffer()
}

func (r *runner) fill(b *lockstep.Binding, d descriptor) (err error) {
	if d.buffer == nil {
		return nil
	}
	data := r.memory[d.buffer.index]
	switch {
	case d.kind.HasImage():
		b.Image, err = r.image(d, data)
	case d.kind.IsTexelBuffer():
		b.Buffer, b.Format, err = data, lockstep.Format(d.buffer.element.format), r.checkFormat(d.at, d.buffer)
	case d.offset+max(d.length, 0) > len(data):
		err = r.errorf(diag.Invalid, d.at, "the offset and range reach byte %d, and %s has only %d", d.offset+max(d.length, 0), d.buffer.name.text, len(data))
	case d.length >= 0:
		b.Buffer = data[d.offset:][:d.length]
	default:
		b.Buffer = data[d.offset:]
	}
	return err
}

func (r *runner) checkFormat(at token, b *buffer) error {
	if b.element.format == 0 {
		return r.errorf(diag.Unsupported, at, "texels of type %s are not supported", b.element.name)
	}
	return nil
}

// imageLayout returns the shape of a buffer, which is one row if it has none.
func (r *runner) imageLayout(at token, b *buffer) (texel.Layout, error) {
	l := b.image
	if l.Format = b.element.format; l.Width == 0 {
		l = texel.Layout{Format: l.Format, Width: uint32(b.size / b.element.size)}
	}
	if err := r.checkFormat(at, b); err != nil {
		return l, err
	}
	if b.size == 0 {
		return l, r.errorf(diag.Invalid, at, "%s has no size", b.name.text)
	}
	l = l.Normalized()
	if err := l.Validate(); err != nil {
		return l, r.errorf(diag.Invalid, at, "%s: %v", b.name.text, err)
	}
	if l.Texels()*b.element.size > b.size {
		return l, r.errorf(diag.Invalid, at, "%s has too few bytes for its texels", b.name.text)
	}
	return l, nil
}

func (r *runner) image(d descriptor, data []byte) (*lockstep.Image, error) {
	l, err := r.imageLayout(d.at, d.buffer)
	if err != nil {
		return nil, err
	}
	if d.baseLevel >= int(l.Levels) {
		return nil, r.errorf(diag.Invalid, d.at, "%s has no level %d", d.buffer.name.text, d.baseLevel)
	}
	data = data[l.LevelOffset(uint32(d.baseLevel)):]
	if l = l.FromLevel(uint32(d.baseLevel)); d.kind == lockstep.StorageImage {
		l.Levels = 1
	}
	return &lockstep.Image{
		Format: lockstep.Format(l.Format), Width: int(l.Width), Height: int(l.Height), Depth: int(l.Depth),
		Levels: int(l.Levels), Samples: int(l.Samples), Data: data[:l.Size()],
	}, nil
}
