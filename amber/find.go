package amber

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
)

// Find returns paths with each folder replaced by the scripts under it, in
// lexical order. Those are the files that end in .amber, .vkscript or
// .shader_test, or that begin as a script does. Hidden files are left out.
func Find(paths ...string) ([]string, error) {
	var scripts []string
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			scripts = append(scripts, root) // running it will tell what is wrong
			continue
		}
		root += string(filepath.Separator) // makes WalkDir follow a link
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch hidden := path != root && strings.HasPrefix(filepath.Base(path), "."); {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case err == nil && !hidden && !entry.IsDir() && isScript(path):
				scripts = append(scripts, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return scripts, nil
}

func isScript(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".amber", ".vkscript", ".shader_test":
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	const licenceAndMore = 16 << 10
	head, _ := io.ReadAll(io.LimitReader(f, licenceAndMore)) // what could be read decides
	dialect, _ := source.Script(textfile.Decode(head))
	return dialect != source.NotScript
}
