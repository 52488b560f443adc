package spirv

import (
	"fmt"
	"slices"
	"strings"
)

// commenter writes the comments that the Offsets and Comments options ask for.
// It sees each instruction once, in order.
type commenter struct {
	d           *Disassembler
	offset      int
	column      int // of the comment on the line before, so that a run of them lines up
	titles      []string
	decorations map[ID][]string
}

// title returns the title of the section that inst opens, if any.
func (c *commenter) title(inst *Instruction) string {
	var title string
	switch {
	case !c.d.opts.Comments:
		return ""
	case inst.Op == OpFunction:
		return "Function " + c.d.Name(inst.Result)[1:]
	case inst.Op.Class() == ClassAnnotation && inst.Op != OpDecorationGroup:
		title = "Annotations"
	case inst.Op.Class() == ClassDebug:
		title = "Debug Information"
	case inst.Op.IsType():
		title = "Types, variables and constants"
	}
	if slices.Contains(c.titles, title) {
		return ""
	}
	c.titles = append(c.titles, title)
	return title
}

func (c *commenter) appendComment(line []byte, inst *Instruction) []byte {
	var parts []string
	if c.d.opts.Offsets {
		parts = append(parts, fmt.Sprintf("0x%08x", c.offset))
		c.offset += 4 * inst.WordCount()
	}
	if c.d.opts.Comments {
		switch inst.Op {
		case OpName:
			parts = append(parts, "id "+inst.ID(0).String())
		case OpDecorate:
			c.noteDecoration(inst)
		default:
			parts = append(parts, c.decorations[inst.Result]...)
			delete(c.decorations, inst.Result)
		}
	}
	if len(parts) == 0 {
		c.column = 0
		return line
	}
	const firstColumn, lastSharedColumn = 50, 256
	column := (max(len(line)+2, c.column, firstColumn) + 3) &^ 3
	c.column = min(column, lastSharedColumn)
	return fmt.Appendf(line, "%*s; %s", column-len(line), "", strings.Join(parts, ", "))
}

func (c *commenter) noteDecoration(inst *Instruction) {
	if c.decorations == nil {
		c.decorations = map[ID][]string{}
	}
	const opcodeAndTarget = 2
	text := strings.SplitN(c.d.Instruction(inst), " ", opcodeAndTarget+1)[opcodeAndTarget]
	c.decorations[inst.ID(0)] = append(c.decorations[inst.ID(0)], text)
}
