package lockstep

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// frame is the state of one dispatch, kept so that the next allocates nothing.
type frame struct {
	descriptors [][]*Binding // by resource of the interface, then by index
	short       bool         // the push constants or a uniform buffer may end before their block does
	key         []byte
	variant     *variant // that job.Memory is laid out for
	job         engine.Job
}

func newFrame(needs *Interface) *frame {
	return &frame{descriptors: make([][]*Binding, len(needs.Resources))}
}

// gather sorts a dispatch's bindings by resource, and checks that they fit.
func (f *frame) gather(needs *Interface, d *Dispatch) error {
	for i := range d.Bindings {
		b := &d.Bindings[i]
		r := needs.Find(b.Set, b.Binding)
		if r < 0 || needs.Resources[r].Count > 0 && int(b.Index) >= needs.Resources[r].Count {
			continue
		}
		if b.Index >= limits.Descriptors {
			return diag.Errorf(diag.Limit, diag.Position{}, "%s has more than the limit of %d descriptors", &needs.Resources[r], limits.Descriptors)
		}
		for len(f.descriptors[r]) <= int(b.Index) {
			f.descriptors[r] = append(f.descriptors[r], nil)
		}
		f.descriptors[r][b.Index] = b
	}
	f.short = needs.Push != nil && len(d.Push) < needs.Push.Type.Size
	for i, bound := range f.descriptors {
		r := &needs.Resources[i]
		for index := range max(len(bound), r.Count, 1) {
			if index >= len(bound) || bound[index] == nil {
				return usagef("nothing is bound to %s", descriptorName(r, index))
			}
			if err := bound[index].fits(r); err != nil {
				return usagef("%s: %v", descriptorName(r, index), err)
			}
			f.short = f.short || r.Kind == UniformBuffer && len(bound[index].Buffer) < r.Type.Size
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

func descriptorName(r *Resource, index int) string {
	if r.IsArray {
		return fmt.Sprintf("descriptor %d of %s", index, r)
	}
	return r.String()
}

// bytes returns the memory behind a binding of a resource.
func (b *Binding) bytes(r *Resource) []byte {
	if r.Kind.HasImage() {
		return b.Image.Data
	}
	return b.Buffer
}

// texels returns the layout of an image or texel buffer.
func (b *Binding) texels(r *Resource) texel.Layout {
	if r.Kind.HasImage() {
		return b.Image.layout()
	}
	return texel.Layout{Format: b.Format, Width: uint32(len(b.Buffer) / b.Format.Size())}.Normalized()
}

func (b *Binding) fits(r *Resource) error {
	switch {
	case r.Kind.HasSampler() && b.Sampler == nil:
		return usagef("the binding has no sampler")
	case r.Kind.HasSampler() && !b.Sampler.valid():
		return usagef("the sampler has a filter, mode, border or comparison that does not exist")
	case r.Kind.HasImage() && b.Image == nil:
		return usagef("the binding has no image")
	case r.Kind.HasImage():
		return b.Image.fits(r.Image)
	case r.Kind != SamplerResource && b.Buffer == nil:
		return usagef("the binding has no buffer")
	case len(b.Buffer) > limits.BufferBytes:
		return usagef("the buffer is larger than the limit of %d bytes", limits.BufferBytes)
	case !r.Kind.IsTexelBuffer():
		return nil
	case !b.Format.Valid():
		return usagef("the format %s is not supported", b.Format)
	case len(b.Buffer) < b.Format.Size():
		return usagef("the buffer is smaller than one texel")
	}
	return formatFits(b.Format, r.Image)
}

func (m *Image) fits(t ImageType) error {
	size, err := m.Size()
	switch {
	case err != nil:
		return err
	case len(m.Data) < size:
		return usagef("the image needs %d bytes, and has %d", size, len(m.Data))
	case m.Depth > 1 && t.Dim != Dim3D || m.Height > 1 && t.Dim == Dim1D:
		return usagef("the image has too many dimensions for a %s one", t.Dim)
	case t.Dim == DimCube && (max(m.Width, 1) != max(m.Height, 1) || max(m.Layers, 1)%6 != 0):
		return usagef("a cube has six square layers")
	case m.Samples > 1 && !t.Multisampled:
		return usagef("the image is multisampled, and the shader's is not")
	}
	return formatFits(m.Format, t)
}

// formatFits follows Vulkan's "Texel Input Validation Operations": a shader
// cannot read integers as floats, nor the reverse.
func formatFits(f Format, t ImageType) error {
	if f.Numeric().IsInteger() == (t.Sampled.Kind == KindFloat) {
		return usagef("the shader takes %s, which the format %s does not hold", t.Sampled, f)
	}
	return nil
}

// place puts the caller's bytes in the regions of a variant.
func (f *frame) place(v *variant, needs *Interface, d *Dispatch) error {
	if f.variant != v || v.Printf != 0 {
		f.variant, f.job.Memory = v, v.NewMemory(nil)
	}
	memory := f.job.Memory[:len(v.Func.Regions)]
	for i := range v.Bindings {
		b, resource := &v.Bindings[i], v.resources[i]
		r, bound := &needs.Resources[resource], f.descriptors[resource]
		if r.Kind == SamplerResource || b.Region == 0 {
			continue
		}
		if b.Params != 0 {
			memory[b.Params] = memory[b.Params][:0]
			for _, descriptor := range bound[:b.Count] {
				memory[b.Params] = descriptor.texels(r).AppendParams(memory[b.Params])
			}
		}
		for index, descriptor := range bound[:b.Count] {
			region := b.Region + ir.RegionID(index)
			memory[region] = descriptor.bytes(r)
			if size := uintptr(v.atomicSizes[region]); size != 0 && uintptr(unsafe.Pointer(unsafe.SliceData(memory[region])))%size != 0 {
				return usagef("%s is used for atomics, so its bytes must start at a multiple of %d", descriptorName(r, index), size)
			}
		}
	}
	if v.PushConstants != 0 {
		memory[v.PushConstants] = d.Push
	}
	first := len(memory)
	for _, a := range d.Addresses {
		// The addresses of one buffer must be comparable, so it has one region.
		region := first
		for region < len(memory) && !sameBytes(memory[region], a.Buffer) {
			region++
		}
		if region == len(memory) {
			memory = append(memory, a.Buffer)
		}
		binary.LittleEndian.PutUint64(a.Into, lower.DeviceAddress(region-first)+uint64(a.Offset))
	}
	v.Measure(memory)
	f.job.Memory = memory
	return nil
}

func sameBytes(a, b []byte) bool {
	return len(a) == len(b) && unsafe.SliceData(a) == unsafe.SliceData(b)
}

// release lets go of the caller's memory.
func (f *frame) release() {
	for i, bound := range f.descriptors {
		clear(bound)
		f.descriptors[i] = bound[:0]
	}
	if v := f.variant; v != nil {
		for i := range v.Bindings {
			if b := &v.Bindings[i]; b.Region != 0 {
				clear(f.job.Memory[b.Region:][:b.Count])
			}
		}
		clear(f.job.Memory[len(v.Func.Regions):])
		f.job.Memory[v.PushConstants], f.job.Progress = nil, nil
	}
}
