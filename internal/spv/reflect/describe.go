package reflect

import (
	"fmt"
	"strings"
)

// All returns the resources, and then the push constants if there are any.
func (n *Interface) All() []*Resource {
	all := make([]*Resource, len(n.Resources), len(n.Resources)+1)
	for i := range n.Resources {
		all[i] = &n.Resources[i]
	}
	if n.Push != nil {
		all = append(all, n.Push)
	}
	return all
}

// Exceeds says which common limits of devices the entry point is past. The
// lower is what Vulkan 1.0 guarantees ("Required Limits"), and the higher what
// desktop GPUs can be relied on for.
func (n *Interface) Exceeds() []string {
	push := 0
	if n.Push != nil {
		push = n.Push.Type.Size
	}
	size := n.WorkgroupSize
	past := []string{}
	for _, limit := range []struct {
		what                      string
		need, guaranteed, desktop int
	}{
		{"invocations in a workgroup", int(size[0]) * int(size[1]) * int(size[2]), 128, 1024},
		{"invocations along z", int(size[2]), 64, 64},
		{"bytes of workgroup memory", n.WorkgroupMemory, 16 << 10, 32 << 10},
		{"bytes of push constants", push, 128, 256},
	} {
		if limit.need > limit.desktop {
			past = append(past, fmt.Sprintf("%d %s are more than the %d of many desktop GPUs", limit.need, limit.what, limit.desktop))
		} else if limit.need > limit.guaranteed {
			past = append(past, fmt.Sprintf("%d %s are more than the %d that Vulkan 1.0 guarantees", limit.need, limit.what, limit.guaranteed))
		}
	}
	return past
}

// TypeName spells the type of a resource, with the number of its descriptors.
func (r *Resource) TypeName() string {
	var name string
	switch {
	case r.Kind.IsBlock():
		name = r.Type.String()
	case r.Kind != Sampler:
		name = r.Image.String()
	}
	switch {
	case r.Count == 0:
		return strings.TrimSpace(name + " [any number]")
	case r.IsArray:
		return strings.TrimSpace(fmt.Sprintf("%s [%d]", name, r.Count))
	}
	return name
}

func (t ImageType) String() string {
	name := t.Dim.String()
	for i, has := range [...]bool{t.Arrayed, t.Multisampled, t.Depth} {
		if has {
			name += [...]string{" array", " multisampled", " depth"}[i]
		}
	}
	if t.Format != 0 {
		return name + " " + t.Format.Short()
	}
	return name + " of " + t.Sampled.String()
}

// Member is a field of a block at any depth.
type Member struct {
	Path string `json:"path"` // such as "lights[].colour"
	Type string `json:"type"`
	// Offset is from the start of the block, in the first element of any array.
	Offset       int  `json:"offset"`
	Stride       int  `json:"stride,omitempty"`
	MatrixStride int  `json:"matrix_stride,omitempty"`
	RowMajor     bool `json:"row_major,omitempty"`
}

// mostMembers ends a listing, since structs that each hold two of the last are exponentially many.
const mostMembers = 4096

// Members lists the fields of a struct, each before its own.
func (t *Type) Members() []Member { return t.appendMembers(nil, "", 0) }

func (t *Type) appendMembers(members []Member, prefix string, offset int) []Member {
	for _, f := range t.Fields {
		if len(members) >= mostMembers {
			break
		}
		m := Member{Path: strings.Trim(prefix+"."+f.Name, "."), Type: f.Type.String(), Offset: offset + f.Offset}
		inner, path := f.Type, m.Path
		if inner.IsWrapper() { // its field has the same path
			members = inner.appendMembers(members, path, m.Offset)
			continue
		}
		if inner.Kind == Array {
			m.Stride = inner.Stride
		}
		for inner.Kind == Array {
			inner, path = inner.Elem, path+"[]"
		}
		if inner.Kind == Matrix {
			m.MatrixStride, m.RowMajor = max(inner.Stride, inner.Elem.Stride), inner.Elem.Stride > inner.Stride
		}
		members = inner.appendMembers(append(members, m), path, m.Offset)
	}
	return members
}
