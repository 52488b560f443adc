package data

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          "1.5,-2\n3,4.25\n",
		"no newline":     "1.5,-2\n3,4.25",
		"CRLF and BOM":   "\ufeff1.5,-2\r\n3,4.25\r\n",
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split("1.5,-2\r\n3,4.25\r\n", ""), "\x00") + "\x00",
		"title":          "Messung 3; März\n\nx,y\n1.5,-2\n\n,\n3,4.25\n,,\n",
		"NumPy":          "# x y\n1.500e+00 -2.000e+00\n3.000e+00 4.250e+00\n",
		"comments":       "# Exported: 2019-05-03\n# 4 values\n1.5\n-2\n# part 2\n3\n4.25\n",
		"tabs":           "x\ty\n1.5\t-2\n3\t4.25\n",
		"decimal commas": "sep=;\nx;y\n1,5;-2\n3;4,25\n",
		"quoted commas":  "\"1,5\",-2\n3,\"4,25\"\n",
		"semicolons":     "1.5; -2;\n3; 4.25;\n",
		"one column":     "value\n1.5\n\u22122\n3\n4.25\n",
		"one row":        " 1.5, -2, 3, 4.25 ",
		"padded column":  "1,5;;\n-2;;\n3;;\n4,25;;\n",
	} {
		expect(t, buffer(arrayOf(f32)), tempFile(t, name+".CSV", text), `{"v": [1.5, -2, 3, 4.25]}`)
	}
}

func TestCSVThatIsWrongOrAmbiguous(t *testing.T) {
	floats := buffer(arrayOf(f32))
	for _, c := range []struct {
		resource            lockstep.Resource
		text, options, want string
	}{
		{floats, "1,5\n2,25\n", "", `error: :1: b: "1,5" is ambiguous`},
		{floats, "1,5\n2,25\n", ",decimal=comma", `{"v": [1.5, 2.25]}`},
		{floats, "1,5\n2,25\n", ",decimal=point", `{"v": [1, 5, 2, 25]}`},
		{buffer(arrayOf(vec(2))), "1,5\n2,25\n", "", `{"v": [[1, 5], [2, 25]]}`},
		{floats, "1.234;5\n", "", `error: "1.234" is ambiguous`},
		{floats, "\"1,234\",5\n", "", `error: "1,234" is ambiguous`},
		{floats, "1.23,5;6\n", "", "error: decimal mark"},
		{floats, "1\n2,5\n", "", "error: :2: b: this row has 2 values, and line 1 has 1"},
		{floats, "1,,3\n", "", "error: column 2 is empty"},
		{floats, "x,y\n1,\n2,\n", "", `error: column 2, "y", is empty`},
		{floats, "1O\n2\n", "", `error: :1: b.v[0]: "1O" is not a number`},
		{floats, "N/A\n2\n", "", `error: b.v[0]: "N/A" is not a number`},
		{floats, "1\n2\ntotal\n", "", "error: :3: b.v[2]"},
		{floats, "2024 results\n1\n", ",skip=1", `{"v": [1]}`},
		{floats, ",x\n0,1.5\n1,2.5\n", "", "error: may be row numbers"},
		{floats, "x,y\n", "", "error: holds no numbers"},
		{buffer(arrayOf(vec(4))), strings.Repeat("1,2,3\n", 4), "", "error: rows of 3 values, and each vec4<f32> takes 4"},
		{floats, "1\n\"\"\n3\n", "", "error: :2: b: the value is empty"},
		{floats, "#REF!\n2\n", "", `error: "#REF!" is not a number`},
		{buffer(particles), "# ID Position.Y Position.X\n3 2 1\n", "", `{"v": [{"position": [1, 2], "id": 3}]}`},
		{buffer(particles), "id,note,position.y,position.x\n3,\"1,234 ok\",2,1\n", "",
			`{"v": [{"position": [1, 2], "id": 3}]} ! b has no field for these columns, which are passed over: "note"`},
		{buffer(particles), "id,position.y,position.x\n3,2,1\n", "", `{"v": [{"position": [1, 2], "id": 3}]}`},
	} {
		expect(t, c.resource, tempFile(t, "a,b.csv", c.text)+c.options, c.want)
	}
}

func TestJSON(t *testing.T) {
	counted := buffer(structOf(field("n", 0, u64), field("items", 16, particles)))
	const want = `{"n": 18446744073709551615, "items": [{"position": [1, 2], "id": 3}]}`
	for _, c := range []struct {
		resource   lockstep.Resource
		text, want string
	}{
		{counted, "\ufeff" + `{"items": [{"id": 3, "position": [1, 2]}],` + "\r\n" + `"n": 18446744073709551615}`, want},
		{counted, `[18446744073709551615, 1, 2, 3]`, want},
		{counted, `{"n": 18446744073709551615, "items": [[[1, 2], 3]]}`, want},
		{counted, `{"n": 1, "items": [{"id": 3}]}`, `error: b.items[0]: the field "position" is missing`},
		{counted, `{"n": 1, "m": 2}`, `error: no field "m"`},
		{counted, `{"n": 1, "n": 2}`, "error: given twice"},
		{counted, "{\"n\": 1, \"items\": [\n{\"id\": 3, \"position\": [1]}]}", "error: :2: b.items[0].position: it takes 2 values, not 1"},
		{counted, "{\"items\": [],\n\"n\": null}", `error: :2: b.n: "null" is not a number`},
		{counted, `{"n": {"a": 1}, "items": []}`, "error: an object cannot fill"},
		{buffer(arrayOf(f32)), `[[1, 2], ["-Infinity", true]]`, `{"v": [1, 2, "-Infinity", 1]}`},
		{buffer(arrayOf(f32)), `[[1, 2], [3]]`, "error: rows differ in length"},
		{buffer(arrayOf(vec(2))), `[[1, 2], [3], [4]]`, "error: b.v[1]: it takes 2 values"},
		{buffer(arrayOf(vec(2))), `[[1, 2, 3], [4, 5, 6]]`, "error: rows of 3 values"},
		{buffer(structOf(field("inner", 0, particle))), `{"id": 3, "position": [1, 2]}`, `{"inner": {"position": [1, 2], "id": 3}}`},
		{buffer(arrayOf(f32)), "[NaN, -Infinity]", `{"v": ["NaN", "-Infinity"]}`},
		{buffer(arrayOf(f32)), "[1,000.5]", `error: "000.5" is out of place`},
		{buffer(f32), "2.5", `{"v": 2.5}`},
		{buffer(arrayOf(f32)), "[1,\n2,\n]", "error: :3: b: \"]\" is out of place"},
		{buffer(arrayOf(f32)), "[1", "error: ends too soon"},
		{buffer(arrayOf(f32)), "[1] [2]", "error: more after"},
		{buffer(arrayOf(f32)), strings.Repeat("[", 100000), "error: nested deeper"},
		{image2D(f32, 0), "[[1, 2, 3], [4, 5, 6]]", "[[1, 2, 3], [4, 5, 6]]"},
		{image2D(f32, 0), "[[[1, 2, 3]]]", "[[[1, 2, 3, 1]]]"},
	} {
		expect(t, c.resource, tempFile(t, "a.json", c.text), c.want)
	}
}

func npyFile[T any](descr string, fortran bool, shape string, values ...T) string {
	order, flag := binary.ByteOrder(binary.LittleEndian), "False"
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	if fortran {
		flag = "True"
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, flag, shape)
	content, _ := binary.Append(nil, order, values)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + string(content)
}

func TestNPY(t *testing.T) {
	floats := buffer(arrayOf(f32))
	for _, c := range []struct {
		resource      lockstep.Resource
		content, want string
	}{
		{floats, npyFile[float32]("<f4", false, "(2,)", 1, 2), `{"v": [1, 2]}`},
		{floats, npyFile[int16](">i2", true, "(2, 3)", 1, 4, 2, 5, 3, -6), `{"v": [1, 2, 3, 4, 5, -6]}`},
		{floats, npyFile[uint8]("|u1", true, "(2, 2, 2)", 0, 4, 2, 6, 1, 5, 3, 7), `{"v": [0, 1, 2, 3, 4, 5, 6, 7]}`},
		{floats, npyFile[complex128](">c16", true, "(2, 2)", 1+2i, 5+6i, 3+4i, 7+8i), `{"v": [1, 2, 3, 4, 5, 6, 7, 8]}`},
		{floats, npyFile("|b1", false, "(2,)", true, false), `{"v": [1, 0]}`},
		{floats, npyFile[uint16]("<f2", false, "()", 0x3e00), `{"v": [1.5]}`},
		{floats, npyFile[float32]("<f4", false, "(0,)"), `{"v": []}`},
		{floats, npyFile("<f8", false, "(2,)", 1, 0.1), `{"v": [1, 0.1]} ! 1 value rounded to the nearest f32, from b.v[1] on`},
		{buffer(arrayOf(u32)), npyFile[int64]("<i8", false, "(2,)", 1, -1), "error: b.v[1]: -1 does not fit in u32"},
		{buffer(arrayOf(u32)), npyFile[float32]("<f4", false, "(1,)", 0.5), "error: b.v[0]: 0.5 is not an integer"},
		{floats, npyFile[float32]("<f4", false, "(3,)", 1, 2), "error: 8 bytes of data, and its header promises 12"},
		{floats, npyFile[float32]("<f4", false, "(99999999999, 99999999999)", 1), "error: header promises"},
		{floats, npyFile[uint32]("<U1", false, "(1,)", 'a'), "error: the dtype"},
		{floats, "\x93NUMPY\x02\x00\xff\xff\xff\xff{}", "error: header is damaged"},
		{floats, "\x93NUMPY\x01\x00\x02\x00{}", "error: header is damaged"},
		{image2D(f32, 0), npyFile[uint8]("|u1", false, "(1, 2)", 51, 255), "[[0.2, 1]]"},
		{image2D(f32, texel.R8G8B8A8UNorm), npyFile[uint8]("|u1", false, "(1, 1, 3)", 0, 51, 255), "[[[0, 0.2, 1, 1]]]"},
		{image2D(f32, texel.R32G32SFloat), npyFile[float32]("<f4", false, "(1, 2)", 1, 2), "error: has 1 channel, and rg32f has 2"},
	} {
		expect(t, c.resource, tempFile(t, "a.npy", c.content), c.want)
	}
}

func TestNPYKeepsAShape(t *testing.T) {
	for text, want := range map[string]string{
		"zeros:6":   "(6,)",
		"zeros:2x3": "(2, 3)",
		tempFile(t, "a.npy", npyFile[uint8]("|u1", true, "(3, 1)", 1, 2, 3)): "(3, 1)",
	} {
		got, _ := written(t, mustBind(t, buffer(arrayOf(f32)), text), "b.npy")
		if end := strings.IndexByte(got[10:], '\n') + 11; end%64 != 0 || !strings.Contains(got, "{'descr': '<f4', 'fortran_order': False, 'shape': "+want+", }") {
			t.Errorf("%s: got %q, want the shape %s", text, got, want)
		}
	}
}

func pngFile(t testing.TB, img image.Image) string {
	var b bytes.Buffer
	if err := png.Encode(&b, img); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestReadPNG(t *testing.T) {
	one := image.Rect(0, 0, 1, 1)
	grey := &image.Gray{Pix: []byte{51}, Stride: 1, Rect: one}
	deep := &image.Gray16{Pix: []byte{1, 2}, Stride: 2, Rect: one}
	clear := &image.NRGBA{Pix: []byte{255, 51, 0, 0}, Stride: 4, Rect: one}
	palette := image.NewPaletted(one, color.Palette{color.NRGBA{200, 100, 50, 3}})
	for _, c := range []struct {
		resource      lockstep.Resource
		img           image.Image
		options, want string
	}{
		{image2D(f32, 0), grey, "", "[[[0.2, 0.2, 0.2, 1]]]"},
		{image2D(f32, texel.R32SFloat), grey, "", "[[0.2]]"},
		{image2D(f32, 0), clear, ",format=R8G8B8A8_SRGB", "[[[1, 0.2, 0, 0]]]"},
		{image2D(u32, 0), palette, "", "[[[200, 100, 50, 3]]]"},
		{image2D(u32, texel.R32UInt), deep, "", "[[258]]"},
		{image2D(f32, texel.R8UNorm), deep, "", "[[0.003921569]] ! b: the file has more bits than r8, and is rounded"},
		{image2D(u32, texel.R8UInt), deep, "", "error: b(0, 0).r: 258 does not fit in u8"},
		{image2D(f32, texel.R32SFloat), clear, "", "error: not opaque"},
		{buffer(arrayOf(vec(4))), clear, "", `{"v": [[1, 0.2, 0, 0]]}`},
		{buffer(arrayOf(u32)), clear, ",format=rgba8", `{"v": [13311]}`},
	} {
		expect(t, c.resource, tempFile(t, "a.png", pngFile(t, c.img))+c.options, c.want)
	}
}

func TestMipsAreMadeOfTheFirstLevel(t *testing.T) {
	v := mustBind(t, image2D(f32, texel.R32SFloat), "1,2,3,6,size=2x2,mips=2").values[0]
	if got := v.path(4) + "=" + v.at(4).String(); got != "b(0, 0, level 1).r=3" {
		t.Error(got)
	}
}

func TestWritePNG(t *testing.T) {
	content, warnings := written(t, mustBind(t, buffer(arrayOf(f32)), "0.2,1.5,nan"), "b.png,size=3x1,bits=8")
	img, err := png.Decode(strings.NewReader(content))
	if err != nil || !bytes.Equal(img.(*image.Gray).Pix, []byte{51, 255, 0}) {
		t.Errorf("got %v, %v", img, err)
	}
	if len(warnings) != 1 || warnings[0].Message != "2 values outside 0 to 1 clamped, from b.v[1] = 1.5 on" {
		t.Errorf("got the warnings %v", warnings)
	}
}

// Any bits come back from any file that takes their type, NaN payloads included.
func TestRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	layered := image2D(f32, texel.R16G16SFloat)
	layered.Image.Arrayed = true
	for _, c := range []struct {
		resource         lockstep.Resource
		text, extensions string
	}{
		{buffer(arrayOf(f32)), "zeros:500x2", "bin npy npz csv tsv txt json"},
		{buffer(arrayOf(f16)), "zeros:2000", "bin npy csv json"},
		{buffer(arrayOf(f64)), "zeros:1", "bin npy csv json"},
		{buffer(arrayOf(i64)), "zeros:50", "bin npy csv json"},
		{buffer(lockstep.RepeatedType(lockstep.KindArray, vec(3), 0, 16)), "zeros:50", "bin npy csv json"},
		{buffer(particles), "zeros:50", "bin csv tsv txt json"},
		{buffer(structOf(field("=1+1", 0, i8), field("=1+1", 8, arrayOf(f64)))), "zeros:5", "bin csv json"},
		{image2D(f32, texel.R8G8B8A8UNorm), "zeros:7x5", "npy csv json png"},
		{image2D(f32, texel.R16UNorm), "zeros:7x5", "npy csv json png"},
		{image2D(u32, texel.A2B10G10R10UIntPack32), "zeros:7x5", "npy csv json png"},
		{image2D(f32, texel.R32G32B32A32SFloat), "zeros:7x5", "npy csv json"},
		{layered, "zeros:7x5,layers=3", "npy json"},
	} {
		set := mustBind(t, c.resource, c.text)
		v := set.values[0]
		for i := range v.form.tree().Scalars {
			if s := v.at(i); c.resource.Kind.IsBlock() {
				v.form.set(v.Bytes, i, scalar{s.typ, random.Uint64()})
			} else {
				v.Bytes[i%len(v.Bytes)], v.Bytes[random.IntN(len(v.Bytes))] = byte(random.Uint32()), byte(random.Uint32())
			}
		}
		for extension := range strings.FieldsSeq(c.extensions) {
			content, _ := written(t, set, "b."+extension)
			back := mustBind(t, c.resource, tempFile(t, "b."+extension, content))
			if !bytes.Equal(back.values[0].Bytes, v.Bytes) || len(back.Warnings) > 0 {
				t.Errorf("%s changes through .%s; warnings: %v", c.resource.TypeName(), extension, back.Warnings)
			}
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(uint8(1), npyFile[int16](">i2", true, "(2, 3)", 1, 4, 2, 5, 3, -6))
	f.Add(uint8(2), npzFile("a", "b"))
	f.Add(uint8(len(Extensions)-1), pngFile(f, image.NewGray(image.Rect(0, 0, 2, 2))))
	f.Fuzz(func(t *testing.T, kind uint8, content string) {
		fuzzFile(t, "a"+Extensions[int(kind)%len(Extensions)], "", content)
	})
}

func FuzzSpec(f *testing.F) {
	for _, seed := range []string{"1,2.5,0x3", "fill:1e3:4", "random:4x4,format=rgba8,mips=3,layers=2,min=0,max=1", "sampler:linear,u=clamp", "@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sp, err := parseSpec(text)
		if err != nil || sp.file != "" || product(append([]int{max(sp.layers, 1), max(sp.samples, 1)}, sp.size...)) > 1<<12 {
			return
		}
		layered := image2D(f32, 0)
		layered.Kind, layered.Image.Arrayed = lockstep.CombinedImageSampler, true
		for _, r := range []lockstep.Resource{buffer(particles), layered} {
			if set, err := bindOne(r, text); err == nil {
				set.values[0].Print(io.Discard, true)
			}
		}
	})
}
