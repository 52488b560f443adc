package data

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
)

// readNPZ takes the array that array= names, or the only one, or the one named as the resource is.
func (b *binder) readNPZ(t *lockstep.Type) (*series, error) {
	archive, err := zip.NewReader(b.file, int64(b.size))
	if err != nil {
		return nil, errors.New("not a NumPy archive, or it is damaged")
	}
	var names []string
	for _, member := range archive.File {
		names = append(names, strings.TrimSuffix(member.Name, ".npy"))
	}
	r := b.value.resource
	wanted := append([]string{b.value.Name, r.Name}, r.Aliases...)
	switch {
	case len(names) == 0:
		return nil, errors.New("the archive is empty")
	case b.spec.array != "":
		wanted = []string{b.spec.array}
	case len(names) == 1:
		wanted = names
	case t != nil && len(t.Fields) == 1:
		wanted = append(wanted, t.Fields[0].Name)
	}
	for _, name := range wanted {
		if i := slices.Index(names, name); i >= 0 {
			return b.readMember(archive.File[i], t)
		}
	}
	return nil, b.errorf("the archive has no array %.40q; it has %s", wanted[0], quoteSome(names)).WithHelp("add ,array=NAME")
}

// mostInflation is the most that deflate can expand its input.
const mostInflation = 1032

func (b *binder) readMember(member *zip.File, t *lockstep.Type) (*series, error) {
	if member.UncompressedSize64/mostInflation > uint64(b.size) {
		return nil, fmt.Errorf("the archive is too short for the %d bytes of %.40q", member.UncompressedSize64, member.Name)
	}
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	size := int(member.UncompressedSize64)
	return b.readNPY(&checkedReader{r, size}, size, t)
}

// checkedReader withholds the last bytes of an archive's member if its checksum
// is wrong, which package zip tells only a reader that goes past them.
type checkedReader struct {
	member io.Reader
	left   int
}

func (r *checkedReader) Read(bytes []byte) (int, error) {
	n, err := r.member.Read(bytes)
	if r.left -= n; r.left == 0 && err == nil {
		_, err = io.Copy(io.Discard, r.member)
	}
	if err != nil && err != io.EOF {
		return 0, fmt.Errorf("the archive is damaged: %w", err)
	}
	return n, err
}

// writeNPZ writes an archive of one array, under the value's name.
func (v *Value) writeNPZ(w io.Writer) error {
	archive := zip.NewWriter(w)
	name := strings.NewReplacer("/", "_", `\`, "_").Replace(v.Name)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Deflate})
	if err != nil {
		return err
	}
	return errors.Join(v.writeNPY(member), archive.Close())
}
