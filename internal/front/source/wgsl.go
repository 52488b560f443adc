package source

import (
	"context"

	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/spirv"
)

// CompileWGSL is Compile for a shader in WGSL, with all that the compiler has to say.
func (s Shader) CompileWGSL(options wgsl.Options) (wgsl.Result, error) {
	result, err := wgsl.Compile(s.File, s.Placed(), options)
	if err != nil {
		return result, s.place(err)
	}
	result.Module.File = s.File
	return result, nil
}

func compileWGSL(_ context.Context, s Shader, options Options) (*spirv.Module, error) {
	result, err := s.CompileWGSL(wgsl.Options{Entry: options.Entry, Version: options.Version, Unclamped: options.Unclamped, Checked: options.Unclamped})
	return result.Module, err
}
