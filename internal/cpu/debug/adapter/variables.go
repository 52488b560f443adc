package adapter

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/go-dap"

	"github.com/lockstep/lockstep/internal/cpu/debug"
)

// Frames and parents are numbered from 1 as the client meets them, and are forgotten when the shader moves.

// parent is a scope, or a variable that has children.
type parent struct {
	count   int
	indexed bool // so the client asks for a page at a time
	child   func(i int) variable
}

type variable struct {
	name, value string
	object      *debug.Object // nil for the result of arithmetic, and for a subgroup's values
	thread      uint32
	children    parent
}

// mostChildren bounds an answer to a client that does not ask for pages.
const mostChildren = 4096

func (s *server) threads() any {
	if !s.isStopped() {
		return dap.ThreadsResponseBody{Threads: []dap.Thread{{Id: int(s.focus) + 1, Name: s.Func.Name}}}
	}
	threads := make([]dap.Thread, s.Func.Invocations())
	for i := range threads {
		name, active := s.Thread(uint32(i))
		if !active {
			name += " (inactive)"
		}
		threads[i] = dap.Thread{Id: i + 1, Name: name}
	}
	return dap.ThreadsResponseBody{Threads: threads}
}

func (s *server) stackTrace(args *dap.StackTraceArguments) (any, error) {
	thread, err := s.thread(args.ThreadId)
	if err != nil {
		return nil, err
	}
	stack := s.Stack(thread)
	body := dap.StackTraceResponseBody{StackFrames: []dap.StackFrame{}, TotalFrames: len(stack)}
	for i := max(args.StartFrame, 0); i < len(stack) && (args.Levels == 0 || len(body.StackFrames) < args.Levels); i++ {
		s.frames = append(s.frames, stack[i])
		function, at := s.Describe(stack[i])
		frame := dap.StackFrame{Id: len(s.frames), Name: function}
		if at != (debug.Place{}) {
			frame.Source, frame.Line, frame.Column = s.describeSource(sourceOf(at)), lineOf(at)-1+s.lineBase, s.columnBase
		}
		body.StackFrames = append(body.StackFrames, frame)
	}
	return body, nil
}

// frame returns that with an id, or for zero the innermost of the thread that stopped.
func (s *server) frame(id int) (debug.Frame, error) {
	switch {
	case !s.isStopped():
		return debug.Frame{}, errNotStopped
	case id == 0:
		return s.Stack(s.focus)[0], nil
	case id < 0 || id > len(s.frames):
		return debug.Frame{}, fmt.Errorf("there is no frame %d", id)
	}
	return s.frames[id-1], nil
}

func (s *server) scopes(frame int) (any, error) {
	f, err := s.frame(frame)
	if err != nil {
		return nil, err
	}
	body := dap.ScopesResponseBody{Scopes: []dap.Scope{}}
	add := func(name string, objects []debug.Object, show func(string, debug.Object, uint32) variable) {
		if len(objects) > 0 {
			p := parent{count: len(objects), child: func(i int) variable { return show(objects[i].Name, objects[i], f.Thread) }}
			body.Scopes = append(body.Scopes, dap.Scope{Name: name, VariablesReference: s.reference(p)})
		}
	}
	locals := s.Locals(f)
	resources, workgroup := s.Shared()
	add("Locals", locals, s.variable)
	add("Across the subgroup", locals, s.acrossSubgroup)
	add("Invocation", s.Globals(), s.variable)
	add("Workgroup", workgroup, s.variable)
	add("Resources", resources, s.variable)
	return body, nil
}

func (s *server) variable(name string, o debug.Object, thread uint32) variable {
	return variable{name, s.Format(o, thread), &o, thread, parent{o.Len(), o.IsArray(), func(i int) variable {
		child := o.Child(i)
		return s.variable(cmp.Or(strings.TrimPrefix(strings.TrimPrefix(child.Name, o.Name), "."), child.Name), child, thread)
	}}}
}

// acrossSubgroup shows a local variable in each lane of a thread's subgroup.
func (s *server) acrossSubgroup(name string, o debug.Object, thread uint32) variable {
	first := thread &^ (s.Func.SubgroupSize - 1)
	values := make([]string, min(s.Func.SubgroupSize, uint32(s.Func.Invocations())-first))
	for lane := range values {
		values[lane] = s.Format(o, first+uint32(lane))
		if _, active := s.Thread(first + uint32(lane)); !active {
			values[lane] = "-"
		}
	}
	return variable{name: name, value: strings.Join(values, " "), children: parent{count: len(values), child: func(lane int) variable {
		label := "lane " + strconv.Itoa(lane)
		if values[lane] == "-" {
			label += " (inactive)"
		}
		return s.variable(label, o, first+uint32(lane))
	}}}
}

// reference returns the number by which the client can ask for children, or zero if there are none.
func (s *server) reference(p parent) int {
	if p.count == 0 {
		return 0
	}
	s.parents = append(s.parents, p)
	return len(s.parents)
}

func (s *server) parent(reference int) (parent, error) {
	switch {
	case !s.isStopped():
		return parent{}, errNotStopped
	case reference < 1 || reference > len(s.parents):
		return parent{}, fmt.Errorf("there is no variable %d", reference)
	}
	return s.parents[reference-1], nil
}

// child finds one by the name that the client was given.
func (s *server) child(reference int, name string) (variable, error) {
	p, err := s.parent(reference)
	if err != nil {
		return variable{}, err
	}
	first := 0
	if i, err := strconv.Atoi(strings.Trim(name, "[]")); err == nil && p.indexed && i >= 0 {
		first = i
	}
	for i := first; i < p.count; i++ {
		if v := p.child(i); v.name == name {
			return v, nil
		}
	}
	return variable{}, fmt.Errorf("nothing here is called %q", name)
}

func (p parent) indexedCount() int {
	if p.indexed {
		return p.count
	}
	return 0
}

func (s *server) variables(args *dap.VariablesArguments) (any, error) {
	p, err := s.parent(args.VariablesReference)
	body := dap.VariablesResponseBody{Variables: []dap.Variable{}}
	if err != nil || args.Filter == "named" && p.indexed || args.Filter == "indexed" && !p.indexed {
		return body, err
	}
	first := max(0, min(args.Start, p.count))
	end := first + min(p.count-first, cmp.Or(args.Count, p.count))
	for i := first; i < end; i++ {
		if i == first+mostChildren {
			body.Variables = append(body.Variables, dap.Variable{Name: "…", Value: fmt.Sprint(end-i, " more")})
			break
		}
		v := p.child(i)
		shown := dap.Variable{Name: v.name, Value: v.value, VariablesReference: s.reference(v.children), IndexedVariables: v.children.indexedCount()}
		if v.object != nil {
			shown.EvaluateName = v.object.Name
		}
		body.Variables = append(body.Variables, shown)
	}
	return body, nil
}

func (s *server) evaluateIn(frame int, text string) (variable, error) {
	f, err := s.frame(frame)
	if err != nil {
		return variable{}, err
	}
	x, err := debug.Parse(text)
	if err != nil {
		return variable{}, err
	}
	value, named, err := s.Evaluate(x, f)
	if named != nil {
		return s.variable(text, *named, f.Thread), nil
	}
	return variable{value: value}, err
}

func (s *server) evaluate(args *dap.EvaluateArguments) (any, error) {
	v, err := s.evaluateIn(args.FrameId, args.Expression)
	return dap.EvaluateResponseBody{Result: v.value, VariablesReference: s.reference(v.children), IndexedVariables: v.children.indexedCount()}, err
}
