package ir

import (
	"maps"
	"slices"
)

// Clone returns a copy of f that passes can change, in which every value has the same number.
func (f *Func) Clone() *Func {
	c := new(*f)
	c.Vars, c.Regions, c.Sites, c.Checks = slices.Clip(f.Vars), slices.Clone(f.Regions), slices.Clip(f.Sites), slices.Clip(f.Checks)
	c.values = slices.Clone(f.values)
	for t, constants := range f.constants {
		c.constants[t] = maps.Clone(constants)
	}
	c.Body = c.cloneBody(f.Body, make(map[*Instr]*Instr))
	return c
}

func (f *Func) cloneBody(body []*Instr, constructs map[*Instr]*Instr) []*Instr {
	twins, cloned := make([]Instr, len(body)), make([]*Instr, len(body))
	for i, in := range body {
		twin := &twins[i]
		*twin, cloned[i] = *in, twin
		twin.Args, twin.Results, twin.Target = slices.Clone(in.Args), slices.Clone(in.Results), constructs[in.Target]
		if in.Op.IsConstruct() {
			constructs[in] = twin
			twin.Construct = &Construct{slices.Clone(in.Params), f.cloneBody(in.Body, constructs), f.cloneBody(in.Else, constructs)}
		}
		for _, v := range slices.Concat(twin.Results, twin.Params) {
			f.SetDef(v, twin)
		}
	}
	return cloned
}

// WithoutBody returns what f declares. Like Detached, it lets the instructions be collected once code is made of them.
func (f *Func) WithoutBody() *Func {
	c := new(*f)
	c.Body, c.values, c.constants = nil, nil, [len(c.constants)]map[uint64]Value{}
	return c
}

// Detached returns a copy of in that keeps no other instruction alive. They are allocated in slabs.
func (in *Instr) Detached() *Instr {
	c := NewInstr(in.Op, in.Site, in.Imm)
	c.Args, c.Results, c.Access = slices.Clone(in.Args), slices.Clone(in.Results), in.Access
	return c
}
