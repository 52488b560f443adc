// Package install finds the driver's library, or builds it into the user's cache,
// and describes it to the Vulkan loader.
package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// ManifestName is the file by which the loader finds the library.
const ManifestName = "lockstep_icd.json"

// LibraryName is the file of the driver's library on this system.
var LibraryName = cmp.Or(map[string]string{"windows": "lockstep_vulkan.dll", "darwin": "liblockstep_vulkan.dylib"}[runtime.GOOS], "liblockstep_vulkan.so")

// Library returns the path of the library: the one beside this program, or else
// one built from the same source, which is that of a clone or of a version of the
// module. It tells log when it builds.
func Library(ctx context.Context, version string, log io.Writer) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if beside := filepath.Join(filepath.Dir(program), LibraryName); exists(beside) {
		return beside, nil
	}
	from, err := findSource(program, version)
	if err != nil {
		return "", err
	}
	folder, err := CacheFolder(from.String())
	if err != nil {
		return "", err
	}
	library := filepath.Join(folder, LibraryName)
	if info, err := os.Stat(library); err == nil && !from.changedSince(info.ModTime()) {
		return library, nil
	}
	return library, build(ctx, from, library, log)
}

// CacheFolder makes the folder in the user's cache that belongs to a key.
func CacheFolder(key string) (string, error) {
	cache, err := os.UserCacheDir()
	folder := filepath.Join(cache, "lockstep", fmt.Sprintf("driver-%s-%.6x", runtime.GOARCH, sha256.Sum256([]byte(key))))
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	if err != nil {
		return "", diag.Errorf(diag.Usage, diag.Position{}, "there is nowhere to keep the driver: %v", err).
			WithHelp("set XDG_CACHE_HOME to a folder that you can write")
	}
	return folder, nil
}

// Manifest returns the file by which the loader finds a library.
func Manifest(library string) []byte {
	path, _ := json.Marshal(library) // any string can be marshalled
	return fmt.Appendf(nil, `{"file_format_version": "1.0.0", "ICD": {"library_path": %s, "api_version": "1.3.0"}}`+"\n", path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
