package lockstep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/front/source"
)

// HLSLOptions are the options of DXC's that apply to HLSL source.
type HLSLOptions struct {
	// Shifts turn registers into bindings. Of several for one register, the last counts.
	Shifts []RegisterShift
	// Enable16BitTypes gives half and the min16 types 16 bits, not 32.
	Enable16BitTypes bool
	// DXLayout packs structured buffers tightly, as Direct3D does.
	DXLayout bool
}

// RegisterShift is added to the registers of one class, as by -fvk-t-shift.
type RegisterShift struct {
	Class     byte // 'b', 't', 's' or 'u'
	By        uint32
	Space     uint32
	AllSpaces bool
}

// Register is the binding that a resource of HLSL source got for its register.
type Register struct {
	Resource     string // its name
	Register     string // such as "t0" or "u1, space2"
	Set, Binding uint32
	// Moved says that the register's own number, after any shift, went to another resource.
	Moved bool
}

// Registers returns those that HLSL source declares, without any that [[vk::binding]] overrides.
func (s *Shader) Registers() []Register { return slices.Clone(s.registers) }

func compileHLSL(ctx context.Context, text source.Shader, how source.Options, options HLSLOptions) (*Shader, error) {
	how.HLSL = hlsl.Options{Enable16BitTypes: options.Enable16BitTypes, DXLayout: options.DXLayout}
	for _, shift := range options.Shifts {
		how.HLSL.Shifts = append(how.HLSL.Shifts, hlsl.Shift(shift))
	}
	module, registers, err := text.CompileHLSL(ctx, how)
	if err != nil {
		return nil, err
	}
	s, err := newShader(module, text.Placed(), time.Now())
	if err != nil {
		return nil, glslang.SuggestDXC(err, text.File, hlsl.EntryOf(module))
	}
	for _, r := range registers {
		s.registers = append(s.registers, Register{r.Name, r.String(), r.Set, r.Binding, r.Moved})
	}
	return s, nil
}

func (s *Shader) movedRegisters() (warnings []Finding) {
	for _, r := range s.registers {
		if r.Moved {
			warnings = append(warnings, Finding{
				ID: hlsl.MovedRegister, Warning: true, File: s.module.File,
				Message: fmt.Sprintf("%s, in register %s, has the binding %d:%d, since its own is taken", r.Resource, r.Register, r.Set, r.Binding),
				Help:    fmt.Sprintf("choose bindings with a shift, such as --fvk-%c-shift 100, or with [[vk::binding]]", r.Register[0]),
			})
		}
	}
	return warnings
}
