package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/spirv"
)

// report collects diagnostics.
type report struct {
	errors   []finding
	warnings []diag.Diagnostic
	class    diag.Class
	halted   bool // later stages cannot rely on this one
	names    *spirv.Disassembler
}

type finding struct {
	place int
	diag.Diagnostic
}

// full reports whether there are more errors than will be shown.
func (r *report) full() bool { return len(r.errors) > limits.ValidationErrors }

// errorf reports that the current instruction breaks a rule of the
// specification. Ids and types among args print by name.
func (v *validator) errorf(format string, args ...any) { v.violate(0, format, args...) }

// haltf is errorf for a fault that leaves the module too broken for later stages.
func (v *validator) haltf(format string, args ...any) {
	v.errorf(format, args...)
	v.halted = true
}

// limit reports that a count is past one of lockstep's limits, if it is.
func (v *validator) limit(what string, count, most int) {
	if count > most {
		v.refusef(diag.Limit, "%s is past the limit of %d", what, most)
	}
}

// unsupportedf reports a feature that may be valid, but has no rules here.
func (v *validator) unsupportedf(format string, args ...any) {
	n := len(v.errors)
	v.refusef(diag.Unsupported, format, args...)
	if len(v.errors) > n && v.errors[n].Related == nil { // a declaration has no line of its own
		if use, ok := v.x.FirstUse(v.place); ok {
			v.errors[n].Related = v.sourceNote(use, "first used here")
		}
	}
}

// refusef is haltf for what is not the module's fault. The first error decides the class.
func (v *validator) refusef(class diag.Class, format string, args ...any) {
	if len(v.errors) == 0 {
		v.class = class
	}
	v.haltf(format, args...)
}

// violate is errorf for a rule that Vulkan numbers.
func (v *validator) violate(rule vuid, format string, args ...any) {
	if v.failed || v.full() {
		return
	}
	v.failed = true
	v.errors = append(v.errors, finding{v.place, v.diagnostic(rule, format, args)})
}

// tolerate warns that the current instruction breaks a rule, which is 0 unless
// Vulkan numbers it. It is for faults that cannot change what a module does and
// that spirv-val accepts, so that a build which passes there also passes here.
func (v *validator) tolerate(rule vuid, format string, args ...any) {
	if !v.strict || len(v.warnings) >= limits.ValidationErrors {
		return
	}
	d := v.diagnostic(rule, format, args)
	d.Warning = true
	v.warnings = append(v.warnings, d)
}

// moduleErrorf reports a fault that belongs to no instruction.
func (v *validator) moduleErrorf(format string, args ...any) {
	note := diag.Note{Position: diag.Position{File: v.x.Module.File}, Message: fmt.Sprintf(format, args...)}
	v.errors = append(v.errors, finding{len(v.all), diag.Diagnostic{Note: note}})
}

// unchecked warns, once for each subject, that there are no rules for it.
func (v *validator) unchecked(subject string) {
	message := "not checked: " + subject
	if !v.strict || len(v.warnings) >= limits.ValidationErrors ||
		slices.ContainsFunc(v.warnings, func(d diag.Diagnostic) bool { return d.Message == message }) {
		return
	}
	at := diag.Position{File: v.x.Module.File, Line: int(v.inst.Line)}
	v.warnings = append(v.warnings, diag.Diagnostic{Note: diag.Note{Position: at, Message: message}, Warning: true})
}

func (v *validator) diagnostic(rule vuid, format string, args []any) diag.Diagnostic {
	if v.names == nil {
		// This fails only for a constant of a width that has no text; ids then go by number.
		v.names, _ = spirv.NewDisassembler(v.x.Module, spirv.DisassembleOptions{Symbols: true})
	}
	named := slices.Clone(args)
	for i, arg := range named {
		switch arg := arg.(type) {
		case spirv.ID:
			named[i] = v.name(arg)
		case *typ:
			named[i] = v.name(arg.id)
		}
	}
	var d diag.Diagnostic
	d.Position = diag.Position{File: v.x.Module.File, Line: int(v.inst.Line)}
	d.Message = v.info.Name + ": " + fmt.Sprintf(format, named...)
	if d.Line == 0 {
		d.Message = fmt.Sprintf("instruction %d: %s", v.place, d.Message)
	}
	if v.vulkan {
		d.ID = rule.String()
	}
	if v.names != nil {
		d.Excerpt = abridge(v.names.Instruction(v.inst))
	}
	d.Related = v.sourceNote(v.place, "compiled from here")
	return d
}

// sourceNote shows the line that the instruction at place came from, if that is known.
func (v *validator) sourceNote(place int, message string) []diag.Note {
	at, ok := v.x.SourcePosition(place)
	if !ok {
		return nil
	}
	text, _ := v.x.Source(at.File)
	return []diag.Note{{Position: at, Message: message, Excerpt: textfile.Line(text, at.Line)}}
}

func (v *validator) name(id spirv.ID) string {
	switch {
	case id == 0:
		return "none"
	case v.names == nil:
		return id.String()
	}
	return abridge(v.names.Name(id))
}

func abridge(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}

// err returns the errors in the order of their instructions.
func (v *validator) err() error {
	if len(v.errors) == 0 {
		return nil
	}
	shown := v.errors[:min(len(v.errors), limits.ValidationErrors)]
	slices.SortStableFunc(shown, func(a, b finding) int { return cmp.Compare(a.place, b.place) })
	err := &diag.Error{Class: v.class}
	for _, f := range shown {
		err.Diagnostics = append(err.Diagnostics, f.Diagnostic)
	}
	if len(shown) < len(v.errors) {
		err.Diagnostics[len(shown)-1].Help = fmt.Sprintf("there are more errors; only the first %d are shown", len(shown))
	}
	return err
}

// operand names the current instruction's operand i, as in "Pointer %p".
func (v *validator) operand(i int) operandName { return operandName{v, i} }

// operandName puts off finding a name until a message needs it.
type operandName struct {
	v *validator
	i int
}

func (o operandName) String() string {
	name, operands := "operand", o.v.info.Operands
	if n := len(operands); n > 0 {
		if info := operands[min(o.i, n-1)]; info.Name != "" && info.Quantifier != spirv.Repeated {
			name = info.Name
		}
	}
	return name + " " + o.v.name(o.v.id(o.i))
}

// joinNames lists alternatives.
func joinNames[T fmt.Stringer](values []T) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = value.String()
	}
	return strings.Join(names, " or ")
}
