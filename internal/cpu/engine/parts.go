package engine

import "sync"

// Part is a named range of an allocation, such as a buffer of a Vulkan application.
type Part struct {
	Name       string
	Start, End int
}

// Parts names what device addresses reach. A part outlives its buffer, to name a stale address.
type Parts struct {
	mu      sync.Mutex
	byStart map[int]datedPart
	count   int
}

type datedPart struct {
	Part
	date int
}

// Add replaces any part with the same start.
func (p *Parts) Add(part Part) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count++; p.byStart == nil {
		p.byStart = map[int]datedPart{}
	}
	p.byStart[part.Start] = datedPart{part, p.count}
}

// At returns the latest part that holds a byte, or the zero Part.
func (p *Parts) At(offset int) Part {
	p.mu.Lock()
	defer p.mu.Unlock()
	var latest datedPart
	for _, each := range p.byStart {
		if each.Start <= offset && offset < each.End && each.date > latest.date {
			latest = each
		}
	}
	return latest.Part
}
