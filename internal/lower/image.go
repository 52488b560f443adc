package lower

import "github.com/lockstep/lockstep/spirv"

func (l *lowerer) image(in *spirv.Instruction) value { return l.unsupported(in) }
