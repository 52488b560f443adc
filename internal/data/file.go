package data

import (
	"io"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
)

// Extension returns that of the file which DATA names, in lower case, or "" if it names none.
func Extension(text string) string {
	if path, _ := splitOptions(text); isDataFile(path) {
		return (&spec{file: path}).extension()
	}
	return ""
}

// ReadArray reads a file, with any options, as --bind does into a runtime array.
// Messages call the array by name.
func ReadArray(name, file string, array *lockstep.Type) (bytes []byte, warnings []diag.Diagnostic, err error) {
	defer diag.Recover(&err)
	sp, err := parseData(file)
	if err != nil {
		return nil, nil, err
	}
	set, v := new(Set), &Value{Name: name, resource: &lockstep.Resource{Name: name, Kind: lockstep.StorageBuffer, Type: array}}
	err = set.makeValue(v, sp)
	return v.Bytes, set.Warnings, err
}

// ReadRGBA8 returns the red, green, blue and alpha of each pixel of a PNG of
// size bytes: the high byte of each, not multiplied by alpha.
func ReadRGBA8(file io.ReadSeeker, size int) (rgba []byte, width, height int, err error) {
	defer diag.Recover(&err)
	p, err := decodePNG(file, size)
	if err != nil {
		return nil, 0, 0, err
	}
	if rgba := p.rgba8(); rgba != nil {
		return rgba, p.width, p.height, nil
	}
	rgba = alloc.Bytes(4 * p.width * p.height)
	for n := range p.width * p.height {
		for channel, code := range p.codes(n) {
			rgba[4*n+channel] = byte(code >> (8*p.element.Size - 8))
		}
	}
	return rgba, p.width, p.height, nil
}
