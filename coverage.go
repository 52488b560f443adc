package lockstep

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/cpu"
)

// Coverage gathers what has run of the programs that have it in their [Options].
// The zero value is ready to use, and is safe for concurrent use.
type Coverage struct {
	mu         sync.Mutex
	points     []CoveragePoint
	index      map[CoveragePoint]int // in points, by all but Ran
	changes    uint64
	generation uint64
}

// CoveragePoint is something in a shader that can run.
type CoveragePoint struct {
	Kind string // StatementPoint, BranchPoint or BarrierPoint
	File string
	// Index tells apart those of one kind on a line. In a module without lines,
	// Line is zero and Index is that of the instruction.
	Line, Index int
	Way         int // which way out of a branch it is
	Ran         bool
}

// The kinds of CoveragePoint.
const (
	StatementPoint = "statement" // the part of a line that runs as one
	BranchPoint    = "branch"
	BarrierPoint   = "barrier"
)

// Points returns those of every program that has been compiled.
func (c *Coverage) Points() []CoveragePoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.points)
}

// Add merges points, such as those of another process.
func (c *Coverage) Add(points ...CoveragePoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index == nil {
		c.index = map[CoveragePoint]int{}
	}
	for _, p := range points {
		key := p
		key.Ran = false
		switch i, known := c.index[key]; {
		case !known:
			c.index[key], c.points = len(c.points), append(c.points, p)
		case p.Ran && !c.points[i].Ran:
			c.points[i].Ran = true
		default:
			continue
		}
		c.changes++
	}
}

// Changes returns a number that grows whenever Points would give something new.
func (c *Coverage) Changes() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changes
}

// Reset forgets that anything has run. No dispatch may be running.
func (c *Coverage) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.points {
		c.points[i].Ran = false
	}
	c.changes++
	c.generation++
}

// cpuCoverage puts a Coverage into the device's own terms.
type cpuCoverage struct{ *Coverage }

func (c *Coverage) forCPU() cpu.Coverage {
	if c == nil {
		return nil
	}
	return cpuCoverage{c}
}

func (c cpuCoverage) Add(points []cpu.Point) {
	public := make([]CoveragePoint, len(points))
	for i, p := range points {
		public[i] = CoveragePoint(p)
	}
	c.Coverage.Add(public...)
}

func (c cpuCoverage) Generation() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.generation
}
