package glslang

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/spirv"
)

// CompileHLSL is Compile for HLSL, as package hlsl describes. The entry point may be
// empty if there is only one, or if it is main.
func CompileHLSL(ctx context.Context, in Input, entry string, options hlsl.Options) (*spirv.Module, []hlsl.Register, error) {
	if entry != "" && !isIdentifier(entry) {
		return nil, nil, diag.Errorf(diag.Usage, diag.Position{}, "%q cannot be the name of an HLSL function", entry)
	}
	if err := options.Check(); err != nil {
		return nil, nil, err
	}
	j, err := newJob(in)
	if err != nil {
		return nil, nil, err
	}
	defer j.close()
	j.args = append(j.args, "-D")
	if options.Enable16BitTypes {
		j.args = append(j.args, "--hlsl-enable-16bit-types")
	}
	text, exit, err := j.invoke(ctx, in.Text, "-E")
	if err != nil {
		return nil, nil, err
	} else if exit != nil {
		return nil, nil, j.failure(text, exit)
	}
	source := hlsl.Parse(text, options)
	if entry, err = source.Entry(entry); err != nil {
		return nil, nil, err
	}
	x, err := j.translateHLSL(ctx, source, entry)
	if err != nil {
		return nil, nil, SuggestDXC(err, in.File, entry)
	}
	m, registers := source.Bind(x)
	j.relocate(m)
	j.embedIncludes(m)
	return m, registers, nil
}

var legalize = []string{"--legalize-hlsl", "--skip-validation"}

func (j *job) translateHLSL(ctx context.Context, source *hlsl.Source, entry string) (*spirv.Index, error) {
	text, err := source.Rewritten()
	if err != nil {
		return nil, j.atUsersLine(err)
	}
	// The optimiser would fold constants by GLSL's rules, before they could be mended.
	x, err := j.translate(ctx, text, "-Od", "-e", entry, "--auto-map-bindings")
	if err != nil {
		return nil, err
	}
	if err := hlsl.CheckTranslation(x); err != nil {
		return nil, j.atUsersLine(err)
	}
	m := source.Mend(x)
	if hlsl.NeedsLegalizing(x) {
		if m, err = Optimize(ctx, m, "HLSL that passes resources around", legalize...); err != nil {
			return nil, err
		}
	} else if x, err = validate.ForExecution(m); err == nil {
		return x, nil
	} else if legal, err := Optimize(ctx, m, "this HLSL", legalize...); err == nil {
		// Types that SPIR-V lacks, such as int2x2, may vanish with the optimiser. The caller's validation names any other fault.
		m = legal
	}
	if x, err = spirv.NewIndex(m); err != nil {
		return nil, err
	}
	return x, j.atUsersLine(hlsl.CheckMatrices(x))
}

// atUsersLine moves an error from glslang's file and line to the user's.
func (j *job) atUsersLine(err error) error {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		d := &e.Diagnostics[0]
		d.Note = j.note(cmp.Or(d.File, stdinName), d.Line, d.Message)
	}
	return err
}

// SuggestDXC adds a way out to an error that may be glslang's and not the shader's.
func SuggestDXC(err error, file, entry string) error {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		if last := &e.Diagnostics[len(e.Diagnostics)-1]; last.Help == "" {
			last.Help = "glslang takes only part of HLSL; if this is valid, run the module that DXC makes: " +
				"dxc -spirv -T cs_6_6 -E " + entry + " -fspv-target-env=vulkan1.1 -fspv-debug=line -fvk-t-shift 100 all -fvk-u-shift 200 all -fvk-s-shift 300 all " +
				file + " -Fo shader.spv"
		}
	}
	return err
}

// embedIncludes adds the text of included files, of which glslang saw only the preprocessed form.
func (j *job) embedIncludes(m *spirv.Module) {
	files := map[spirv.ID]bool{}
	var sources []spirv.Instruction
	end := 0
	for i, inst := range m.Instructions {
		switch {
		case inst.Op == spirv.OpLine && !files[inst.ID(0)]:
			files[inst.ID(0)] = true
			at := slices.IndexFunc(m.Instructions, func(def spirv.Instruction) bool { return def.Result == inst.ID(0) })
			if name, _ := m.Instructions[at].StringAt(0); name != j.File {
				sources = appendSource(sources, []uint32{uint32(spirv.SourceLanguageHLSL), 500, inst.Operands[0]}, j.included(name))
			}
		case inst.Op.Section() == spirv.SectionSources:
			end = i + 1
		}
	}
	m.Instructions = slices.Insert(m.Instructions, end, sources...)
}

// Optimize passes a module through spirv-opt. The user is what needs it, for the error if it is missing.
func Optimize(ctx context.Context, module *spirv.Module, user string, flags ...string) (*spirv.Module, error) {
	tool, err := exec.LookPath("spirv-opt")
	if err != nil {
		return nil, diag.Errorf(diag.Usage, diag.Position{}, "%s needs spirv-opt on PATH", user).
			WithHelp("install it with `apt install spirv-tools` or `brew install spirv-tools`, or from the Vulkan SDK")
	}
	var log strings.Builder
	cmd := exec.CommandContext(ctx, tool, append(slices.Clone(flags), "-", "-o", "-")...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(module.Encode()), &log, time.Second
	optimized, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, diag.Errorf(diag.Invalid, diag.Position{}, "spirv-opt failed: %s", cmp.Or(strings.TrimSpace(log.String()), err.Error()))
	}
	return spirv.Decode(optimized)
}
