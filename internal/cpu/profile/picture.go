package profile

import (
	"fmt"
	"slices"
)

// picture is a drawing of one subgroup: its lanes along the top, each joined to what it wants below.
type picture struct {
	Title, Caption string
	Height         float64
	Boxes          []box
	Wires          []wire
	Labels         []label
}

type box struct {
	X, Y, W, H float64
	Class      string
}

// wire runs from the lanes down to the memory.
type wire struct {
	From, To float64
	Class    string
}

type label struct {
	X, Y   float64
	Text   string
	Anchor string
}

// The page's template has the same measures.
const (
	pictureWidth = 480
	laneTop      = 16
	laneHeight   = 14
	memoryTop    = 104
)

func verdict(bad bool) string {
	if bad {
		return "bad"
	}
	return "good"
}

// newPicture draws the lanes of a sample, and returns the middle of each.
func (p *Profile) newPicture(title string, s *sample) (*picture, func(request) float64) {
	pic := &picture{Title: title, Height: laneTop + laneHeight + 2, Caption: "The subgroup of " + p.kernel.Name(s.Invocation) + "."}
	pitch := pictureWidth / float64(p.SubgroupSize)
	for lane := range p.SubgroupSize {
		class := "idle"
		if slices.ContainsFunc(s.lanes, func(r request) bool { return r.lane == lane }) {
			class = "lane"
		}
		pic.Boxes = append(pic.Boxes, box{pitch * (float64(lane) + 0.08), laneTop, pitch * 0.84, laneHeight, class})
	}
	pic.ends(laneTop-5, "lane 0", fmt.Sprint(p.SubgroupSize-1))
	return pic, func(r request) float64 { return pitch * (float64(r.lane) + 0.5) }
}

// ends labels both ends of a row.
func (pic *picture) ends(y float64, left, right string) {
	pic.Labels = append(pic.Labels, label{1, y, left, "start"}, label{pictureWidth - 1, y, right, "end"})
	pic.Height = max(pic.Height, y+4)
}

func sortedAddresses(s *sample) []uint64 {
	var addresses []uint64
	for _, r := range s.lanes {
		addresses = append(addresses, r.address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// drawBanks stacks under each bank the words that are wanted from it.
func (p *Profile) drawBanks(s *sample) *picture {
	const pitch, bankHeight, tallest = pictureWidth / banks, 14, 160
	pic, middle := p.newPicture(fmt.Sprintf("Lanes against banks: %d passes, at best %d", s.units, s.idealUnits), s)
	var wanted [banks]uint64
	eachUnit(sortedAddresses(s), s.size, bankBytes, func(word uint64) { wanted[word%banks]++ })
	step := min(10, tallest/float64(s.units))
	for bank, words := range wanted {
		x := pitch * float64(bank)
		pic.Boxes = append(pic.Boxes, box{x + 1.2, memoryTop, pitch - 2.4, bankHeight, "idle"})
		for i := range words {
			pic.Boxes = append(pic.Boxes, box{x + 1.2, memoryTop + bankHeight + 3 + step*float64(i), pitch - 2.4, step * 0.8, verdict(i >= s.idealUnits)})
		}
	}
	for _, r := range s.lanes {
		bank := r.address / bankBytes % banks
		pic.Wires = append(pic.Wires, wire{middle(r), pitch * (float64(bank) + 0.5), verdict(wanted[bank] > s.idealUnits || s.collisions > 0)})
	}
	pic.ends(memoryTop+bankHeight+step*float64(s.units)+16, "bank 0", fmt.Sprint(banks-1))
	pic.Caption += " Under each bank are the words that it must give, one in each pass."
	return pic
}

// drawSectors shows each sector that is touched as a column, with the bytes that are used filled in.
func (p *Profile) drawSectors(s *sample) *picture {
	const height, widest = 64, 48
	pic, middle := p.newPicture(fmt.Sprintf("Lanes against sectors: %d touched, at best %d", s.units, s.idealUnits), s)
	addresses, class := sortedAddresses(s), verdict(s.units > s.idealUnits || s.collisions > 0)
	var sectors []uint64
	eachUnit(addresses, s.size, sectorBytes, func(sector uint64) { sectors = append(sectors, sector) })
	pitch := min(widest, pictureWidth/float64(len(sectors)))
	left := func(address uint64) float64 {
		i, _ := slices.BinarySearch(sectors, address/sectorBytes)
		return (pictureWidth-pitch*float64(len(sectors)))/2 + pitch*(float64(i)+0.08)
	}
	for _, sector := range sectors {
		pic.Boxes = append(pic.Boxes, box{left(sector * sectorBytes), memoryTop, pitch * 0.84, height, "idle"})
	}
	for _, start := range addresses {
		for at, end := start, start+s.size; at < end; at += sectorBytes - at%sectorBytes {
			bytes := min(end-at, sectorBytes-at%sectorBytes)
			pic.Boxes = append(pic.Boxes, box{left(at), memoryTop + float64(at%sectorBytes*height/sectorBytes), pitch * 0.84, float64(bytes*height/sectorBytes) - 0.5, class})
		}
	}
	for _, r := range s.lanes {
		pic.Wires = append(pic.Wires, wire{middle(r), left(r.address) + pitch*0.42, class})
	}
	pic.ends(memoryTop+height+14, fmt.Sprint("from byte ", uint32(addresses[0])), fmt.Sprint("to ", uint32(addresses[len(addresses)-1]+s.size-1)))
	pic.Caption += " Each column is 32 bytes that are moved whole. The filled part is used."
	return pic
}

// pictures draws the worst subgroup of a line, for each thing that it does.
func (p *Profile) pictures(l *Line) (all []*picture) {
	if s := &l.shared.worst; s.lanes != nil {
		all = append(all, p.drawBanks(s))
	}
	if s := &l.buffers.worst; s.lanes != nil {
		all = append(all, p.drawSectors(s))
	}
	if s := &l.lanes.worst; s.lanes != nil && (all == nil || l.Active < 1) {
		pic, _ := p.newPicture(fmt.Sprintf("Active lanes: %d of %d at the fewest", len(s.lanes), p.SubgroupSize), s)
		all = append(all, pic)
	}
	return all
}
