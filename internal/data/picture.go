package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// picture is the form of an image or a texel buffer. Its scalars are channels
// as a shader sees them, except that sRGB ones stay encoded, as in a PNG.
type picture struct {
	texel.Layout
	declared lockstep.ImageType
	channel  *lockstep.Type
	fields   []texel.Field
}

func newPicture(l texel.Layout, declared lockstep.ImageType) *picture {
	p := &picture{Layout: l.Normalized(), declared: declared, fields: l.Format.Fields()}
	size := 1
	for 8*size < int(p.fields[0].Bits) {
		size *= 2
	}
	switch l.Format.Numeric() {
	case texel.UInt:
		p.channel = lockstep.ScalarType(lockstep.KindUint, size)
	case texel.SInt:
		p.channel = lockstep.ScalarType(lockstep.KindInt, size)
	case texel.SFloat:
		p.channel = lockstep.ScalarType(lockstep.KindFloat, size)
	default:
		p.channel = lockstep.ScalarType(lockstep.KindFloat, 4)
	}
	return p
}

// axes returns how many of x, y and z an image has.
func axes(t lockstep.ImageType) int {
	switch t.Dim {
	case lockstep.Dim1D, lockstep.DimBuffer:
		return 1
	case lockstep.Dim3D:
		return 3
	}
	return 2
}

func isLayered(t lockstep.ImageType) bool { return t.Arrayed || t.Dim == lockstep.DimCube }

// shape returns the sizes of the first level from the slowest axis to the
// fastest, leaving out those that the image's type lacks.
func (p *picture) shape() []int {
	var shape []int
	if isLayered(p.declared) {
		shape = append(shape, int(p.Layers))
	}
	extent := p.Extent(0)
	for _, n := range slices.Backward(extent[:axes(p.declared)]) {
		shape = append(shape, int(n))
	}
	if p.declared.Multisampled {
		shape = append(shape, int(p.Samples))
	}
	if len(p.fields) > 1 {
		shape = append(shape, len(p.fields))
	}
	return shape
}

// tree covers the first level, the only one that a shader can write.
func (p *picture) tree() *lockstep.Type {
	t := p.channel
	for i, n := range slices.Backward(p.shape()) {
		kind := lockstep.KindArray
		if len(p.fields) > 1 && i == len(p.shape())-1 {
			kind = lockstep.KindVector
		}
		t = lockstep.RepeatedType(kind, t, n, t.Size)
	}
	return t
}

func (p *picture) isNormalized() bool {
	numeric := p.Format.Numeric()
	return numeric == texel.UNorm || numeric == texel.SRGB || numeric == texel.SNorm
}

// one returns the code that stands for 1 in a normalised channel.
func (p *picture) one(channel int) float64 {
	if p.Format.Numeric() == texel.SNorm {
		return float64(p.fields[channel].Mask() >> 1)
	}
	return float64(p.fields[channel].Mask())
}

// bounds returns the range of a channel.
func (p *picture) bounds(channel int) (least, most float64) {
	top := float64(p.fields[channel].Mask())
	switch p.Format.Numeric() {
	case texel.UNorm, texel.SRGB:
		return 0, 1
	case texel.SNorm:
		return -1, 1
	case texel.UInt:
		return 0, top
	case texel.SInt:
		return -(top + 1) / 2, (top - 1) / 2
	case texel.SFloat:
		return math.Inf(-1), math.Inf(1)
	}
	var largest [4]byte
	p.Format.Pack(largest[:], [4]float64{1e9, 1e9, 1e9})
	return 0, min(p.Format.Unpack(largest[:])[channel], 65408)
}

func (p *picture) texelWith(bytes []byte, i int) (one []byte, channel int) {
	size := p.Format.Size()
	return bytes[i/len(p.fields)*size:][:size], i % len(p.fields)
}

func (p *picture) typeOf(int) *lockstep.Type { return p.channel }

func (p *picture) get(bytes []byte, i int) scalar {
	one, channel := p.texelWith(bytes, i)
	field := p.fields[channel]
	switch p.Format.Numeric() {
	case texel.UInt, texel.SFloat:
		return scalar{p.channel, field.Get(one)}
	case texel.SInt:
		shift := 64 - field.Bits
		return scalar{p.channel, uint64(int64(field.Get(one)<<shift)>>shift) & mask(p.channel)}
	case texel.SRGB:
		return nearest(p.channel, float64(field.Get(one))/p.one(channel))
	}
	return nearest(p.channel, p.Format.Unpack(one)[channel])
}

func (p *picture) set(bytes []byte, i int, s scalar) error {
	one, channel := p.texelWith(bytes, i)
	field, numeric, x := p.fields[channel], p.Format.Numeric(), s.float()
	special := math.IsNaN(x) || math.IsInf(x, 1)
	if least, most := p.bounds(channel); !(x >= least && x <= most) && !(special && (numeric == texel.SFloat || numeric == texel.UFloat)) {
		return fmt.Errorf("%s is outside the range of %s, %g to %g", s, p.Format.Short(), least, most)
	}
	switch {
	case p.isNormalized():
		field.Set(one, uint64(int64(math.RoundToEven(x*p.one(channel)))))
	case numeric == texel.UFloat || numeric == texel.SharedExponent:
		rgba := p.Format.Unpack(one)
		rgba[channel] = x
		p.Format.Pack(one, rgba)
	default:
		field.Set(one, s.bits)
	}
	return nil
}

// path gives a texel's coordinates as a shader would, such as "(3, 7).g".
func (p *picture) path(i int) string {
	n, channel, level := uint32(i/len(p.fields)), i%len(p.fields), uint32(0)
	for int(n)*p.Format.Size() >= p.LevelOffset(level+1) {
		level++
	}
	n -= uint32(p.LevelOffset(level) / p.Format.Size())
	sample := n % p.Samples
	n /= p.Samples
	var parts []string
	extent := p.Extent(level)
	for _, size := range extent[:axes(p.declared)] {
		parts, n = append(parts, fmt.Sprint(n%size)), n/size
	}
	if isLayered(p.declared) {
		parts = append(parts, fmt.Sprint("layer ", n))
	}
	if p.declared.Multisampled {
		parts = append(parts, fmt.Sprint("sample ", sample))
	}
	if level > 0 {
		parts = append(parts, fmt.Sprint("level ", level))
	}
	return "(" + strings.Join(parts, ", ") + ")." + "rgba"[channel:channel+1]
}

// String describes the image, such as "64x64 rgba8".
func (p *picture) String() string {
	extent := p.Extent(0)
	text := joinSizes(extent[:axes(p.declared)]) + " " + p.Format.Short()
	for i, n := range [...]uint32{p.Layers, p.Levels, p.Samples} {
		if n > 1 {
			text += fmt.Sprintf(", %d %s", n, [...]string{"layers", "levels", "samples"}[i])
		}
	}
	return text
}

func joinSizes[T int | uint32](sizes []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
}

// reduce makes each level after the first from the one before, by a box filter.
func (p *picture) reduce(bytes []byte) {
	for level := uint32(1); level < p.Levels; level++ {
		extent := p.Extent(level)
		for n := range p.Layers * extent[2] * extent[1] * extent[0] {
			row := n / extent[0]
			at := texel.Place{X: n % extent[0], Y: row % extent[1], Z: row / extent[1] % extent[2], Layer: row / extent[1] / extent[2], Level: level}
			p.Format.Pack(bytes[p.Offset(at):], p.average(bytes, at))
		}
	}
}

func (p *picture) average(bytes []byte, at texel.Place) (mean [4]float64) {
	above := p.Extent(at.Level - 1)
	for corner := range uint32(8) {
		from := texel.Place{
			X: min(2*at.X+corner&1, above[0]-1), Y: min(2*at.Y+corner>>1&1, above[1]-1), Z: min(2*at.Z+corner>>2, above[2]-1),
			Layer: at.Layer, Level: at.Level - 1,
		}
		for channel, x := range p.Format.Unpack(bytes[p.Offset(from):]) {
			mean[channel] += float64(x / 8)
		}
	}
	return mean
}

// codeType returns the integer type of a normalised format whose channels are
// whole bytes in order, or nil.
func (p *picture) codeType() *lockstep.Type {
	bits := p.fields[0].Bits
	for i, field := range p.fields {
		if field.Bits != bits || field.Shift != uint8(i)*bits {
			return nil
		}
	}
	switch {
	case !p.isNormalized() || bits != 8 && bits != 16:
		return nil
	case p.Format.Numeric() == texel.SNorm:
		return lockstep.ScalarType(lockstep.KindInt, int(bits/8))
	}
	return lockstep.ScalarType(lockstep.KindUint, int(bits/8))
}

// codes is a normalised picture seen as its unsigned codes, which a PNG of the
// same depth holds with no conversion.
type codes struct {
	*picture
	code *lockstep.Type
}

// asCodes returns p as codes of size bytes, or p itself if it holds none such.
func (p *picture) asCodes(size int) form {
	if code := p.codeType(); code != nil && code.Kind == lockstep.KindUint && code.Size == size {
		return codes{p, code}
	}
	return p
}

func (c codes) typeOf(int) *lockstep.Type { return c.code }

func (c codes) get(bytes []byte, i int) scalar {
	return scalar{c.code, load(bytes[i*c.code.Size:], c.code.Size)}
}

func (c codes) set(bytes []byte, i int, s scalar) error {
	store(bytes[i*c.code.Size:], c.code.Size, s.bits)
	return nil
}

// steps returns how many of the format's own values lie between scalar i of two
// images, given the ULPs between them as a shader sees them.
func (p *picture) steps(a, b []byte, i int, ulps uint64) uint64 {
	first, channel := p.texelWith(a, i)
	second, _ := p.texelWith(b, i)
	switch {
	case p.isNormalized():
		return uint64(math.Round(math.Abs(p.get(a, i).float()-p.get(b, i).float()) * p.one(channel)))
	case p.Format.Numeric() == texel.UFloat:
		return gap(p.fields[channel].Get(first), p.fields[channel].Get(second))
	}
	return ulps
}
