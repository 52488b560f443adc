package install

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// smallClone has a library that takes no time to build.
func smallClone(t *testing.T) (clone source, mainFile string) {
	clone.clone = t.TempDir()
	mainFile = filepath.Join(clone.clone, libraryFolder, "main.go")
	for path, text := range map[string]string{
		filepath.Join(clone.clone, "go.mod"): "module " + module + "\n",
		mainFile:                             "package main\n\nimport \"C\"\n\nfunc main() {}\n",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return clone, mainFile
}

func TestAnEditOutdatesTheLibrary(t *testing.T) {
	testenv.Tool(t, "go")
	testenv.Tool(t, "gcc")
	clone, mainFile := smallClone(t)
	library := filepath.Join(t.TempDir(), LibraryName)
	var log strings.Builder
	if err := build(t.Context(), clone, library, &log); err != nil || !strings.Contains(log.String(), "building the Vulkan driver") {
		t.Fatalf("%v, after %q", err, &log)
	}
	info, err := os.Stat(library)
	if left, _ := os.ReadDir(filepath.Dir(library)); err != nil || len(left) != 1 || clone.changedSince(info.ModTime()) {
		t.Fatalf("%v, with %v", err, left)
	}
	if err := os.Chtimes(mainFile, time.Time{}, info.ModTime().Add(time.Second)); err != nil || !clone.changedSince(info.ModTime()) {
		t.Errorf("the edit goes unnoticed: %v", err)
	}
}

func TestAMissingToolIsNamed(t *testing.T) {
	testenv.Tool(t, "go")
	clone, _ := smallClone(t)
	for _, missing := range [][3]string{{"CC", "no-such-cc", "needs a C compiler"}, {"PATH", "", "needs Go"}} {
		t.Setenv(missing[0], missing[1])
		if err := build(t.Context(), clone, filepath.Join(t.TempDir(), LibraryName), io.Discard); err == nil || !strings.Contains(err.Error(), missing[2]) {
			t.Errorf("got %v, want %q", err, missing[2])
		}
	}
}

func TestTheManifestHoldsAnyPath(t *testing.T) {
	const path = `/a "b"\é/lib.so`
	var manifest struct{ ICD map[string]string }
	if err := json.Unmarshal(Manifest(path), &manifest); err != nil || manifest.ICD["library_path"] != path {
		t.Errorf("got %v, %v", manifest, err)
	}
}
