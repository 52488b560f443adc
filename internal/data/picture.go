package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/littleendian"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// picture is the form of an image or a texel buffer. Its scalars are channels
// as a shader sees them, except that sRGB ones stay encoded, as in a PNG.
type picture struct {
	texel.Layout
	declared lockstep.ImageType
	channel  *lockstep.Type
	fields   []texel.Field
	numeric  texel.Numeric
	// stored is the type of the channels in memory, if they are whole numbers of bytes in order.
	stored *lockstep.Type
	ranges [4]struct{ least, most float64 } // of the channels
}

func newPicture(l texel.Layout, declared lockstep.ImageType) *picture {
	p := &picture{Layout: l.Normalized(), declared: declared, fields: l.Format.Fields(), numeric: l.Format.Numeric()}
	size := 1
	for 8*size < int(p.fields[0].Bits) {
		size *= 2
	}
	kind := lockstep.KindUint
	switch p.numeric {
	case texel.SInt, texel.SNorm:
		kind = lockstep.KindInt
	case texel.SFloat:
		kind = lockstep.KindFloat
	}
	p.stored, p.channel = lockstep.ScalarType(kind, size), lockstep.ScalarType(lockstep.KindFloat, 4)
	if p.numeric.IsInteger() || p.numeric == texel.SFloat {
		p.channel = p.stored
	}
	for i, field := range p.fields {
		p.ranges[i].least, p.ranges[i].most = p.bounds(i)
		if int(field.Bits) != 8*size || int(field.Shift) != 8*size*i || l.Format.Size() != size*len(p.fields) {
			p.stored = nil
		}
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
	return p.numeric == texel.UNorm || p.numeric == texel.SRGB || p.numeric == texel.SNorm
}

// one returns the code that stands for 1 in a normalised channel.
func (p *picture) one(channel int) float64 {
	if p.numeric == texel.SNorm {
		return float64(p.fields[channel].Mask() >> 1)
	}
	return float64(p.fields[channel].Mask())
}

// bounds returns the range of a channel.
func (p *picture) bounds(channel int) (least, most float64) {
	top := float64(p.fields[channel].Mask())
	switch p.numeric {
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

// texelWith returns the texel that holds scalar i.
func (p *picture) texelWith(bytes []byte, i int) []byte {
	size := p.Format.Size()
	return bytes[i/len(p.fields)*size:][:size]
}

// channelOf returns which of its texel's channels scalar i is.
func (p *picture) channelOf(i int) int {
	if len(p.fields) == 3 {
		return i % 3
	}
	return i & (len(p.fields) - 1)
}

// code returns the bits that hold scalar i.
func (p *picture) code(bytes []byte, i int) uint64 {
	if p.stored != nil {
		return littleendian.Load(bytes[i*p.stored.Size:], p.stored.Size)
	}
	return p.fields[p.channelOf(i)].Get(p.texelWith(bytes, i))
}

func (p *picture) setCode(bytes []byte, i int, code uint64) {
	if p.stored != nil {
		littleendian.Store(bytes[i*p.stored.Size:], p.stored.Size, code)
	} else {
		p.fields[p.channelOf(i)].Set(p.texelWith(bytes, i), code)
	}
}

func (p *picture) typeOf(int) *lockstep.Type { return p.channel }

func (p *picture) dense() *lockstep.Type {
	if p.stored != p.channel {
		return nil
	}
	return p.stored
}

func (p *picture) get(bytes []byte, i int) scalar {
	switch channel := p.channelOf(i); p.numeric {
	case texel.UInt, texel.SFloat:
		return scalar{p.channel, p.code(bytes, i)}
	case texel.SInt:
		shift := 64 - p.fields[channel].Bits
		return scalar{p.channel, uint64(int64(p.code(bytes, i)<<shift)>>shift) & mask(p.channel)}
	case texel.UNorm, texel.SRGB:
		return nearest(p.channel, float64(p.code(bytes, i))/p.one(channel))
	default:
		return nearest(p.channel, p.Format.Unpack(p.texelWith(bytes, i))[channel])
	}
}

func (p *picture) set(bytes []byte, i int, s scalar) error {
	channel, x := p.channelOf(i), s.float()
	special := math.IsNaN(x) || math.IsInf(x, 1)
	if r := p.ranges[channel]; !(x >= r.least && x <= r.most) && !(special && (p.numeric == texel.SFloat || p.numeric == texel.UFloat)) {
		return fmt.Errorf("%s is outside the range of %s, %g to %g", s, p.Format.Short(), r.least, r.most)
	}
	switch {
	case p.isNormalized():
		p.setCode(bytes, i, uint64(int64(math.RoundToEven(x*p.one(channel)))))
	case p.numeric == texel.UFloat || p.numeric == texel.SharedExponent:
		one := p.texelWith(bytes, i)
		rgba := p.Format.Unpack(one)
		rgba[channel] = x
		p.Format.Pack(one, rgba)
	default:
		p.setCode(bytes, i, s.bits)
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

// codes is a normalised picture seen as its unsigned codes, which a PNG or a
// NumPy file of the same depth holds with no conversion.
type codes struct{ *picture }

// asCodes returns p as codes of a type, or p itself if it holds none such.
func (p *picture) asCodes(code *lockstep.Type) form {
	if p.isNormalized() && p.stored != nil && code.Kind == lockstep.KindUint && sameScalar(p.stored, code) {
		return codes{p}
	}
	return p
}

func (c codes) typeOf(int) *lockstep.Type      { return c.stored }
func (c codes) dense() *lockstep.Type          { return c.stored }
func (c codes) get(bytes []byte, i int) scalar { return scalar{c.stored, c.code(bytes, i)} }

func (c codes) set(bytes []byte, i int, s scalar) error {
	c.setCode(bytes, i, s.bits)
	return nil
}

// steps returns how many of the format's own values lie between scalar i of two
// images, which a shader sees as x and y.
func (p *picture) steps(a, b []byte, i int, x, y scalar) uint64 {
	switch {
	case p.isNormalized():
		return uint64(math.Round(math.Abs(x.float()-y.float()) * p.one(p.channelOf(i))))
	case p.numeric == texel.UFloat:
		return gap(p.code(a, i), p.code(b, i))
	}
	return gap(x.rank(), y.rank())
}
