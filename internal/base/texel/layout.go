package texel

import (
	"errors"
	"fmt"
	"math/bits"
)

// Layout says where the texels of an image or texel buffer lie. They are tightly
// packed, and from slowest to fastest their indices are: level, layer, z, y, x,
// sample. The layers of a cube are its faces, six for each cube. Counts that are
// zero mean one.
type Layout struct {
	Format                  Format
	Width, Height, Depth    uint32 // of level 0
	Layers, Levels, Samples uint32
}

// The largest image.
const (
	MaxLevels = 16
	MaxSize   = 1<<31 - 1 // in bytes
)

// Normalized returns l with ones for its zero counts.
func (l Layout) Normalized() Layout {
	return Layout{l.Format, max(l.Width, 1), max(l.Height, 1), max(l.Depth, 1), max(l.Layers, 1), max(l.Levels, 1), max(l.Samples, 1)}
}

// Validate says why no such image can exist. The other methods need a valid layout.
func (l Layout) Validate() error {
	l = l.Normalized()
	most := min(uint32(bits.Len32(max(l.Width, l.Height, l.Depth))), MaxLevels)
	switch {
	case !l.Format.Valid():
		return fmt.Errorf("the image format %s is not supported", l.Format)
	case l.Levels > most:
		return fmt.Errorf("a %dx%dx%d image has at most %d mip levels, not %d", l.Width, l.Height, l.Depth, most, l.Levels)
	case l.Samples > 64 || bits.OnesCount32(l.Samples) != 1:
		return fmt.Errorf("the number of samples must be a power of two up to 64, not %d", l.Samples)
	case l.Samples > 1 && l.Levels > 1:
		return errors.New("a multisampled image has only one mip level")
	}
	size := uint64(l.Format.Size())
	for _, n := range [...]uint32{l.Width, l.Height, l.Depth, l.Layers, l.Samples} {
		size = min(size*uint64(n), MaxSize+1)
	}
	if size > MaxSize || l.Size() > MaxSize {
		return fmt.Errorf("the image is larger than the limit of %d bytes", MaxSize)
	}
	return nil
}

// Extent returns the width, height and depth of a level.
func (l Layout) Extent(level uint32) [3]uint32 {
	return [3]uint32{max(l.Width>>level, 1), max(l.Height>>level, 1), max(l.Depth>>level, 1)}
}

// start returns the number of texels before a level, each sample counting as one.
func (l Layout) start(level uint32) int {
	texels := 0
	for i := range level {
		e := l.Extent(i)
		texels += int(e[0]) * int(e[1]) * int(e[2])
	}
	return texels * int(max(l.Layers, 1)) * int(max(l.Samples, 1))
}

// Texels returns the number of texels in all levels, each sample counting as one.
func (l Layout) Texels() int { return l.start(max(l.Levels, 1)) }

// Size returns the number of bytes in the image.
func (l Layout) Size() int { return l.Texels() * l.Format.Size() }

// LevelOffset returns the first byte of a level, or for l.Levels the end of the last.
func (l Layout) LevelOffset(level uint32) int { return l.start(level) * l.Format.Size() }

// FromLevel returns the layout of the bytes from LevelOffset(base) on: a view
// whose first level is base.
func (l Layout) FromLevel(base uint32) Layout {
	e := l.Extent(base)
	l.Width, l.Height, l.Depth, l.Levels = e[0], e[1], e[2], max(l.Levels, 1)-base
	return l
}

// Place names one sample of one texel.
type Place struct{ X, Y, Z, Layer, Level, Sample uint32 }

// Offset returns the first byte of the texel at p, which must be inside the image.
func (l Layout) Offset(p Place) int {
	e := l.Extent(p.Level)
	index := ((p.Layer*e[2]+p.Z)*e[1]+p.Y)*e[0] + p.X
	return l.LevelOffset(p.Level) + int(index*max(l.Samples, 1)+p.Sample)*l.Format.Size()
}
