package types

import (
	"fmt"
	"strconv"
)

var (
	scalarNames = [...]string{"bool", "abstract-int", "i32", "u32", "abstract-float", "f32", "f16"}
	spaceNames  = [...]string{"function", "private", "workgroup", "uniform", "storage", "immediate", "handle"}
	accessNames = [...]string{Read: "read", Write: "write", ReadWrite: "read_write"}
	dimNames    = [...]string{"1d", "2d", "3d", "cube"}
)

func (s Space) String() string  { return spaceNames[s] }
func (a Access) String() string { return accessNames[a] }

// String returns t as WGSL spells it.
func (t *Type) String() string {
	switch t.Kind {
	case KindVector:
		return "vec" + strconv.Itoa(t.Count) + "<" + t.Elem.String() + ">"
	case KindMatrix:
		return fmt.Sprintf("mat%dx%d<%s>", t.Count, t.Elem.Count, t.Scalar())
	case KindArray:
		if t.IsRuntimeSized() {
			return fmt.Sprintf("array<%s>", t.Elem)
		}
		return fmt.Sprintf("array<%s, %s>", t.Elem, t.countString())
	case KindBuffer:
		if t.IsRuntimeSized() {
			return "buffer"
		}
		return fmt.Sprintf("buffer<%s>", t.countString())
	case KindStruct:
		return t.Name
	case KindSubgroupMatrix:
		return t.subgroupMatrixString()
	case KindAtomic:
		return fmt.Sprintf("atomic<%s>", t.Elem)
	case KindPointer:
		return fmt.Sprintf("ptr<%s, %s, %s>", t.Space, t.Elem, t.Access)
	case KindReference:
		return fmt.Sprintf("ref<%s, %s, %s>", t.Space, t.Elem, t.Access)
	case KindTexture:
		return t.textureString()
	case KindSampler:
		if t.Image.Depth {
			return "sampler_comparison"
		}
		return "sampler"
	case KindVoid:
		return "void"
	}
	return scalarNames[t.Kind]
}

func (t *Type) countString() string {
	if t.Length != nil {
		return t.Length.Name
	}
	return strconv.Itoa(t.Count)
}

func (t *Type) textureString() string {
	switch name := t.Image.Generator(); {
	case t.Image.Format != "":
		return fmt.Sprintf("%s<%s, %s>", name, t.Image.Format, t.Access)
	case t.Image.Depth, t.Image.External:
		return name
	default:
		return fmt.Sprintf("%s<%s>", name, t.Elem)
	}
}

// Generator returns WGSL's name for the texture, without template arguments.
func (i Image) Generator() string {
	name := "texture_"
	switch {
	case i.External:
		return name + "external"
	case i.Format != "":
		name += "storage_"
	case i.Depth:
		name += "depth_"
	}
	if i.Multisampled {
		name += "multisampled_"
	}
	name += dimNames[i.Dim]
	if i.Arrayed {
		name += "_array"
	}
	return name
}
