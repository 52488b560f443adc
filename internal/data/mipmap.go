package data

import "github.com/lockstep/lockstep/internal/base/texel"

// reduce makes each level after the first from the one before, by a box filter.
func (p *picture) reduce(bytes []byte) {
	for level := uint32(1); level < p.Levels; level++ {
		extent := p.Extent(level)
		for row := range p.Layers * extent[2] * extent[1] {
			p.reduceRow(bytes, texel.Place{Y: row % extent[1], Z: row / extent[1] % extent[2], Layer: row / extent[1] / extent[2], Level: level})
		}
	}
}

// reduceRow sets each texel of the row that starts at a place to the mean of those that it covers.
func (p *picture) reduceRow(bytes []byte, at texel.Place) {
	above, size := p.Extent(at.Level-1), p.Format.Size()*int(p.Samples)
	var rows [4][]byte
	for i := range uint32(4) {
		from := texel.Place{Y: min(2*at.Y+i&1, above[1]-1), Z: min(2*at.Z+i>>1, above[2]-1), Layer: at.Layer, Level: at.Level - 1}
		rows[i] = bytes[p.Offset(from):]
	}
	to := bytes[p.Offset(at):]
	for x := range int(p.Extent(at.Level)[0]) {
		var corners [8][4]float64
		var mean [4]float64
		for i := range corners {
			if i >= 4 && above[2] == 1 {
				corners[i] = corners[i-4]
			} else {
				corners[i] = p.Format.Unpack(rows[i>>1][min(2*x+i&1, int(above[0])-1)*size:])
			}
			for channel, value := range &corners[i] {
				mean[channel] += float64(value / 8)
			}
		}
		p.Format.Pack(to[x*size:], mean)
	}
}
