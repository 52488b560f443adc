package amber

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/data"
)

// dataFile parses what follows FILE. The formats that Amber lacks are known by
// their extensions, and are read as --bind reads them.
func (p *amberParser) dataFile(b *buffer) {
	isText := p.accept("TEXT")
	isBinary := !isText && p.accept("BINARY")
	isPNG := !isText && !isBinary && p.accept("PNG")
	name := p.name("a path")
	var content []byte
	switch extension := data.Extension(name.text); {
	case extension == ".npy" || extension == ".npz",
		!isBinary && (extension == ".csv" || extension == ".tsv" || extension == ".json"),
		!isBinary && !isText && !isPNG && extension == ".txt":
		content = p.typedFile(b, name)
	case isText:
		path, text := p.readFile(name)
		script := p.scanner
		p.scanner = newScanner(&file{path, textfile.Decode(text)})
		content = p.data(token{}, b.element)
		p.scanner = script
	case isBinary:
		_, content = p.readFile(name)
		p.reserve(name, len(content))
	default:
		content = p.pngFile(b, name)
	}
	p.setData(b, name, content)
}

func (p *amberParser) typedFile(b *buffer, name token) []byte {
	array := lockstep.RepeatedType(lockstep.KindArray, b.element.asType(), 0, b.element.size)
	content, warnings, err := data.ReadArray(b.name.text, p.pathOf(name), array)
	if e, ok := errors.AsType[*diag.Error](err); ok {
		d := &e.Diagnostics[0]
		d.Related = append(d.Related, p.errorf(e.Class, name, "the script reads the file here").Diagnostics[0].Note)
		panic(bailout{e})
	} else if err != nil {
		p.fail(name, "%v", err)
	}
	p.reserve(name, len(content))
	p.script.warnings = append(p.script.warnings, warnings...)
	return content
}

// pngFile returns 8-bit red, green, blue and alpha whatever the buffer's
// format, as Amber does, and gives b the picture's shape if it has none.
func (p *amberParser) pngFile(b *buffer, name token) []byte {
	const texelBytes = 4
	if b.element.size != texelBytes {
		p.fail(name, "a PNG gives texels of %d bytes, and those of %s have %d", texelBytes, b.element.name, b.element.size)
	}
	_, content := p.readFile(name)
	rgba, width, height, err := data.ReadRGBA8(bytes.NewReader(content), len(content))
	if e, ok := errors.AsType[*diag.Error](err); ok {
		panic(bailout{p.errorf(e.Class, name, "%v", err)})
	} else if err != nil {
		p.fail(name, "%v", err)
	}
	if size := p.reserve(name, len(rgba)); b.image.Width == 0 {
		b.image.Width, b.image.Height, b.image.Depth, b.size = uint32(width), uint32(height), 1, size
	}
	return rgba
}

// asType describes an element to the readers of data files. A matrix, whose
// scalars may lie in either order, is a struct of them.
func (e *element) asType() *lockstep.Type {
	first := e.scalars[0]
	kind := [...]lockstep.TypeKind{signed: lockstep.KindInt, unsigned: lockstep.KindUint, floating: lockstep.KindFloat}[first.kind]
	one, fields := lockstep.ScalarType(kind, first.size), e.fields
	switch n := len(e.scalars); {
	case fields != nil:
	case n == 1:
		return one
	case e.scalars[n-1].component == n-1:
		return lockstep.RepeatedType(lockstep.KindVector, one, n, one.Size)
	default:
		for i, s := range e.scalars {
			fields = append(fields, lockstep.Field{Name: "m" + strconv.Itoa(i), Offset: s.offset, Type: one})
		}
	}
	return &lockstep.Type{Kind: lockstep.KindStruct, Name: e.name, Size: e.extent, Scalars: len(e.scalars), Fields: fields}
}
