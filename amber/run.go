package amber

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// runner is the state of one run of a script.
type runner struct {
	*Script
	ctx     context.Context
	options Options
	result  Result

	memory   [][]byte // by buffer index
	shaders  map[shaderKey]*lockstep.Shader
	programs map[*pipeline]*lockstep.Program
}

func (r *runner) execute() (err error) {
	defer diag.Recover(&err)
	if r.options.StopAfter == Parsing {
		return nil
	}
	r.programs = map[*pipeline]*lockstep.Program{}
	for _, p := range r.pipelines {
		program, err := r.compile(p)
		if err != nil {
			return r.place(p.name, err)
		}
		defer program.Close()
		r.programs[p], r.result.Engine = program, program.Engine()
	}
	if r.options.StopAfter == Compilation {
		return nil
	}
	for _, b := range r.buffers {
		r.memory = append(r.memory, alloc.Bytes(b.size))
		if b.fill != nil {
			b.fill(r.memory[b.index])
		}
	}
	defer r.keepBuffers()
	return r.runAll(r.commands)
}

func (r *runner) runAll(commands []command) error {
	for _, c := range commands {
		if err := c.run(r); err != nil {
			return err
		}
	}
	return nil
}

// place makes an error that has no line of its own point at a command.
func (r *runner) place(at token, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		if r.ctx.Err() == nil {
			return r.errorf(diag.Limit, at, "timed out: the dispatch took more than the fence timeout of %v", r.dispatchTimeout()).WithHelp("-f sets it, in milliseconds")
		} else if r.options.Timeout != 0 {
			return r.errorf(diag.Limit, at, "timed out: the script took more than %v", r.options.Timeout).WithHelp("--timeout sets the limit")
		}
		return r.errorf(diag.Limit, at, "timed out")
	}
	if e, ok := errors.AsType[*diag.Error](err); ok {
		for i := range e.Diagnostics {
			if d := &e.Diagnostics[i]; d.Line == 0 && d.Excerpt == "" {
				d.Note = r.errorf(e.Class, at, "%s", d.Message).Diagnostics[0].Note
			}
		}
		return e
	}
	return err
}

func (r *runner) keepBuffers() {
	for _, id := range r.options.Keep {
		var data []byte
		if i := slices.IndexFunc(r.pipelines, func(p *pipeline) bool { return id.Pipeline == "" || p.name.text == id.Pipeline }); i >= 0 {
			if bound := r.pipelines[i].bindings.slots[slot{id.Set, id.Binding}]; bound != nil && bound[0].buffer != nil {
				data = r.memory[bound[0].buffer.index]
			}
		}
		r.result.Buffers = append(r.result.Buffers, data)
	}
}

type dispatch struct {
	at       token
	pipeline *pipeline
	groups   [3]uint32
}

func (d dispatch) run(r *runner) error {
	program := r.programs[d.pipeline]
	work := lockstep.Dispatch{Groups: d.groups, Marked: r.marked}
	if err := r.bind(&work, d.pipeline.bindings, program.Interface()); err != nil {
		return r.place(d.at, err)
	}
	ctx, cancel := withTimeout(r.ctx, r.dispatchTimeout())
	defer cancel()
	result, err := program.Dispatch(ctx, &work)
	r.result.Printed = append(r.result.Printed, result.Printed...)
	for _, finding := range result.Findings {
		r.report(finding)
	}
	if err != nil {
		return r.place(d.at, err)
	}
	return nil
}

func (r *runner) dispatchTimeout() time.Duration {
	if r.options.Check { // the script's figure does not allow for the checker
		return r.options.FenceTimeout
	}
	return cmp.Or(r.options.FenceTimeout, time.Duration(r.fenceTimeout)*time.Millisecond)
}

// report records a finding, unless an earlier dispatch had the same one.
func (r *runner) report(finding lockstep.Finding) {
	found := diag.Import(finding)[0]
	known := slices.ContainsFunc(diag.Import(r.result.Findings...), func(other diag.Diagnostic) bool { return diag.SamePlaces(found, other) })
	if !known && (r.options.Ignore == nil || !r.options.Ignore(finding)) {
		r.result.Findings = append(r.result.Findings, finding)
	}
}

type repeat struct {
	at    token
	count int
	body  []command
}

func (c repeat) run(r *runner) error {
	for range c.count {
		if r.ctx.Err() != nil {
			return r.place(c.at, context.Cause(r.ctx))
		}
		if err := r.runAll(c.body); err != nil {
			return err
		}
	}
	return nil
}

type copyBuffer struct{ from, to *buffer }

func (c copyBuffer) run(r *runner) error {
	copy(r.memory[c.to.index], r.memory[c.from.index])
	return nil
}

// write stores values in a buffer, which grows to hold them.
type write struct {
	buffer  *buffer
	element *element
	offset  int
	values  []uint64
}

func (w write) end() int { return w.offset + w.element.span(len(w.values)) }

func (w write) run(r *runner) error {
	data := r.memory[w.buffer.index]
	if w.end() > cap(data) {
		// Doubling keeps a long run of small writes linear.
		data = append(alloc.Bytes(max(w.end(), min(2*len(data), w.buffer.reach)))[:0], data...)
	}
	data = data[:max(len(data), w.end())]
	for i, bits := range w.values {
		w.element.locate(i).store(data[w.offset:], bits)
	}
	r.memory[w.buffer.index] = data
	return nil
}
