package randprog

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/vulkan"
)

var (
	count   = flag.Uint64("programs", 150, "how many programs to compare the engines on")
	first   = flag.Uint64("seed", 0, "the seed of the first program")
	workers = flag.Int("workers", runtime.GOMAXPROCS(0), "how many programs to run at once")
	keep    = flag.String("keep", "", "a directory in which to save each program that fails")
)

const (
	// maxFailures stops a long run that has shown enough.
	maxFailures = 10
	// A Vulkan driver gets one program for this many, as it compiles far more slowly.
	driverShare = 15
)

type engine struct {
	name    string
	options lockstep.Options
}

// engines returns the reference, and then every other way to run a program on this CPU.
func engines() []engine {
	all := []engine{
		{"the unoptimised interpreter", lockstep.Options{Engine: lockstep.Interpreter, Debug: lockstep.Debug{DisablePasses: []string{"all"}}}},
		{"the interpreter", lockstep.Options{Engine: lockstep.Interpreter}},
	}
	for _, isa := range lockstep.ISAs() {
		all = append(all, engine{"the JIT for " + string(isa), lockstep.Options{Engine: lockstep.JIT, ISA: isa}},
			engine{"the specialising JIT for " + string(isa), lockstep.Options{Engine: lockstep.JIT, ISA: isa, Debug: lockstep.Debug{Specialize: lockstep.SpecializeAlways}}})
	}
	return all
}

func run(ctx context.Context, shader *lockstep.Shader, p *Program, o lockstep.Options) ([][]byte, []lockstep.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	o.SubgroupSize, o.Threads = p.SubgroupSize, 1
	program, err := shader.Compile(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	defer program.Close()
	var buffers [][]byte
	d := &lockstep.Dispatch{Groups: p.Groups, Push: p.Push}
	for i, contents := range p.Buffers {
		buffers = append(buffers, slices.Clone(contents))
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: uint32(i), Buffer: buffers[i]})
	}
	result, err := program.Dispatch(ctx, d)
	return buffers, result.Findings, err
}

// compare returns the first way in which an engine fails on p or differs from the first.
func compare(ctx context.Context, p *Program, robust bool, engines []engine) error {
	shader, err := lockstep.NewShader(p.Module, "")
	if err != nil {
		return err
	}
	var want [][]byte
	for _, e := range engines {
		e.options.Robust = robust
		got, findings, err := run(ctx, shader, p, e.options)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", e.name, err)
		case len(findings) > 0:
			return fmt.Errorf("%s finds: %s", e.name, findings[0].Message)
		case want == nil:
			want = got
		}
		for i := range want {
			if !bytes.Equal(got[i], want[i]) {
				return fmt.Errorf("%s differs in buffer %d", e.name, i)
			}
		}
	}
	return nil
}

// forEachSeed runs test on count seeds, from the one that the flags choose.
func forEachSeed(t *testing.T, count uint64, test func(seed uint64) error) {
	// So little stays live that collections would otherwise keep most workers waiting.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var next, failures atomic.Uint64
	var group sync.WaitGroup
	for range *workers {
		group.Go(func() {
			for n := next.Add(1) - 1; n < count && failures.Load() < maxFailures; n = next.Add(1) - 1 {
				if err := test(*first + n); err != nil {
					failures.Add(1)
					t.Errorf("seed %d: %v", *first+n, err)
				}
			}
		})
	}
	group.Wait()
}

// try compares engines on one program. If that fails, it looks for a shorter one from the same seed that does too.
func try(ctx context.Context, seed uint64, o Options, engines []engine) error {
	p := Generate(seed, o)
	failure := compare(ctx, p, o.OutOfBounds, engines)
	if failure == nil {
		return nil
	}
	longest := max(o.Statements, 2*defaultStatements)
	for o.Statements = 1; o.Statements < longest; o.Statements++ {
		shorter := Generate(seed, o)
		if len(shorter.Module.Instructions) >= len(p.Module.Instructions) {
			continue
		}
		if err := compare(ctx, shorter, o.OutOfBounds, engines); err != nil {
			p, failure = shorter, fmt.Errorf("with %d statements, %w", o.Statements, err)
			break
		}
	}
	if *keep == "" {
		return failure
	}
	arguments, err := save(p, filepath.Join(*keep, fmt.Sprint(seed)), o.OutOfBounds)
	if err != nil {
		return fmt.Errorf("%w; not saved: %w", failure, err)
	}
	return fmt.Errorf("%w\nlockstep run %s", failure, arguments)
}

// save writes p to dir, and returns the arguments that run it.
func save(p *Program, dir string, robust bool) (string, error) {
	err := os.MkdirAll(dir, 0o777)
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err == nil {
			err = os.WriteFile(path, data, 0o666)
		}
		return path
	}
	arguments := []string{
		write("program.spv", p.Module.Encode()), "--push", write("push.bin", p.Push),
		fmt.Sprintf("--groups %d,%d,%d --subgroup-size %d --robust=%t", p.Groups[0], p.Groups[1], p.Groups[2], p.SubgroupSize, robust),
	}
	for i, contents := range p.Buffers {
		arguments = append(arguments, fmt.Sprintf("--bind 0:%d=%s", i, write(fmt.Sprintf("%d.bin", i), contents)))
	}
	return strings.Join(arguments, " "), err
}

func TestEnginesAgree(t *testing.T) {
	all := engines()
	forEachSeed(t, *count, func(seed uint64) error {
		chosen := all
		if passes := append(opt.Passes(), opt.All); seed%8 == 7 {
			// Users can switch passes off, and the best engine must then take whatever is left.
			without := passes[seed/8%uint64(len(passes)):][:1]
			chosen = []engine{all[0], {"the best engine without " + without[0], lockstep.Options{Debug: lockstep.Debug{DisablePasses: without}}}}
			chosen = append(chosen, all[1:]...)
		}
		return try(t.Context(), seed, variety(seed), chosen)
	})
}

// Push constants that end before their block does get code of their own, with checks.
func TestEnginesAgreeOnShortPushConstants(t *testing.T) {
	all := engines()
	forEachSeed(t, max(1, *count/5), func(seed uint64) error {
		p := Generate(seed, Options{OutOfBounds: true})
		p.Push = p.Push[:1+seed%uint64(len(p.Push)-1)]
		return compare(t.Context(), p, true, all)
	})
}

func TestCheckerFindsNothing(t *testing.T) {
	forEachSeed(t, *count, func(seed uint64) error {
		tiering := []lockstep.Tiering{lockstep.SpecializeNever, lockstep.SpecializeNever, lockstep.SpecializeAlways}[seed%3]
		pair := []engine{engines()[0], {"the checker", lockstep.Options{Check: true, Strict: true, Debug: lockstep.Debug{Specialize: tiering}}}}
		// Outside arrays that are not buffers, a robust dispatch excuses nothing.
		return try(t.Context(), seed, Options{OutOfBounds: seed%4 == 1, Portable: seed%4 == 1}, pair)
	})
}

func TestCheckerFindsTheDroppedBarrier(t *testing.T) {
	forEachSeed(t, *count, func(seed uint64) error {
		p := Generate(seed, Options{DropBarrier: true})
		shader, err := lockstep.NewShader(p.Module, "")
		if err != nil {
			return err
		}
		_, findings, err := run(t.Context(), shader, p, lockstep.Options{Check: true})
		if err == nil && !slices.ContainsFunc(findings, func(f lockstep.Finding) bool { return f.ID == "data-race" }) {
			return fmt.Errorf("no data race among %d findings", len(findings))
		}
		return err
	})
}

// The engines share their lowering, so only a driver can show that it is right.
func TestDriverAgrees(t *testing.T) {
	// Whichever driver happens to be installed is no oracle: Mesa 22.3's lavapipe gives other results than 26.2's.
	if os.Getenv("VK_DRIVER_FILES") == "" {
		testenv.Missing(t, "a driver chosen by VK_DRIVER_FILES")
	}
	device, err := vulkan.Open("")
	if err != nil {
		testenv.Missing(t, fmt.Sprintf("a Vulkan device (%v)", err))
	}
	defer device.Close()
	pair := []engine{{"the best engine", lockstep.Options{}}, {device.Name(), lockstep.Options{Device: device}}}
	var ran atomic.Int64
	forEachSeed(t, max(1, *count/driverShare), func(seed uint64) error {
		err := try(t.Context(), seed, Options{Portable: true, SubgroupSize: device.Info().SubgroupSize}, pair)
		if refusal, ok := errors.AsType[*lockstep.Error](err); ok && refusal.Class == lockstep.Unsupported {
			return nil
		}
		ran.Add(1)
		return err
	})
	if ran.Load() == 0 {
		t.Skip("the device lacks a feature that every program needs")
	}
}
