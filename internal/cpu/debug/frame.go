package debug

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// Frame is one call on the stack of a thread.
type Frame struct {
	Thread uint32
	site   ir.SiteID // its statement, which is zero before the thread's first
}

// Stack returns a thread's frames, innermost first. One that is not active stands at the last statement that it ran.
func (s *Session) Stack(thread uint32) []Frame {
	frames := []Frame{{thread, s.cursors[thread].site()}}
	for site := s.Func.Sites[frames[0].site].Caller; site != 0; site = s.Func.Sites[site].Caller {
		frames = append(frames, Frame{thread, site})
	}
	return frames
}

// Describe returns the function of a frame, and where in it the thread is.
func (s *Session) Describe(f Frame) (function string, at Place) {
	if f.site == 0 {
		return s.Func.Name, Place{}
	}
	return lower.FunctionName(s.Func.Sites[f.site].Function), s.placeOf(f.site)
}

// Thread returns the name of a thread, and whether it takes part in the event.
func (s *Session) Thread(thread uint32) (name string, active bool) {
	_, active = s.event.lane(thread)
	return s.Name(Invocation{s.event.Group, thread}), active
}

// Locals returns the variables that a frame can name.
func (s *Session) Locals(f Frame) (objects []Object) {
	position, call := s.sites[s.cursors[f.Thread].site()].position, s.Func.Sites[f.site].Caller
	for _, l := range s.locals {
		if l.frame == call && l.scope.has(position) {
			o := s.objectAt(0, ir.Private, l.region)
			objects = append(slices.DeleteFunc(objects, func(outer Object) bool { return outer.Name == o.Name }), o)
		}
	}
	return objects
}

// Globals returns the built-ins and the private variables that are outside any function.
func (s *Session) Globals() (objects []Object) {
	for _, region := range slices.Sorted(maps.Keys(s.Variables)) {
		if v := s.Variables[region]; (v.Role == lower.Global || v.Role == lower.BuiltIn) && !slices.ContainsFunc(objects, func(o Object) bool { return o.Name == v.Name }) {
			objects = append(objects, s.objectAt(0, ir.Private, region))
		}
	}
	return objects
}

func (s *Session) memory(o Object, thread uint32) memory {
	if o.space != ir.Private {
		return memoryAt(0, s.event.Memory(o.space, o.region))
	}
	return func(address, size uint64) uint64 {
		bits := uint64(s.event.PrivateWord(thread, o.region, int(address/4)))
		if size == 8 {
			bits |= uint64(s.event.PrivateWord(thread, o.region, int(address/4)+1)) << 32
		}
		return bits
	}
}

// Format spells the value that an object has for a thread.
func (s *Session) Format(o Object, thread uint32) string { return o.format(s.memory(o, thread)) }

func (s *Session) scope(f Frame) *scope {
	if s.globals == nil {
		s.globals = s.Globals()
	}
	return &scope{s.Kernel, slices.Concat(s.globals, s.Locals(f)), func(o Object) memory { return s.memory(o, f.Thread) }}
}

// Evaluate gives the value of an expression in a frame, and the object if it names one.
func (s *Session) Evaluate(x *Expression, f Frame) (value string, named *Object, err error) {
	if x.op != "name" && x.op != "." && x.op != "[" {
		n, err := s.scope(f).number(x)
		return formatFloat(n.value, 64), nil, err
	}
	o, err := s.scope(f).object(x)
	if err != nil {
		return "", nil, err
	}
	return s.Format(o, f.Thread), &o, nil
}
