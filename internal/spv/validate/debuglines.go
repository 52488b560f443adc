package validate

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// sourceLines is the shape of the text of each DebugSource that has one: the
// width of each line in bytes, and last that of what follows the last line break.
type sourceLines struct {
	widths map[spirv.ID][]int64
	latest spirv.ID // the source that a DebugSourceContinued extends
}

func (s *sourceLines) extend(text string) {
	if s.widths == nil {
		s.widths = map[spirv.ID][]int64{}
	}
	widths := s.widths[s.latest]
	if widths == nil {
		widths = []int64{0}
	}
	for _, c := range []byte(strings.ReplaceAll(text, "\r\n", "\n")) {
		if c == '\n' || c == '\r' {
			widths = append(widths, 0)
		} else {
			widths[len(widths)-1]++
		}
	}
	s.widths[s.latest] = widths
}

// checkDebugPosition checks that lines and columns lie inside the embedded source.
func (v *validator) checkDebugPosition(op spirv.DebugOp) {
	number := func(i int) int64 {
		n, _ := v.integer(v.id(i))
		return n
	}
	switch op {
	case spirv.DebugSource:
		if v.sources.latest = v.inst.Result; len(v.args) > 1 {
			v.sources.extend(v.x.StringValue(v.id(1)))
		}
	case spirv.DebugSourceContinued:
		v.sources.extend(v.x.StringValue(v.id(0)))
	case spirv.DebugLine:
		first, last, from, to := number(1), number(2), number(3), number(4)
		if first == 0 {
			v.errorf("lines count from 1")
		} else if last < first || last == first && to < from {
			v.errorf("the range ends at %d:%d, before it starts at %d:%d", last, to, first, from)
		}
		v.checkInSource(v.id(0), first, from)
		v.checkInSource(v.id(0), last, to)
	default:
		i := slices.IndexFunc(v.info.Operands, func(o spirv.OperandInfo) bool { return o.Name == "Source" })
		if i >= 0 && i+2 < min(len(v.args), len(v.info.Operands)) && v.info.Operands[i+2].Name == "Column" {
			v.checkInSource(v.id(i), number(i+1), number(i+2))
		}
	}
}

func (v *validator) checkInSource(source spirv.ID, line, column int64) {
	widths := v.sources.widths[source]
	if n := len(widths); n > 0 && widths[n-1] == 0 {
		widths = widths[:n-1]
	}
	switch {
	case len(widths) == 0 || line <= 0:
	case line > int64(len(widths)):
		v.errorf("line %d is past the end of the embedded source, at line %d", line, len(widths))
	case column > widths[line-1]+1:
		v.errorf("column %d is past the end of line %d of the embedded source, at column %d", column, line, widths[line-1]+1)
	}
}
