package lockstep

import (
	"fmt"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// excerpts finds the text that a finding shows. It does no work until there is one.
type excerpts struct {
	index *spirv.Index
	text  string // of the module's own file

	mu           sync.Mutex
	lines        map[string][]string // by file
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
	if lines := e.linesOf(note.File); note.Line > 0 && note.Line <= len(lines) {
		note.Excerpt = strings.TrimSuffix(lines[note.Line-1], "\r")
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

func (e *excerpts) linesOf(file string) []string {
	lines, known := e.lines[file]
	if known {
		return lines
	}
	text := e.text
	if file != e.index.Module.File || text == "" {
		text, _ = e.index.Source(file)
	}
	if text != "" {
		lines = strings.Split(text, "\n")
	}
	if e.lines == nil {
		e.lines = map[string][]string{}
	}
	e.lines[file] = lines
	return lines
}
