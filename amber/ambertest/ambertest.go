// Package ambertest runs Amber scripts from Go tests:
//
//	func TestShaders(t *testing.T) {
//		ambertest.Run(t, "testdata", amber.Options{})
//	}
package ambertest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// Run runs each script under dir as a parallel subtest, named by its path from
// dir. It fails the test if there is none. As with any parallel subtests, they
// start when the calling test function returns.
func Run(t *testing.T, dir string, options amber.Options) {
	t.Helper()
	paths, err := amber.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	if len(paths) == 0 {
		t.Fatalf("no scripts under %s", dir)
	}
	for _, path := range paths {
		name, err := filepath.Rel(dir, path)
		if err != nil || name == "." {
			name = filepath.Base(path)
		}
		t.Run(filepath.ToSlash(name), func(t *testing.T) {
			t.Parallel()
			report(t, amber.RunFile(t.Context(), path, options))
		})
	}
}

func report(t *testing.T, result amber.Result) {
	for _, line := range result.Printed {
		t.Log(diag.Escape(line))
	}
	var text strings.Builder
	(&diag.Printer{Out: &text}).Print(diag.Import(result.Diagnostics()...)...)
	switch {
	case result.Status == amber.Skip:
		t.Skip(result.Err)
	case result.Status != amber.Pass:
		t.Error("\n" + text.String())
	case text.Len() > 0:
		t.Log("\n" + text.String())
	}
}
