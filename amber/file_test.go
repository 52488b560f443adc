package amber_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/amber"
)

func TestDataFiles(t *testing.T) {
	encode := func(img image.Image) string {
		var b bytes.Buffer
		if err := png.Encode(&b, img); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	one := image.Rect(0, 0, 1, 1)
	const header = "{'descr': '<u2', 'fortran_order': False, 'shape': (3,)}"
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"palette.png": encode(image.NewPaletted(one, color.Palette{color.NRGBA{200, 100, 50, 1}})),
		"deep.png":    encode(&image.NRGBA64{Pix: []byte{200, 1, 100, 2, 50, 3, 0, 4}, Stride: 8, Rect: one}),
		"a.npy":       "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + "\x01\x00\x02\x00\x00\x01",
		"a.csv":       "id,y,x\n3,2,1\n",
		"a.json":      "[[1, 2], [3, 4]]",
	} {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][3]string{
		{"FORMAT R8G8B8A8_UINT FILE PNG palette.png", "0 EQ 200 100 50 1"},
		{"FORMAT R8G8B8A8_UINT FILE deep.png", "0 EQ 200 100 50 0"},
		{"DATA_TYPE vec3<float> SIZE 1 FILE BINARY a.npy", "0 EQ 1 2 256"},
		{"DATA_TYPE uint8 SIZE 3 FILE a.npy", "0 EQ 1", "a.npy: b[2]: 256 does not fit in u8"},
		{"DATA_TYPE particle SIZE 1 FILE TEXT a.csv", "0 EQ 1 2 3"},
		{"DATA_TYPE uint8 SIZE 1 FILE BINARY a.csv", "0 EQ 105 100"},
		{"DATA_TYPE mat2x2<float> STD140 SIZE 1 FILE a.json", "0 EQ 1 2 3 4"},
	} {
		script := "#!amber\nSTRUCT particle\nvec2<float> position\nuint32 id\nEND\nBUFFER b " + c[0] + "\nEXPECT b IDX " + c[1] + "\n"
		result := run(t, "s", script, amber.Options{})
		if (result.Err == nil) != (c[2] == "") || result.Err != nil && !strings.Contains(result.Err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[0], result.Err, c[2])
		}
	}
}

func TestAMissingToolIsAnError(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for tool, script := range map[string]string{
		"spirv-opt": withShader("", "SHADER_OPTIMIZATION s\n-O\nEND"),
		"glslang":   "#!amber\nSHADER compute s GLSL\n#version 450\nvoid main() {}\nEND\nPIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1\n",
	} {
		if result := run(t, "s", script, amber.Options{}); result.Status != amber.Error || !strings.Contains(result.Err.Error(), tool) {
			t.Errorf("without %s: got %v: %v", tool, result.Status, result.Err)
		}
	}
}
