package debug

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// Object is a variable or an image, or a part of one.
type Object struct {
	Name string

	space   ir.Space
	region  ir.RegionID
	address uint64
	layout  *types.Layout // nil for an image or a texel
	length  int           // of a runtime array in it
	image   texel.Layout
	isTexel bool
}

// objectAt returns all of a region, as a site sees it. It has no layout if only addresses reach it.
func (k *Kernel) objectAt(site ir.SiteID, space ir.Space, region ir.RegionID) Object {
	o := Object{space: space, region: region, image: k.Images[region]}
	if o.Name, o.layout = k.Contents(site, region); o.layout == nil {
		return o
	}
	tail, offset := o.layout, uint64(0)
	for len(tail.Fields) > 0 {
		last := tail.Fields[len(tail.Fields)-1]
		tail, offset = last.Layout, offset+last.Offset
	}
	if size := uint64(len(k.Job.Region(region))); tail.Type.IsRuntimeArray() && size > offset {
		o.length = int((size - offset) / max(tail.Stride, 1))
	}
	return o
}

// Len returns the number of members or elements. Those of an image are its texels.
func (o Object) Len() int {
	switch {
	case o.isTexel:
		return 0
	case o.layout == nil:
		return o.image.Texels()
	case o.layout.Type.IsRuntimeArray():
		return o.length
	case o.layout.Type.Kind <= types.Pointer:
		return 0
	}
	return o.layout.Type.Children()
}

// IsArray reports whether the children have numbers for names.
func (o Object) IsArray() bool { return o.layout == nil || o.layout.Type.Kind == types.Array }

// Child returns a member or an element.
func (o Object) Child(i int) Object {
	if o.layout == nil {
		return o.texelAt(uint64(i * o.image.Format.Size()))
	}
	t, f := o.layout.Type, o.layout.Child(i)
	step := lower.Selector(t, uint64(i))
	if t.Kind == types.Struct && o.Name == t.Name && o.space != ir.Private && step != "" { // a block without an instance name
		o.Name, step = "", step[1:]
	}
	o.Name, o.layout, o.address = o.Name+step, f.Layout, o.address+f.Offset
	return o
}

// unwrapped passes over a block of one member, unless the source names both.
func (o Object) unwrapped() Object {
	for o.layout != nil && len(o.layout.Fields) == 1 && (o.Child(0).Name == o.Name || o.Name == o.layout.Type.Name && o.space == ir.Buffer) {
		o = o.Child(0)
	}
	return o
}

// texelAt returns the texel of an image at an address.
func (o Object) texelAt(address uint64) Object {
	var params texel.Params
	params.SetView(&texel.View{Image: o.image})
	p := params.Locate(uint32(min(address, ir.MaxRegionSize)))
	var words []string
	for _, axis := range o.axes(&p) {
		words = append(words, fmt.Sprint(*axis.at))
	}
	o.Name += "[" + strings.Join(words, ",") + "]"
	o.address, o.isTexel = address, true
	return o
}

type axis struct {
	name  string
	at    *uint32
	count uint32
}

// axes returns the coordinates of p that an image has, in the order that they are written.
func (o Object) axes(p *texel.Place) []axis {
	e := o.image.Extent(p.Level)
	all := []axis{
		{"x", &p.X, e[0]}, {"y", &p.Y, e[1]}, {"z", &p.Z, e[2]},
		{"layer", &p.Layer, o.image.Layers}, {"sample", &p.Sample, o.image.Samples}, {"level", &p.Level, o.image.Levels},
	}
	full := map[string]bool{"x": true, "y": o.image.Height > 1 || o.image.Depth > 1, "z": o.image.Depth > 1}
	return slices.DeleteFunc(all, func(a axis) bool { return !full[a.name] && a.count <= 1 })
}

func (o Object) size() uint64 {
	switch {
	case o.isTexel:
		return uint64(o.image.Format.Size())
	case o.layout == nil || o.layout.Type.IsRuntimeArray():
		return ir.MaxRegionSize
	}
	return o.layout.Size
}

func (k *Kernel) spanOfObject(o Object) span { return k.spanOf(o.space, o.region, o.address, o.size()) }

// memory gives the bits of size bytes at an address of a region.
type memory func(address, size uint64) uint64

// memoryAt returns bytes that lie at start, with zeros all around.
func memoryAt(start uint64, bytes []byte) memory {
	return func(address, size uint64) uint64 {
		var word [8]byte
		if at := address - start; address >= start && at < uint64(len(bytes)) {
			copy(word[:min(size, 8)], bytes[at:])
		}
		return binary.LittleEndian.Uint64(word[:])
	}
}

// format spells the value of o, or the start of a long one.
func (o Object) format(m memory) string {
	const most = 8
	var parts []string
	switch {
	case o.isTexel:
		for _, x := range o.channels(m) {
			parts = append(parts, formatChannel(x, o.image.Format))
		}
		if len(parts) == 1 {
			return parts[0]
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case o.layout != nil && o.layout.Type.Kind <= types.Pointer:
		return formatScalar(o.layout.Type, m(o.address, o.layout.Size))
	}
	length := 0
	for i := range o.Len() {
		if i == most || length > 10*most {
			parts = append(parts, "…")
			break
		}
		part := o.Child(i).format(m)
		if o.layout != nil && o.layout.Type.Kind == types.Struct && o.layout.Type.Members[i].Name != "" {
			part = o.layout.Type.Members[i].Name + ": " + part
		}
		parts, length = append(parts, part), length+len(part)
	}
	brackets := "()"
	if o.IsArray() {
		brackets = "[]"
	} else if o.layout.Type.Kind == types.Struct {
		brackets = "{}"
	}
	return brackets[:1] + strings.Join(parts, ", ") + brackets[1:]
}

func (o Object) channels(m memory) []float64 {
	bytes := make([]byte, o.size())
	for i := range bytes {
		bytes[i] = byte(m(o.address+uint64(i), 1))
	}
	rgba := o.image.Format.Unpack(bytes)
	return rgba[:o.image.Format.Channels()]
}

func formatChannel(x float64, f texel.Format) string {
	if f.Numeric().IsInteger() {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return formatFloat(x, 32)
}

func formatScalar(t *types.Type, bits uint64) string {
	switch spare := 64 - t.Width; {
	case t.Kind == types.Bool:
		return strconv.FormatBool(bits != 0)
	case t.Kind == types.Pointer:
		return "0x" + strconv.FormatUint(bits, 16)
	case t.Kind == types.Float:
		return formatFloat(decodeFloat(t, bits&t.Mask()), max(int(t.Width), 32))
	case t.Signed:
		return strconv.FormatInt(int64(bits<<spare)>>spare, 10)
	}
	return strconv.FormatUint(bits&t.Mask(), 10)
}

func decodeFloat(t *types.Type, bits uint64) float64 {
	half := func(bits uint64) float64 { return float64(float16.Frombits(uint16(bits)).Float32()) }
	switch {
	case t.Encoding == types.BFloat16:
		return float64(math.Float32frombits(uint32(bits << 16)))
	case t.Encoding == types.Float8E5M2:
		return half(bits << 8)
	case t.Encoding == types.Float8E4M3 && bits&0x7f == 0x7f:
		return math.NaN()
	case t.Encoding == types.Float8E4M3:
		return half(bits&0x80<<8|bits&0x7f<<7) * 256 // a float16's exponent has a bias that is 8 more
	case t.Width == 16:
		return half(bits)
	case t.Width == 32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func formatFloat(x float64, width int) string {
	if x == 0 || math.Abs(x) >= 1e-5 && math.Abs(x) < 1e15 {
		return strconv.FormatFloat(x, 'f', -1, width)
	}
	return strconv.FormatFloat(x, 'e', -1, width)
}

// Value is something with a name, and what it held.
type Value struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (v Value) String() string { return v.Name + " = " + v.Value }

// parts returns the largest objects that an access covers, in order.
func (k *Kernel) parts(a *access) []Object {
	root, size := k.objectAt(a.Site, a.Access.Space, a.region), Size(a.Instr)
	if root.image.Format != 0 {
		return []Object{root.texelAt(a.address)}
	}
	// Bytes that have no type of their own take that of the instruction.
	scalar := &types.Layout{Type: k.ScalarAt(a.Instr), Size: uint64(a.Access.Size)}
	var found []Object
	if root.layout != nil {
		found = appendParts(nil, root, a.address, a.address+size, scalar)
	}
	if len(found) > 0 {
		return found
	}
	for at := a.address; at < a.address+size; at += scalar.Size {
		found = append(found, Object{Name: k.Element(a.Site, a.region, at), space: a.Access.Space, region: a.region, address: at, layout: scalar})
	}
	return found
}

// appendParts follows an index past the end of an array too, so that a stray access has a name.
// Of a scalar that the access covers only in part, it gives the bytes, as pieces of the access's own type.
func appendParts(found []Object, o Object, start, end uint64, piece *types.Layout) []Object {
	l := o.layout
	switch isArray := l.Type.Kind == types.Array; {
	case o.address >= end:
	case start <= o.address && o.address+l.Size <= end && !isArray && len(l.Fields) != 1 && l.Size > 0:
		found = append(found, o)
	case l.Type.Kind <= types.Pointer:
		for at := max(start, o.address); at < min(end, o.address+l.Size); at += piece.Size {
			name := fmt.Sprintf("%s bytes %d:%d", o.Name, at-o.address, at-o.address+piece.Size)
			found = append(found, Object{Name: name, space: o.space, region: o.region, address: at, layout: piece})
		}
	case isArray:
		stride := max(l.Stride, 1)
		for i := (max(start, o.address) - o.address) / stride; o.address+i*stride < end && i < types.Huge/stride; i++ {
			found = appendParts(found, o.Child(int(i)), start, end, piece)
		}
	default:
		for i := range o.Len() {
			if c := o.Child(i); c.address+c.size() > start || len(l.Fields) == 1 {
				found = appendParts(found, c, start, end, piece)
			}
		}
	}
	return found
}

// values describes bytes that an access moved. With a span, it keeps to the parts that overlap it.
func (k *Kernel) values(a *access, bytes []byte, within *span) (values []Value) {
	for _, o := range k.parts(a) {
		if within == nil || within.overlaps(k.spanOfObject(o)) {
			values = append(values, Value{o.Name, o.format(memoryAt(a.address, bytes))})
		}
	}
	return values
}
