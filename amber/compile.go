package amber

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/glslang"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/front/source"
	"github.com/lockstep/lockstep/spirv"
)

// shaderKey tells which pipelines can share a module.
type shaderKey struct {
	shader              *shader
	entry, optimization string
}

func (r *runner) compile(p *pipeline) (*lockstep.Program, error) {
	key := shaderKey{shader: p.shader, optimization: strings.Join(p.optimization, " ")}
	if p.shader.Language == source.HLSL {
		key.entry = p.entry
	}
	loaded := r.shaders[key]
	if loaded == nil {
		var err error
		if loaded, err = r.load(p.shader, key.entry, p.optimization); err != nil {
			return nil, err
		}
		r.shaders[key] = loaded
	}

	options := r.options.Options
	options.Entry, options.Specialization = p.entry, p.constants
	if p.entry == "" && slices.Contains(loaded.EntryPoints(), "main") {
		options.Entry = "main"
	}
	options.Robust = r.isRobust()
	if err := chooseSubgroupSize(&options, p.subgroup, loaded); err != nil {
		return nil, err
	}
	return loaded.Compile(r.ctx, options)
}

// isRobust reports whether accesses out of bounds go unreported.
func (r *runner) isRobust() bool { return r.options.Robust || r.robust || !r.options.Check }

func (r *runner) load(s *shader, entry string, optimization []string) (*lockstep.Shader, error) {
	options := source.Options{
		Entry: entry, Unclamped: !r.isRobust(),
		Defines: r.options.Defines, IncludeDirs: r.options.IncludeDirs, Files: r.virtual,
		HLSL: hlsl.Options{Enable16BitTypes: r.options.HLSL.Enable16BitTypes, DXLayout: r.options.HLSL.DXLayout},
	}
	for _, shift := range r.options.HLSL.Shifts {
		options.HLSL.Shifts = append(options.HLSL.Shifts, hlsl.Shift(shift))
	}
	if name := cmp.Or(s.targetEnv, r.options.TargetEnv); name != "" {
		target, err := spirv.ParseTarget(name)
		if err != nil {
			return nil, r.errorf(diag.Invalid, s.name, "%v", err)
		}
		options.Version = target.Version
	}
	if s.Language == source.WGSL && len(optimization) == 0 {
		// The library needs the source itself, to compile it for each pipeline's overrides.
		return lockstep.Parse(r.ctx, s.File, []byte(s.Placed()), lockstep.LoadOptions{Language: lockstep.WGSL, Version: options.Version})
	}
	module, err := s.Compile(r.ctx, options)
	if err != nil {
		return nil, err
	}
	text := ""
	if s.Language != source.Binary {
		text = s.Placed()
	}
	if s.Language == source.Assembly && options.Version == 0 {
		// What is to be optimised needs only the version, and may be invalid until then.
		if loaded, err := loadAtEarliestVersion(module, text); len(optimization) == 0 {
			return loaded, err
		}
	}
	if len(optimization) > 0 {
		if module, err = glslang.Optimize(r.ctx, module, "SHADER_OPTIMIZATION", optimization...); err != nil {
			return nil, err
		}
		module.File = s.File
	}
	return lockstep.NewShader(module, text)
}

// loadAtEarliestVersion gives module the earliest version at which it is valid,
// or else its minimum. It is for assembly that would have had its version from
// Amber's command line. Amber ignores a "; Version:" comment, so scripts have
// stale ones; and a version may only lift a rule, which no instruction shows.
func loadAtEarliestVersion(module *spirv.Module, text string) (*lockstep.Shader, error) {
	const step = spirv.Version1_1 - spirv.Version1_0
	minimum := module.MinimumVersion()
	for module.Version = minimum; module.Version.Known(); module.Version += step {
		if loaded, err := lockstep.NewShader(module, text); err == nil {
			return loaded, nil
		}
	}
	module.Version = minimum
	return lockstep.NewShader(module, text)
}

// chooseSubgroupSize applies a SUBGROUP block. Where it asks only for full
// subgroups, the size shrinks until it divides the workgroup's width.
func chooseSubgroupSize(options *lockstep.Options, control subgroupControl, s *lockstep.Shader) error {
	smallest, largest := 4, 128
	if options.Device != nil {
		smallest, largest = options.Device.SubgroupSizes()
	}
	switch {
	case control.size == minSubgroupSize:
		options.SubgroupSize = smallest
	case control.size == maxSubgroupSize:
		options.SubgroupSize = largest
	case control.size != anySubgroupSize:
		if options.SubgroupSize = control.size; control.size < smallest || control.size > largest {
			return diag.Errorf(diag.Unsupported, diag.Position{}, "subgroups of %d are not supported, only of %d to %d", control.size, smallest, largest)
		}
	case control.full && (options.Device == nil || options.SubgroupSize != 0):
		needs, err := s.Reflect(options.Entry, options.Specialization)
		if err != nil {
			return err
		}
		size := cmp.Or(options.SubgroupSize, lockstep.DefaultSubgroupSize)
		for size > smallest && int(needs.WorkgroupSize[0])%size != 0 {
			size /= 2
		}
		options.SubgroupSize = size
	}
	return nil
}

// engineName is for a script that compiles nothing.
func engineName(options lockstep.Options) string {
	if options.Device != nil {
		return options.Device.Name()
	}
	return string(options.Engine)
}
