// Package testenv finds what tests need from outside the repository. Where
// something is missing the test is skipped, except in CI, where it fails.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite golden files")

// Missing skips the test for want of what, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("LOCKSTEP_CI") != "" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("needs %s", what)
}

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("no go.mod above the working directory")
		}
		dir = parent
	}
}

// Shared returns the path of third-party test data beside the checkout.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	name := filepath.Join(elem...)
	path := filepath.Join(Root(t), "..", "shared", name)
	if _, err := os.Stat(filepath.Join(Root(t), "..", "shared")); err != nil {
		t.Skip("needs ../shared") // which CI cannot install
	}
	if _, err := os.Stat(path); err != nil {
		Missing(t, filepath.Join("../shared", name))
	}
	return path
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Golden compares got with the file at path, which -update rewrites.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs (-update rewrites it); got:\n%s", path, got)
	}
}
