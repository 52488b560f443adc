package data

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
)

var (
	u8, i8   = lockstep.ScalarType(lockstep.KindUint, 1), lockstep.ScalarType(lockstep.KindInt, 1)
	u32, i32 = lockstep.ScalarType(lockstep.KindUint, 4), lockstep.ScalarType(lockstep.KindInt, 4)
	u64, i64 = lockstep.ScalarType(lockstep.KindUint, 8), lockstep.ScalarType(lockstep.KindInt, 8)
	f16, f32 = lockstep.ScalarType(lockstep.KindFloat, 2), lockstep.ScalarType(lockstep.KindFloat, 4)
	f64      = lockstep.ScalarType(lockstep.KindFloat, 8)

	particle  = structOf(field("position", 0, vec(2)), field("id", 8, u32))
	particles = lockstep.RepeatedType(lockstep.KindArray, particle, 0, 16)
)

func vec(n int) *lockstep.Type { return lockstep.RepeatedType(lockstep.KindVector, f32, n, 4) }
func arrayOf(t *lockstep.Type) *lockstep.Type {
	return lockstep.RepeatedType(lockstep.KindArray, t, 0, t.Size)
}

func field(name string, offset int, t *lockstep.Type) lockstep.Field {
	return lockstep.Field{Name: name, Offset: offset, Type: t}
}

func structOf(fields ...lockstep.Field) *lockstep.Type {
	t := &lockstep.Type{Kind: lockstep.KindStruct, Fields: fields}
	for _, f := range fields {
		t.Size, t.Scalars = max(t.Size, f.Offset+f.Type.Size), t.Scalars+f.Type.Scalars
	}
	return t
}

// buffer returns a storage buffer called b, whose block holds t as its field v
// unless t is a struct.
func buffer(t *lockstep.Type) lockstep.Resource {
	if t.Kind != lockstep.KindStruct {
		t = structOf(field("v", 0, t))
	}
	return lockstep.Resource{Name: "b", Kind: lockstep.StorageBuffer, Count: 1, Writable: true, Type: t}
}

func image2D(sampled *lockstep.Type, format texel.Format) lockstep.Resource {
	return lockstep.Resource{
		Name: "b", Kind: lockstep.StorageImage, Count: 1, Writable: true,
		Image: lockstep.ImageType{Dim: lockstep.Dim2D, Sampled: sampled, Format: lockstep.Format(format)},
	}
}

func shaderOf(resources ...lockstep.Resource) *lockstep.Interface {
	return &lockstep.Interface{Resources: resources}
}

func bindOne(r lockstep.Resource, text string) (*Set, error) {
	return Bind(Request{Binds: []string{"b=" + text}}, shaderOf(r))
}

func mustBind(t *testing.T, r lockstep.Resource, text string) *Set {
	t.Helper()
	set, err := bindOne(r, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return set
}

func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// written returns what --out b=name would write, and its warnings.
func written(t *testing.T, set *Set, name string) (content string, warnings []diag.Diagnostic) {
	t.Helper()
	out, err := set.Output("b=" + name)
	if err != nil {
		t.Fatal(err)
	}
	var b bytes.Buffer
	if err := out.Write(&b, func(d diag.Diagnostic) { warnings = append(warnings, d) }); err != nil {
		t.Fatal(err)
	}
	return b.String(), warnings
}

// expect binds text to r. It wants the value as JSON, then any warning after
// " ! "; or else "error: " and a part of the message.
func expect(t *testing.T, r lockstep.Resource, text, want string) {
	t.Helper()
	set, err := bindOne(r, text)
	if part, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
		if !fails || err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got error %v, want %s", filepath.Base(text), err, want)
		}
		return
	}
	got, _ := written(t, set, "b.json")
	got = strings.TrimSpace(got)
	for _, warning := range set.Warnings {
		got += " ! " + warning.Message
	}
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", filepath.Base(text), got, want)
	}
}
