package lockstep

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// coverage notes which descriptors a dispatch fills, by resource and then by index.
type coverage [][]bool

// check says why a dispatch does not fit an interface, on any device.
func (c coverage) check(needs *Interface, d *Dispatch) error {
	if err := checkGroups(d.Groups, d.Base); err != nil {
		return err
	}
	for i := range c {
		c[i] = c[i][:0]
	}
	for i := range d.Bindings {
		b := &d.Bindings[i]
		resource, index := needs.filledBy(b), int(b.Index)
		if resource < 0 {
			continue
		}
		r := &needs.Resources[resource]
		if b.Index >= limits.Descriptors {
			return diag.Errorf(diag.Limit, diag.Position{}, "%s has more than the limit of %d descriptors", r, limits.Descriptors)
		}
		if err := b.fits(r, d.AllowNull); err != nil {
			return usagef("%s: %v", descriptorName(r, index), err)
		}
		if missing := index + 1 - len(c[resource]); missing > 0 {
			c[resource] = append(c[resource], make([]bool, missing)...)
		}
		c[resource][index] = true
	}
	for i, filled := range c {
		r := &needs.Resources[i]
		for index := 0; !d.AllowNull && index < max(len(filled), r.Count, 1); index++ {
			if index >= len(filled) || !filled[index] {
				return usagef("nothing is bound to %s", descriptorName(r, index))
			}
		}
	}
	if needs.Push != nil && len(d.Push) == 0 {
		return usagef("the shader uses push constants, and there are none")
	}
	for i, a := range d.Addresses {
		if len(a.Into) < 8 || a.Offset < 0 || a.Offset > len(a.Buffer) || len(a.Buffer) > limits.BufferBytes {
			return usagef("address %d needs eight bytes to be written into, and an offset inside a buffer of at most %d bytes", i, limits.BufferBytes)
		}
	}
	return nil
}

func checkGroups(groups, base [3]uint32) error {
	if high, low := bits.Mul64(uint64(groups[0])*uint64(groups[1]), uint64(groups[2])); high != 0 || low > limits.Workgroups {
		return diag.Errorf(diag.Limit, diag.Position{}, "the dispatch has more than the limit of %d workgroups", limits.Workgroups)
	}
	for axis, n := range groups {
		if base[axis] > math.MaxUint32-n {
			return usagef("the ids of the dispatch's workgroups do not fit in 32 bits")
		}
	}
	return nil
}

func checkRange(m Memory, offset, size int) error {
	if offset < 0 || size < 0 || offset > m.Size() || size > m.Size()-offset {
		return usagef("%d bytes from offset %d are not within memory of %d bytes", size, offset, m.Size())
	}
	return nil
}

// needsAllocator reports whether d uses what only an Allocator is given.
func (d *Dispatch) needsAllocator() bool {
	for i := range d.Bindings {
		b := &d.Bindings[i]
		if m := b.Image; b.Memory != nil || b.View != (View{}) || m != nil && (m.Memory != nil || m.RowPitch != 0 || m.SlicePitch != 0) {
			return true
		}
	}
	return d.Base != [3]uint32{} || d.AllowNull
}

// filledBy returns the index in Resources of the one that has b's descriptor, or -1.
func (n *Interface) filledBy(b *Binding) int {
	i := n.Find(b.Set, b.Binding)
	if i >= 0 && n.Resources[i].Count > 0 && uint64(b.Index) >= uint64(n.Resources[i].Count) {
		return -1
	}
	return i
}

func descriptorName(r *Resource, index int) string {
	if r.IsArray {
		return fmt.Sprintf("descriptor %d of %s", index, r)
	}
	return r.String()
}

// isNull reports whether b has none of the bytes that r takes.
func (b *Binding) isNull(r *Resource) bool {
	if r.Kind.HasImage() {
		return b.Image == nil
	}
	return b.Buffer == nil && b.Memory == nil
}

func (b *Binding) fits(r *Resource, allowNull bool) error {
	switch {
	case r.Kind.HasSampler() && b.Sampler == nil && !allowNull:
		return usagef("the binding has no sampler")
	case b.Sampler != nil && !b.Sampler.valid():
		return usagef("the sampler has a filter, mode, border or comparison that does not exist")
	case r.Kind == SamplerResource || b.isNull(r) && allowNull:
		return nil
	case b.isNull(r) && r.Kind.HasImage():
		return usagef("the binding has no image")
	case b.isNull(r):
		return usagef("the binding has no buffer")
	}
	shape, err := b.texels(r)
	if err != nil || !r.Kind.HasTexels() || r.IsArray && allowNull { // a partly bound table may hold images for other shaders
		return err
	}
	err = r.Image.takes(shape)
	for i := 0; err != nil && i < len(r.Shared); i++ {
		if other := &r.Shared[i]; other.Kind.HasTexels() && other.Image.takes(shape) == nil {
			return nil
		}
	}
	return err
}

// texels checks the bytes of a binding, and returns the texels that a shader sees in them, if any.
func (b *Binding) texels(r *Resource) (shape texel.Layout, err error) {
	if r.Kind.HasImage() {
		return b.Image.shapeThrough(&b.View)
	}
	if b.Memory != nil {
		if err := checkRange(b.Memory, b.Offset, b.Size); err != nil {
			return shape, err
		}
	}
	switch {
	case b.Len() > limits.BufferBytes:
		return shape, usagef("the buffer is larger than the limit of %d bytes", limits.BufferBytes)
	case !r.Kind.IsTexelBuffer():
		return shape, nil
	case !b.Format.Valid():
		return shape, usagef("the format %s is not supported", b.Format)
	case b.Len() < b.Format.Size():
		return shape, usagef("the buffer is smaller than one texel")
	}
	return texel.Layout{Format: texel.Format(b.Format)}, nil
}

// takes says why a variable of type t cannot be given such texels.
func (t *ImageType) takes(l texel.Layout) error {
	switch {
	case l.Depth > 1 && t.Dim != Dim3D || l.Height > 1 && t.Dim == Dim1D:
		return usagef("the image has too many dimensions for a %s one", t.Dim)
	case t.Dim == DimCube && (l.Width != l.Height || l.Layers%6 != 0):
		return usagef("a cube has six square layers")
	case l.Samples > 1 && !t.Multisampled:
		return usagef("the image is multisampled, and the shader's is not")
	case !l.Format.Gives(t.Sampled.Kind != KindFloat, 8*t.Sampled.Size):
		return usagef("the shader takes %s, which the format %s does not hold", t.Sampled, l.Format)
	}
	return nil
}
