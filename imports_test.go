package lockstep_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// layers maps the folders in the architecture page's table to their rows.
type layers map[string]int

func readLayers(t *testing.T) layers {
	rows := layers{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d+) \|([^|]*)\|`).FindAllStringSubmatch(readText(t, "docs/internals/architecture.md"), -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[2], -1) {
			folder, public := strings.CutPrefix(name[1], "/")
			if !public {
				folder = "internal/" + folder
			}
			rows[path.Clean(folder)], _ = strconv.Atoi(row[1])
		}
	}
	return rows
}

// entry returns the table's folder that holds a package, or "".
func (l layers) entry(folder string) string {
	for l[folder] == 0 {
		if folder = path.Dir(folder); folder == "." {
			return ""
		}
	}
	return folder
}

func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/lockstep/lockstep"
	rows := readLayers(t)
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from := rows.entry(path.Dir(filepath.ToSlash(name)))
		if from == "" {
			t.Errorf("%s is in no layer of docs/internals/architecture.md", name)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				if to := rows.entry(path.Join(".", rest)); to != from && to != "" && rows[to] <= rows[from] {
					t.Errorf("%s, in layer %d, imports %s, in layer %d", name, rows[from], to, rows[to])
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
