package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"lockstep":       func() { os.Exit(Main()) },
		"lockstep-spirv": func() { os.Exit(ToolchainMain()) },
		"fake-driver":    fakeDriver,
		"spirv-dis":      func() { os.Exit(ToolchainMain()) },
	})
}

// fakeDriver reports one dispatch, on a robust device, with a finding of the kind that its argument names.
func fakeDriver() {
	settings, err := journal.ReadSettings(os.Getenv)
	if err != nil {
		panic(err)
	}
	j := journal.Open(settings, os.Stderr)
	finding := diag.Diagnostic{ID: os.Args[1], Warning: os.Args[1] == string(diag.OutOfBounds), Note: diag.Note{Position: diag.Position{File: "k.comp", Line: 7}}}
	j.Record(journal.Origin{Dispatch: j.NextDispatch(), Pipeline: "blur"}, j.Judge([]diag.Diagnostic{finding}))
}

// TestScripts runs the command as a process, in a folder with a copy of the examples.
func TestScripts(t *testing.T) {
	if err := exec.Command("lockstep", "version").Run(); errors.Is(err, syscall.ENOEXEC) {
		t.Skip("under qemu-user without binfmt_misc, the test cannot start itself")
	}
	examples := os.DirFS(filepath.Join(testenv.Root(t), "examples"))
	testscript.Run(t, testscript.Params{
		Dir:       filepath.Join("testdata", "script"),
		Setup:     func(env *testscript.Env) error { return os.CopyFS(filepath.Join(env.WorkDir, "examples"), examples) },
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Condition: condition,
	})
}

// condition is the script condition [race].
func condition(name string) (bool, error) {
	info, ok := debug.ReadBuildInfo()
	if name != "race" || !ok {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), nil
}

// exits is the script command "exits STATUS PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		failure, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = failure.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range newRoot().Commands() {
		if !strings.Contains(cmd.Example, "lockstep "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}

func TestProgressLine(t *testing.T) {
	if got, want := progressLine(250, 1000, 2*time.Second), "250 of 1000 workgroups (25%), 2s, about 6s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
