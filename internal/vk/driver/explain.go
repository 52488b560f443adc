package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu"
	"github.com/lockstep/lockstep/internal/vk/hazard"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// source is what a finding between commands says of one access.
type source struct {
	origin  journal.Origin
	command string // unless it is a shader's

	module   *ShaderModule
	place    func() lockstep.Note
	variable *lockstep.Resource

	// What it touches is a resource, at an offset in its memory, or else a memory by address.
	name      string
	offset    int
	isImage   bool
	addressed *Memory
}

func (q *Queue) sourceOf(command string, r *resource) *source {
	return &source{origin: journal.Origin{Labels: q.openLabels()}, command: command, name: r.debugName(), offset: r.offset, isImage: r.isImage}
}

func (s *source) who() string {
	return cmp.Or(s.command, fmt.Sprint("dispatch ", s.origin.Dispatch))
}

// what names some bytes of the memory as the command knows them.
func (s *source) what(bytes interval.Range) string {
	name, offset := "a buffer", s.offset
	switch {
	case s.addressed != nil:
		name, offset = cpu.PartName(s.addressed.allocation, bytes.Start)
		name += " through a device address"
	case s.variable != nil && s.name != "":
		name = fmt.Sprintf("%v in %q", s.variable, s.name)
	case s.variable != nil:
		name = s.variable.String()
	case s.name != "":
		name = fmt.Sprintf("%q", s.name)
	case s.isImage:
		name = "an image"
	}
	switch {
	case s.isImage:
		return name
	case bytes.End == bytes.Start+1:
		return fmt.Sprintf("byte %d of %s", bytes.Start-offset, name)
	}
	return fmt.Sprintf("bytes %d to %d of %s", bytes.Start-offset, bytes.End-1-offset, name)
}

// note says what an access does. A command with no line is told from others by its name.
func (s *source) note(usage hazard.Usage, bytes interval.Range) diag.Note {
	n, verb := diag.Note{Excerpt: s.command}, "reads"
	if s.place != nil {
		at := s.place()
		n = diag.Note{Position: diag.Position{File: at.File, Line: at.Line, Column: at.Column}, Excerpt: at.Excerpt, Width: at.Width}
		s.module.nameFile(&n)
	}
	if usage == hazard.LayoutTransition {
		verb = "changes the layout of"
	} else if usage.Writes() {
		verb = "writes"
	}
	n.Message = fmt.Sprintf("%s %s %s", s.who(), verb, s.what(bytes))
	return n
}

func explainHazards(found []hazard.Hazard) (findings []diag.Diagnostic) {
	// Of those at the same places only the first is told. The barrier for a read cures a write too.
	slices.SortStableFunc(found, func(a, b hazard.Hazard) int { return cmp.Compare(a.Later.Usage, b.Later.Usage) })
	for _, h := range found {
		first, second := h.Earlier.Source.(*source), h.Later.Source.(*source)
		d := diag.Diagnostic{ID: string(diag.MissingBarrier), Note: second.note(h.Later.Usage, h.Bytes), Help: h.Cure()}
		d.Message = fmt.Sprintf("%s: %s after %s, and %s", h.Name(), d.Message, first.who(), h.Cause())
		d.Related = []diag.Note{first.note(h.Earlier.Usage, h.Bytes)}
		d.Related[0].Message += first.origin.Context()
		if !slices.ContainsFunc(findings, func(other diag.Diagnostic) bool { return diag.SamePlaces(d, other) }) {
			findings = append(findings, d)
		}
	}
	return findings
}

// explainStray is for an address into live memory that no buffer has.
func (s *source) explainStray(usage hazard.Usage, bytes interval.Range) diag.Diagnostic {
	d := diag.Diagnostic{ID: string(diag.InvalidPointer), Note: s.note(usage, bytes), Help: "check how the address is computed, and that its buffer outlives the dispatch"}
	if s.addressed.allocation.Parts.At(bytes.Start).End > 0 {
		d.Message += ", but that buffer has been destroyed"
	} else {
		d.Message += ", but no buffer is bound there"
	}
	return d
}

// reportHazards records those of a command that is not a dispatch.
func (q *Queue) reportHazards(found []hazard.Hazard) {
	if j := q.device.journal; len(found) > 0 {
		j.Record(journal.Origin{Labels: q.openLabels()}, j.Judge(explainHazards(found)))
	}
}
