package lower

import "github.com/lockstep/lockstep/spirv"

func (l *lowerer) glsl(in *spirv.Instruction) value { return l.unsupported(in) }
