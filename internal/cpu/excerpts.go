package cpu

import (
	"fmt"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// excerpts finds the text that a finding shows. It does no work until there is one.
type excerpts struct {
	index *spirv.Index
	text  string // of the module's own file

	mu           sync.Mutex
	lines        map[string]fileLines // by file
	disassembler *spirv.Disassembler
}

// describe gives a site's line of source, or else its instruction.
func (e *excerpts) describe(site ir.Site) diag.Note {
	e.mu.Lock()
	defer e.mu.Unlock()
	note := diag.Note{Position: site.Position}
	if note.Line == 0 {
		note.Position = e.index.Position(site.Instruction)
	}
	if e.index.Module.Instructions[site.Instruction].Op == spirv.OpVariable {
		note.Position = e.declaration(site.Instruction)
	}
	if line, ok := e.line(note.File, note.Line); ok {
		note.Excerpt = strings.TrimSuffix(line, "\r")
		return note
	}
	if e.disassembler == nil {
		// It needs only what an index has already checked.
		e.disassembler, _ = spirv.NewDisassembler(e.index.Module, spirv.DisassembleOptions{})
	}
	note.Column = 0
	note.Excerpt = fmt.Sprintf("instruction %d: %s", site.Instruction, e.disassembler.Instruction(&e.index.Module.Instructions[site.Instruction]))
	return note
}

// fileLines is a file without the empty lines that it begins with, of which a
// shader deep in a log has millions.
type fileLines struct {
	first int
	lines []string
}

func (e *excerpts) line(file string, number int) (string, bool) {
	f, known := e.lines[file]
	if !known {
		text := e.text
		if file != e.index.Module.File || text == "" {
			text, _ = e.index.Source(file)
		}
		if rest := strings.TrimLeft(text, "\n"); rest != "" {
			f = fileLines{1 + len(text) - len(rest), strings.Split(rest, "\n")}
		}
		if e.lines == nil {
			e.lines = map[string]fileLines{}
		}
		e.lines[file] = f
	}
	if i := number - f.first; i >= 0 && i < len(f.lines) {
		return f.lines[i], true
	}
	return "", false
}
