package lockstep_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// trial is a dispatch to make on every engine.
type trial struct {
	shader  *lockstep.Shader
	request data.Request
	groups  [3]uint32
	options lockstep.Options // but for the engine
}

// each calls visit with the trial's program on each engine, and a copy of its data.
func (tr trial) each(t *testing.T, engines []lockstep.Options, visit func(engine string, p *lockstep.Program, set *data.Set)) {
	t.Helper()
	var inputs *data.Set
	for _, engine := range engines {
		options := tr.options
		options.Engine, options.ISA, options.Check, options.Debug.Verify = engine.Engine, engine.ISA, engine.Check, true
		program, err := tr.shader.Compile(t.Context(), options)
		if err == nil && inputs == nil {
			inputs, err = data.Bind(tr.request, program.Interface())
		}
		if err != nil {
			t.Fatal(err)
		}
		visit(strings.TrimSpace(program.Engine()+" "+string(options.ISA)), program, inputs.Clone())
		program.Close()
	}
}

// differences runs the trial to its end, and says where each engine differs from the first.
func (tr trial) differences(t *testing.T, engines []lockstep.Options) (found []string) {
	t.Helper()
	var first *data.Set
	tr.each(t, engines, func(engine string, p *lockstep.Program, set *data.Set) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if result, err := p.Dispatch(ctx, set.Dispatch(tr.groups)); err != nil || len(result.Findings) > 0 {
			t.Fatalf("%s: error %v, findings %v", engine, err, result.Findings)
		}
		if first == nil {
			first = set
		}
		for _, c := range data.Compare(first, set, data.Tolerance{SignedZeros: true}) {
			if c.Count > 0 {
				found = append(found, fmt.Sprintf("%s: %d values differ; %s is %s, not %s", engine, c.Count, c.Worst.Element, c.Worst.B, c.Worst.A))
			}
		}
	})
	return found
}

func (tr trial) mustAgree(t *testing.T) {
	t.Helper()
	for _, difference := range tr.differences(t, engines()) {
		t.Error(difference)
	}
}

func (tr trial) mustTimeOut(t *testing.T) {
	t.Helper()
	tr.each(t, engines(), func(engine string, p *lockstep.Program, set *data.Set) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := p.Dispatch(ctx, set.Dispatch(tr.groups)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v, want the timeout", engine, err)
		}
	})
}

// mustRace runs the trial on every engine, and has the checker confirm that they need not agree.
func (tr trial) mustRace(t *testing.T) {
	t.Helper()
	tr.differences(t, engines())
	tr.each(t, []lockstep.Options{{Check: true}}, func(_ string, p *lockstep.Program, set *data.Set) {
		result, err := p.Dispatch(t.Context(), set.Dispatch(tr.groups))
		if err != nil || !slices.ContainsFunc(result.Findings, func(f lockstep.Finding) bool { return f.ID == "data-race" }) {
			t.Errorf("listed as racy, but the checker gives %v and %v", err, result.Findings)
		}
	})
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// manifest returns the rows of a corpus's list, without the heading.
func manifest(t *testing.T, corpus string) [][]string {
	t.Helper()
	r := csv.NewReader(strings.NewReader(readText(t, filepath.Join(corpus, "MANIFEST.tsv"))))
	r.Comma = '\t'
	rows, err := r.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%s has %d rows: %v", corpus, len(rows), err)
	}
	return rows[1:]
}

// computeModules returns what "run --auto --robust" would do with each compute module in a file of assembly.
func computeModules(t *testing.T, path string) (trials []trial) {
	t.Helper()
	for text := range strings.SplitSeq(readText(t, path), "; SPIR-V\n") {
		if !strings.Contains(text, "OpEntryPoint GLCompute") {
			continue
		}
		shader, err := lockstep.Parse(t.Context(), path, []byte(text), lockstep.LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		trials = append(trials, trial{shader, data.Request{Auto: true}, oneGroup, lockstep.Options{Robust: true}})
	}
	if len(trials) == 0 {
		t.Fatalf("%s has no compute module", path)
	}
	return trials
}

// racy lists the files of the corpora in which invocations race to write different values.
var racy = []string{
	"bug/tint/744.wgsl.expected.spvasm",
	"bug/tint/914.wgsl.expected.spvasm",
	"loops/for_loop_detection.wgsl.expected.spvasm",
	"types/functions/shader_io/subgroup_id_linear_workgroup.wgsl.expected.spvasm",
	"types/functions/shader_io/subgroup_id_nonlinear_workgroup.wgsl.expected.spvasm",
}

func compareCorpusFile(t *testing.T, corpus, name string, endless bool) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		for _, tr := range computeModules(t, filepath.Join(corpus, name)) {
			switch {
			case endless:
				tr.mustTimeOut(t)
			case slices.Contains(racy, name):
				tr.mustRace(t)
			default:
				tr.mustAgree(t)
			}
		}
	})
}

func TestEnginesAgreeOnTintCorpus(t *testing.T) {
	const path, endless = 0, 5
	corpus := testenv.Shared(t, "corpus", "tint")
	for _, row := range manifest(t, corpus) {
		compareCorpusFile(t, corpus, row[path]+".expected.spvasm", row[endless] == "yes")
	}
}

func TestEnginesAgreeOnSkSLCorpus(t *testing.T) {
	const golden = 1
	corpus := testenv.Shared(t, "corpus", "sksl")
	for _, row := range manifest(t, corpus) {
		if row[golden] != "-" {
			compareCorpusFile(t, corpus, row[golden], false)
		}
	}
}

// benchmarkKernel returns the dispatch that the comments of a kernel's source ask for.
func benchmarkKernel(t *testing.T, source string) trial {
	t.Helper()
	w, folder := testenv.ReadWorkload(t, source, 1), t.TempDir()
	save := func(name string, contents []byte) string {
		path := filepath.Join(folder, name+".bin")
		if err := os.WriteFile(path, contents, 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	tr := trial{shader: load(t, strings.TrimSuffix(source, "comp")+"spv"), groups: w.Groups}
	if w.Push != nil {
		tr.request.Push = save("push", w.Push)
	}
	for binding, buffer := range w.Buffers {
		tr.request.Binds = append(tr.request.Binds, fmt.Sprintf("0:%d=%s", binding, save(fmt.Sprint(binding), buffer)))
	}
	return tr
}

func TestEnginesAgreeOnBenchmarkKernels(t *testing.T) {
	for _, source := range testenv.Kernels(t) {
		t.Run(testenv.Stem(source), func(t *testing.T) { benchmarkKernel(t, source).mustAgree(t) })
	}
}
