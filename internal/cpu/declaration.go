package cpu

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// declaration returns where the OpVariable at place is declared. SPIR-V gathers
// variables at the top of their function, and glslang gives them the line of its
// header, or none outside one. So this looks for the name in the source, going
// back from its first use, and settles for that use if the compiler made it up.
func (e *excerpts) declaration(place int) diag.Position {
	given, id := e.index.Position(place), e.index.Module.Instructions[place].Result
	if line, _ := e.line(given.File, given.Line); given.Column > 0 && strings.HasPrefix(line[min(given.Column-1, len(line)):], e.index.Name(id)) {
		return given // it points at the name, as our compilers do
	}
	use, used := e.firstUse(place, id)
	declares, err := regexp.Compile(`(\w\s|[,>\]])\s*\b` + regexp.QuoteMeta(e.index.Name(id)) + `\s*[;,\[]`)
	if !used || err != nil {
		return given
	}
	first := 1
	if given.File == use.File && given.Line <= use.Line {
		first = max(given.Line, 1)
	}
	// The line of the use comes last, since a use can look like a declaration.
	for n := use.Line - 1; n >= first; n-- {
		line, _ := e.line(use.File, n)
		if code, _, _ := strings.Cut(line, "//"); declares.MatchString(code) {
			return diag.Position{File: use.File, Line: n}
		}
	}
	return use
}

// firstUse returns the earliest line of source that takes the pointer id, which is defined at place.
func (e *excerpts) firstUse(place int, id spirv.ID) (first diag.Position, found bool) {
	for ; place < len(e.index.Module.Instructions); place++ {
		in := &e.index.Module.Instructions[place]
		switch in.Op {
		case spirv.OpLoad, spirv.OpStore, spirv.OpAccessChain, spirv.OpInBoundsAccessChain:
			if in.ID(0) != id {
				continue
			}
		case spirv.OpFunctionCall:
			if !slices.Contains(in.Operands, uint32(id)) {
				continue
			}
		default:
			continue
		}
		if at, ok := e.index.SourcePosition(place); ok && (!found || at.File == first.File && at.Line < first.Line) {
			first, found = at, true
		}
	}
	return first, found
}
