package data

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
)

func TestValuesAndGenerators(t *testing.T) {
	counted := buffer(structOf(field("n", 0, u32), field("items", 16, particles)))
	for _, c := range []struct {
		resource   lockstep.Resource
		text, want string
	}{
		{buffer(arrayOf(f32)), "1, -2.5,inf,nan", `{"v": [1, -2.5, "Infinity", "NaN"]}`},
		{buffer(arrayOf(f32)), "zeros:0", `{"v": []}`},
		{buffer(arrayOf(i32)), "fill:-7:2", `{"v": [-7, -7]}`},
		{buffer(arrayOf(i32)), "random:2,min=-3,max=-3", `{"v": [-3, -3]}`},
		{buffer(vec(2)), "iota", `{"v": [0, 1]}`},
		{buffer(vec(2)), "fill:3", `{"v": [3, 3]}`},
		{counted, "iota:1", `{"n": 0, "items": [{"position": [1, 2], "id": 3}]}`},
		{counted, "9", `{"n": 9, "items": []}`},
		{counted, "1,2,3", "error: leaves b.items[0].id unset"},
		{counted, "1,2,3,4.5", "error: b.items[0].id: 4.5 is not an integer"},
		{buffer(vec(2)), "1,2,3", "error: has 3 values, and there is room for 2"},
		{buffer(vec(2)), "zeros:9", "error: no runtime array"},
		{buffer(arrayOf(u8)), "iota:257", "error: b.v[256]: 256 does not fit in u8"},
		{buffer(arrayOf(f32)), "zeros", "error: needs a length"},
		{buffer(arrayOf(f32)), "zeros:-1", "error: not a length"},
		{buffer(arrayOf(f32)), "data.xlsx", "error: not a list of values, a generator or a data file"},
		{buffer(arrayOf(f32)), "missing.bin", "error: missing.bin: b: "},
		{buffer(arrayOf(f32)), "1,2,mips=2", "error: no image options"},
		{buffer(arrayOf(f32)), "1,2,three", `error: "three" is not a value or an option`},
		{buffer(arrayOf(f32)), "random:1,min=2,max=1", "error: no random number"},

		{image2D(u32, 0), "iota:2x1", "[[[0, 1, 2, 3], [4, 5, 6, 7]]]"},
		{image2D(f32, texel.R8UNorm), "0,1,size=1x2", "[[0], [1]]"},
		{image2D(i32, texel.R8G8SInt), "fill:-128:1x1", "[[[-128, -128]]]"},
		{image2D(f32, texel.B10G11R11UFloatPack32), "0.5,2,64,size=1x1", "[[[0.5, 2, 64]]]"},
		{image2D(f32, texel.E5B9G9R9UFloatPack32), "0.5,2,64,size=1x1", "[[[0.5, 2, 64]]]"},
		{image2D(f32, texel.R8UNorm), "0,1.5,size=1x2", "error: b(0, 1).r: 1.5 is outside the range of r8"},
		{image2D(f32, texel.R8UNorm), "zeros:2x2,format=r32f", "error: declares the format r8"},
		{image2D(f32, 0), "zeros:4", "error: needs a size such as 64x64"},
		{image2D(f32, 0), "zeros:4x4,layers=2", "error: no room"},
		{image2D(f32, 0), "zeros:4x4,mips=4", "error: at most 3 mip levels"},
		{image2D(f32, 0), "1,2,3,4", "error: does not tell the image's size"},
	} {
		expect(t, c.resource, c.text, c.want)
	}
}

func TestBytesFollowTheLayout(t *testing.T) {
	rowMajor := lockstep.RepeatedType(lockstep.KindMatrix, lockstep.RepeatedType(lockstep.KindVector, u8, 2, 4), 2, 1)
	set := mustBind(t, buffer(structOf(field("late", 14, u8), field("m", 0, rowMajor), field("a", 8, lockstep.RepeatedType(lockstep.KindArray, u8, 2, 2)))), "1,2,3,4,5,6,7")
	got := set.values[0].Bytes
	if want := "020400000305000006000700000001"; hex.EncodeToString(got) != want {
		t.Errorf("got %x, want %s", got, want)
	}
	if uintptr(unsafe.Pointer(&got[0]))%64 != 0 {
		t.Error("the bytes do not start on a cache line")
	}
}

func TestLimitsComeBeforeAllocation(t *testing.T) {
	descriptors := buffer(f32)
	descriptors.IsArray, descriptors.Count = true, 1<<31
	for text, r := range map[string]lockstep.Resource{
		"zeros:99999999999":                     buffer(arrayOf(f32)),
		"zeros:9999999999999999999999x99999999": buffer(arrayOf(f32)),
		"iota":                                  buffer(lockstep.RepeatedType(lockstep.KindArray, f32, 1<<31, 4)),
		"zeros:4294967297x4294967297":           image2D(f32, 0),
		"zeros":                                 descriptors,
	} {
		_, err := bindOne(r, text)
		if e, ok := errors.AsType[*diag.Error](err); !ok || e.Class != diag.Limit {
			t.Errorf("%s: got %v, want a limit", text, err)
		}
	}
}

func TestAutoDependsOnSeedAndPlaceOnly(t *testing.T) {
	auto := func(seed uint64, name string, binding uint32) *Value {
		r := buffer(particles)
		r.Name, r.Binding = name, binding
		set, err := Bind(Request{Auto: true, Seed: seed}, shaderOf(r))
		if err != nil {
			t.Fatal(err)
		}
		return set.values[0]
	}
	v := auto(1, "a", 0)
	if !bytes.Equal(v.Bytes, auto(1, "z", 0).Bytes) || bytes.Equal(v.Bytes, auto(2, "a", 0).Bytes) || bytes.Equal(v.Bytes, auto(1, "a", 1).Bytes) {
		t.Error("the data must follow the seed and the binding, and not the name")
	}
	seen := map[uint64]bool{}
	for i := range 3 * autoLength {
		if s := v.at(i); s.typ == u32 {
			seen[s.bits] = true
		} else if s.float() < 0.25 || s.float() > 2 {
			t.Fatalf("%s is %s", v.path(i), s)
		}
	}
	if len(seen) != 8 || !seen[1] || !seen[8] {
		t.Errorf("the integers are %v, want 1 to 8", seen)
	}
}

func TestAutoFitsEveryFormatAndKindOfImage(t *testing.T) {
	for format := range texel.Formats() {
		for _, kind := range []lockstep.ImageType{{}, {Dim: lockstep.DimCube, Arrayed: true}, {Dim: lockstep.Dim2D, Multisampled: true}} {
			r := image2D(f32, format)
			r.Image.Dim, r.Image.Arrayed, r.Image.Multisampled = kind.Dim, kind.Arrayed, kind.Multisampled
			set, err := Bind(Request{Auto: true}, shaderOf(r))
			if err != nil {
				t.Fatalf("%s: %v", r.Image, err)
			}
			image := set.Dispatch([3]uint32{}).Bindings[0].Image
			if size, err := image.Size(); err != nil || size != len(image.Data) || image.Width != 16 || kind.Arrayed && image.Layers != 24 {
				t.Errorf("%s: %d bytes of %d, %d layers, %v", r.Image, len(image.Data), size, image.Layers, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	first, second := buffer(arrayOf(u32)), buffer(structOf(field("data", 0, arrayOf(u32))))
	first.Aliases = []string{"Block"}
	second.Name, second.Binding, second.IsArray, second.Count = "a.b", 1, true, 2
	shader := shaderOf(first, second)
	for binds, want := range map[string]string{
		"0:0=1 0:1=2":              "01000000 02000000 02000000",
		"Block=1 data=2 a.b[1]=3":  "01000000 02000000 03000000",
		"v=1 0:1[0]=2 0:1[1]=@b":   "01000000 02000000 01000000",
		"b=1 0:1[0]=2":             "nothing is bound to descriptor 1 of storage buffer a.b (0:1)",
		"b=1 0:1[2]=2":             "has no descriptor [2]",
		"b=1 0:0=2":                "--bind 0:0: it is bound twice",
		"c=1":                      `no resource "c"`,
		"b=@data[0] a.b=@b":        "no data is bound",
		"b=1 a.b=2 b.v[0]=zeros:1": "b.v[0] is not a device address",
	} {
		set, err := Bind(Request{Binds: strings.Fields(binds)}, shader)
		var got []string
		if err != nil {
			got = []string{err.Error()}
		} else {
			for _, b := range set.Dispatch([3]uint32{}).Bindings {
				got = append(got, hex.EncodeToString(b.Buffer))
			}
		}
		if !strings.Contains(strings.Join(got, " "), want) {
			t.Errorf("%s: got %s, want %s", binds, got, want)
		}
	}
}

func TestClonesKeepAliasesAndAddresses(t *testing.T) {
	pointer := lockstep.ScalarType(lockstep.KindAddress, 8)
	node := structOf(field("value", 0, u32), field("next", 8, pointer))
	pointer.Elem = node
	first, second := buffer(arrayOf(u32)), buffer(arrayOf(f32))
	first.Writable, second.Name, second.Binding = false, "c", 1
	shader := shaderOf(first, second)
	shader.UsesAddresses, shader.Push = true, &lockstep.Resource{Kind: lockstep.PushConstants, Count: 1, Type: structOf(field("head", 0, pointer))}
	set, err := Bind(Request{Binds: []string{"b=5", "c=@b", "push.head.next=8,0", "push.head=7,0"}}, shader)
	if err != nil {
		t.Fatal(err)
	}
	clone := set.Clone()
	d := clone.Dispatch([3]uint32{})
	d.Bindings[1].Buffer[0] = 6
	if d.Bindings[0].Buffer[0] != 6 || set.values[0].Bytes[0] != 5 {
		t.Error("a clone's aliases must share the clone's own bytes")
	}
	if a := d.Addresses; len(a) != 2 || &a[0].Into[0] != &d.Push[0] || &a[1].Into[0] != &a[0].Buffer[8] || a[1].Buffer[0] != 8 {
		t.Errorf("the addresses are %v", a)
	}
	if clone.Restore(set); d.Bindings[1].Buffer[0] != 5 {
		t.Error("Restore left a written byte")
	}
	if auto, err := Bind(Request{Auto: true}, shader); err != nil || len(auto.Dispatch([3]uint32{}).Addresses) != autoPointerDepth {
		t.Errorf("--auto must follow a list only so far: %v", err)
	}
}

func TestABlockIsAsLongAsEitherShaderNeeds(t *testing.T) {
	set, err := Bind(Request{Binds: []string{"b=1"}}, shaderOf(buffer(f16)), shaderOf(buffer(u32)))
	if err != nil || hex.EncodeToString(set.values[0].Bytes) != "003c0000" {
		t.Errorf("got %v, %v", set, err)
	}
}

func TestSamplerOptions(t *testing.T) {
	r := image2D(u32, 0)
	r.Kind = lockstep.CombinedImageSampler
	got := *mustBind(t, r, "zeros:2x2,linear,repeat,v=border,border=white,mip=nearest").values[0].sampler
	want := lockstep.Sampler{
		MagFilter: lockstep.Linear, MinFilter: lockstep.Linear, Address: [3]lockstep.AddressMode{1: lockstep.ClampToBorder},
		Border: lockstep.IntOpaqueWhite, MaxLOD: lockstep.NoLODClamp, CompareOp: lockstep.LessOrEqual,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		resource lockstep.Resource
		a, b     string
		ulp      uint64
		count    int
		worst    Difference
	}{
		{buffer(arrayOf(f32)), "0,nan,1,-1e-45", "-0,-nan,1.0000001,1e-45", 2, 0, Difference{}},
		{buffer(arrayOf(f32)), "1,1,-1e-45", "1.0000001,1,1e-45", 0, 2, Difference{"b.v[2]", "-1e-45", "1e-45", 2, true}},
		{buffer(arrayOf(f32)), "1,nan", "2,inf", 1 << 40, 1, Difference{"b.v[1]", "NaN", "Infinity", 1<<64 - 1, true}},
		{buffer(arrayOf(i32)), "-1,5", "1,6", 9, 2, Difference{"b.v[0]", "-1", "1", 2, false}},
		{image2D(f32, texel.R8UNorm), "0,1,size=2x1", "0.004,0.8,size=2x1", 1, 1, Difference{"b(1, 0).r", "1", "0.8", 51, true}},
	} {
		got := Compare(mustBind(t, c.resource, c.a), mustBind(t, c.resource, c.b), Tolerance{ULP: c.ulp})[0]
		if got.Count != c.count || c.count > 0 && *got.Worst != c.worst {
			t.Errorf("%s and %s: %d differ, worst %+v; want %d, %+v", c.a, c.b, got.Count, got.Worst, c.count, c.worst)
		}
	}
}
