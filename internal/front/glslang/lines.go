package glslang

import (
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/spirv"
)

// relocate replaces what the debug instructions say of glslang's standard input
// and scratch folder by the user's files, lines and text.
func (j *job) relocate(m *spirv.Module) {
	var (
		main     spirv.ID
		replaced bool // the last OpSource was main's
		out      = make([]spirv.Instruction, 0, len(m.Instructions))
	)
	for _, inst := range m.Instructions {
		switch inst.Op {
		case spirv.OpSource:
			const file = 2 // after the language and its version
			if replaced = len(inst.Operands) > file && inst.ID(file) == main; replaced {
				out = appendSource(out, inst.Operands[:file+1:file+1], strings.Repeat("\n", j.Line-1)+j.Text)
				continue
			}
		case spirv.OpSourceContinued:
			if replaced {
				continue
			}
		case spirv.OpString:
			if name, _ := inst.StringAt(0); main == 0 && name == stdinName {
				main = inst.Result
			}
		case spirv.OpLine:
			if inst.ID(0) == main {
				inst.Operands[1] += uint32(j.Line - 1)
			}
		}
		out = append(out, inst)
	}
	m.Instructions = out
	j.renameFiles(m)
}

// renameFiles renames the strings that are files, and not those that are, say,
// formats for DebugPrintf.
func (j *job) renameFiles(m *spirv.Module) {
	files := make(map[spirv.ID]bool)
	for _, inst := range m.Instructions {
		if inst.Op == spirv.OpSource && len(inst.Operands) > 2 {
			files[inst.ID(2)] = true
		} else if inst.Op == spirv.OpLine {
			files[inst.ID(0)] = true
		}
	}
	for i := range m.Instructions {
		if inst := &m.Instructions[i]; inst.Op == spirv.OpString && files[inst.Result] {
			name, _ := inst.StringAt(0)
			inst.Operands = spirv.AppendString(nil, j.userName(name))
		}
	}
}

// appendSource appends an OpSource for text, continued as often as its length needs.
func appendSource(out []spirv.Instruction, operands []uint32, text string) []spirv.Instruction {
	const most = 4 * (spirv.MaxWordCount - 8)
	for op := spirv.OpSource; op == spirv.OpSource || text != ""; op, operands = spirv.OpSourceContinued, nil {
		n := min(len(text), most)
		for n < len(text) && n > most-utf8.UTFMax && !utf8.RuneStart(text[n]) {
			n--
		}
		out = append(out, spirv.Instruction{Op: op, Operands: spirv.AppendString(operands, text[:n])})
		text = text[n:]
	}
	return out
}
