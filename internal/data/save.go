package data

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/littleendian"
)

// Saved is the inputs of a dispatch as the flags and files from which Bind makes
// them again.
type Saved struct {
	Flags   [][]string // each with its value, if it takes one
	Files   map[string][]byte
	Caveats []string // what the flags cannot say
}

// saver makes a Saved.
type saver struct {
	Saved
	reach     func(address uint64) []byte
	needsAuto bool
	buffers   []savedBuffer
	pointers  []savedPointer // yet to be followed
}

type savedBuffer struct {
	id, file string
	memory   []byte // the dispatch's own
	writable bool
}

type savedPointer struct {
	root, path string
	memory     []byte
	pointee    *lockstep.Type
}

// Save describes a dispatch that is about to run on the CPU, and copies what it could change.
// reach returns the memory from a device address to the end of its buffer, or nil.
func Save(needs *lockstep.Interface, options lockstep.Options, d *lockstep.Dispatch, reach func(address uint64) []byte) *Saved {
	s := saver{Saved: Saved{Files: map[string][]byte{}}}
	if needs.UsesAddresses {
		s.reach = reach
	}
	s.options(needs, options)
	s.groups(d)
	if needs.Push != nil {
		push := make([]byte, needs.Push.Type.Size)
		copy(push, d.Push)
		s.flag("--push", s.file("push", push))
		s.findPointers("push", "", needs.Push.Type, push)
	}
	for i := range needs.Resources {
		s.resource(&needs.Resources[i], d.Bindings)
	}
	if s.needsAuto {
		s.Flags = append(s.Flags, []string{"--auto"})
	}
	s.followPointers()
	s.copyWhatMayChange()
	return &s.Saved
}

func (s *saver) options(needs *lockstep.Interface, o lockstep.Options) {
	s.flag("--entry", needs.Entry)
	for _, c := range needs.Constants {
		if bits, given := o.Specialization[c.ID]; given {
			s.flag("--spec", fmt.Sprintf("%d=%s", c.ID, Format(c.Type, bits)))
		}
	}
	if o.SubgroupSize != 0 {
		s.flag("--subgroup-size", fmt.Sprint(o.SubgroupSize))
	}
	if o.Strict {
		s.Flags = append(s.Flags, []string{"--strict"})
	}
}

func (s *saver) groups(d *lockstep.Dispatch) {
	groups := d.Groups
	for axis := 0; d.Indirect != nil && axis < len(groups); axis++ {
		groups[axis] = uint32(littleendian.Load(d.Indirect.Bytes()[d.IndirectOffset+4*axis:], 4))
	}
	s.flag("--groups", fmt.Sprintf("%d,%d,%d", groups[0], groups[1], groups[2]))
	if d.Base != [3]uint32{} {
		s.caveatf("the workgroups were numbered from %v", d.Base)
	}
}

func (s *saver) flag(name, value string) { s.Flags = append(s.Flags, []string{name, value}) }

func (s *saver) caveatf(format string, args ...any) {
	s.Caveats = append(s.Caveats, fmt.Sprintf(format, args...))
}

// file names a file after an ID, which holds none of the user's text.
func (s *saver) file(id string, content []byte) string {
	name := strings.NewReplacer(":", "-", "[", "-", "]", "").Replace(id) + ".bin"
	s.Files[name] = content
	return name
}

func (s *saver) resource(r *lockstep.Resource, bindings []lockstep.Binding) {
	bound, highest := 0, 0
	for _, b := range bindings {
		if b.Set != r.Set || b.Binding != r.Binding || r.Count != 0 && int(b.Index) >= r.Count {
			continue
		}
		id := r.ID()
		if r.IsArray {
			id += fmt.Sprintf("[%d]", b.Index)
		}
		switch {
		case r.Kind.IsBlock():
			s.block(id, "", r.Type, bufferOf(&b), r.Writable)
		case r.Kind.IsTexelBuffer():
			s.buffer(id, id, bufferOf(&b), r.Writable, ",format="+b.Format.Short())
		case r.Kind.HasImage() && b.Image != nil:
			s.image(id, r, &b)
		case r.Kind == lockstep.SamplerResource && b.Sampler != nil:
			s.flag("--bind", id+"=sampler:"+s.samplerWords(id, b.Sampler))
		default:
			continue
		}
		bound, highest = bound+1, max(highest, int(b.Index)+1)
	}
	if bound < cmp.Or(r.Count, highest, 1) {
		s.caveatf("%s had a null or unset descriptor, for which --auto stands in", r.ID())
		s.needsAuto = true
	}
}

// block saves the memory of a block in whole elements, as a .bin file must have it.
func (s *saver) block(root, path string, t *lockstep.Type, memory []byte, writable bool) {
	id, name := root+path, root
	if path != "" {
		name = fmt.Sprint("address-", len(s.buffers))
	}
	if array, offset := t.RuntimeArray(); len(memory) < t.Size {
		s.caveatf("%s had %d bytes, and is padded to the %d of its type", id, len(memory), t.Size)
		memory = append(bytes.Clone(memory), make([]byte, t.Size-len(memory))...)
	} else if array != nil && array.Stride > 0 {
		memory = memory[:len(memory)-(len(memory)-offset)%array.Stride]
	}
	if s.buffer(id, name, memory, writable, "") {
		s.findPointers(root, path, blockOver(t, len(memory)).typ, memory)
	}
}

// buffer binds memory, and reports whether it is met for the first time.
func (s *saver) buffer(id, name string, memory []byte, writable bool, options string) bool {
	for i := range s.buffers {
		other := &s.buffers[i]
		if !overlap(memory, other.memory) {
			continue
		}
		if isSame := &memory[0] == &other.memory[0] && len(memory) == len(other.memory); isSame && options == "" {
			other.writable = other.writable || writable
			s.flag("--bind", id+"=@"+other.id)
			return false
		}
		if writable || other.writable {
			s.caveatf("%s and %s shared memory, and are now apart", other.id, id)
		}
	}
	file := s.file(name, memory)
	s.buffers = append(s.buffers, savedBuffer{id, file, memory, writable})
	s.flag("--bind", id+"="+file+options)
	return true
}

func overlap(a, b []byte) bool {
	start := func(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }
	return max(start(a), start(b)) < min(start(a)+uintptr(len(a)), start(b)+uintptr(len(b)))
}

// copyWhatMayChange leaves alone what is only read, such as a model's weights.
func (s *saver) copyWhatMayChange() {
	for _, b := range s.buffers {
		if slices.ContainsFunc(s.buffers, func(other savedBuffer) bool { return other.writable && overlap(b.memory, other.memory) }) {
			s.Files[b.file] = bytes.Clone(b.memory)
		}
	}
}

// findPointers notes the device addresses in memory. A 64-bit integer or a pair of
// words counts as one if it leads into a buffer.
func (s *saver) findPointers(root, path string, t *lockstep.Type, memory []byte) {
	if s.reach == nil || len(s.pointers) > limits.CapturedAddresses || !mayHoldAddress(t) {
		return
	}
	switch t.Kind {
	case lockstep.KindStruct:
		for i, f := range t.Fields {
			s.findPointers(root, path+selector(t, i), f.Type, memory[min(f.Offset, len(memory)):])
		}
	case lockstep.KindArray:
		// Past this many, an array of integers is taken for data.
		for i := range min(t.Len, limits.CapturedAddresses+1) {
			s.findPointers(root, fmt.Sprintf("%s[%d]", path, i), t.Elem, memory[i*t.Stride:])
		}
	default:
		pointee := lockstep.RepeatedType(lockstep.KindArray, lockstep.ScalarType(lockstep.KindUint, 4), 0, 4)
		if t.Kind == lockstep.KindAddress {
			pointee = t.Elem
		}
		if reached := s.reach(littleendian.Load(memory, 8)); reached != nil && path != "" {
			s.pointers = append(s.pointers, savedPointer{root, path, reached, pointee})
		}
	}
}

func mayHoldAddress(t *lockstep.Type) bool {
	switch t.Kind {
	case lockstep.KindStruct:
		return true
	case lockstep.KindArray:
		return mayHoldAddress(t.Elem)
	case lockstep.KindVector:
		return t.Size == 8 && t.Len == 2 && t.Elem.Kind == lockstep.KindUint
	}
	return t.Kind == lockstep.KindAddress || t.Kind == lockstep.KindUint && t.Size == 8
}

// followPointers goes in the order of bindPointers, so that an alias follows its original.
func (s *saver) followPointers() {
	for followed := 0; len(s.pointers) > 0; followed++ {
		if followed == limits.CapturedAddresses {
			s.caveatf("only the first %d device addresses were followed", limits.CapturedAddresses)
			return
		}
		slices.SortStableFunc(s.pointers, func(a, b savedPointer) int { return cmp.Compare(len(a.path), len(b.path)) })
		p := s.pointers[0]
		s.pointers = s.pointers[1:]
		s.block(p.root, p.path, p.pointee, p.memory, true)
	}
}
