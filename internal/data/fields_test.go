package data

import (
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/texel"
)

var (
	settings = buffer(structOf(field("size", 0, vec(2)), field("max", 8, u32), field("inner", 16, particle)))
	counted  = buffer(structOf(field("n", 0, u32), field("items", 4, arrayOf(i32))))
)

func TestFieldsByName(t *testing.T) {
	const want = `{"size": [1, 2], "max": 3, "inner": {"position": [4, 5], "id": 6}}`
	for _, c := range []struct {
		resource   lockstep.Resource
		text, want string
	}{
		{settings, "max=3,inner=4,5,6,size=1,2", want},
		{settings, "inner.id = 6, inner.position.y=5, inner.position[0]=4, size=1, 2, max=3", want},
		{settings, "max=3,size=1,2", "error: no value is given for b.inner.position.x"},
		{settings, "max=3,inner=zeros,size=1,2,size.y=2", "error: b.size.y is given twice"},
		{settings, "max=3,sise=1,2", `error: no field "sise"`},
		{settings, "size=1", "error: leaves b.size.y unset"},
		{settings, "max=-1", "error: b.max: -1 does not fit in u32"},
		{settings, "max=", "error: b.max: "},
		{settings, "max=@b", "error: a field takes values"},
		{buffer(structOf(field("p", 0, particle))), "id=3,p.position=fill:1", `{"p": {"position": [1, 1], "id": 3}}`},
		{counted, "items=random:2,min=-4,max=-4,n=2", `{"n": 2, "items": [-4, -4]}`},
		{counted, "n=1,items=" + tempFile(t, "a.csv", "7\n8\n"), `{"n": 1, "items": [7, 8]}`},
		{counted, "n=1", "error: no value is given for b.items[0]"},
		{counted, "rate=1.csv", `error: there is no file "rate=1.csv", and no field "rate"`},
		{image2D(f32, 0), "x=1", "error: has no fields"},
	} {
		expect(t, c.resource, c.text, c.want)
	}
}

func TestPushedFieldsAddUp(t *testing.T) {
	var r Request
	for _, text := range []string{"1,2", "a=1", "b=2,3"} {
		r.AddPush(text)
	}
	if r.Push != "a=1,b=2,3" {
		t.Error(r.Push)
	}
}

func TestAFileMayLookLikeAField(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("n=1.csv", []byte("5\n6\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	expect(t, counted, "n=1.csv", `{"n": 5, "items": [6]}`)
}

func TestAutoSeedsTheFieldsThatAreNotNamed(t *testing.T) {
	named, err := Bind(Request{Binds: []string{"b=n=99"}, Auto: true}, shaderOf(counted))
	if err != nil {
		t.Fatal(err)
	}
	seeded, _ := Bind(Request{Auto: true}, shaderOf(counted))
	if c := Compare(named, seeded, Tolerance{})[0]; c.Count != 1 || c.Values != 1+autoLength || c.Worst.A != "99" {
		t.Errorf("got %+v", c)
	}
}

func TestAnUnusedResourceMayBeBound(t *testing.T) {
	spare, twin := buffer(arrayOf(u32)), buffer(u8)
	spare.Name, spare.Binding, twin.Name = "spare", 1, "twin"
	shader := shaderOf(buffer(f32))
	shader.Unused = []lockstep.Resource{spare}
	for _, binds := range []string{"b=1", "v=1 spare=2,3", "0:0=1 0:1=zeros:4", "twin=5 0:0=1"} {
		set, err := Bind(Request{Binds: strings.Fields(binds), Declared: func() []lockstep.Resource { return []lockstep.Resource{spare, twin} }}, shader)
		if err != nil || len(set.Warnings) > 0 {
			t.Fatalf("%s: got %v, %v", binds, set, err)
		}
		if got := set.Dispatch([3]uint32{}).Bindings; len(got) != 1 || string(got[0].Buffer) != "\x00\x00\x80\x3f" {
			t.Errorf("%s: the dispatch has %v", binds, got)
		}
	}
}

func TestEachDescriptorTakesItsOwnVariable(t *testing.T) {
	floats, counts := image2D(f32, texel.R32SFloat), image2D(u32, texel.R32UInt)
	floats.IsArray, floats.Count, counts.IsArray, counts.Name = true, 0, true, "counts"
	table := floats
	table.Aliases, table.Shared = []string{"counts"}, []lockstep.Resource{floats, counts}
	set, err := Bind(Request{Binds: []string{"0:0[0]=fill:2.5:1x1", "0:0[1]=fill:7:1x1,format=r32ui", "counts[2]=fill:8:1x1"}}, shaderOf(table))
	if err != nil {
		t.Fatal(err)
	}
	found, _ := set.Find("0:0")
	var got []string
	for _, v := range found {
		got = append(got, v.Name, v.at(0).typ.String(), v.at(0).String())
	}
	if want := "b[0] f32 2.5 counts[1] u32 7 counts[2] u32 8"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestExpect(t *testing.T) {
	floats, layered := buffer(arrayOf(f32)), image2D(f32, 0)
	layered.Image.Arrayed = true
	for _, c := range []struct {
		resource             lockstep.Resource
		actual, expect, want string
	}{
		{floats, "1,nan,-0", "b=1.004,nan,0", ""},
		{floats, "1,2,3", "b=1,2.5,4", "b.v[1] is 2, expected 2.5; 2 of 3 values wrong"},
		{floats, "0,0,1", "b=zeros", "b.v[2] is 1, expected 0; 1 of 3 values wrong"},
		{floats, "0.1", "b=" + tempFile(t, "a.npy", npyFile("<f8", false, "(1,)", 0.1)), ""},
		{floats, "random:9", "b=random", ""},
		{floats, "1,2", "b=@b", ""},
		{floats, "1,2", "b=1", "--expect: b has 2 values, and the data has 1"},
		{floats, "1,2", "c=1", `the shader has no resource "c"`},
		{floats, "1,2", "b", `--expect takes ID=DATA, not "b"`},
		{counted, "2,7,8", "b=n=2", ""},
		{counted, "2,7,8", "b.n=3", "b.n is 2, expected 3; 1 of 1 value wrong"},
		{counted, "2,7,8", "b.items=fill:7", "b.items[1] is 8, expected 7; 1 of 2 values wrong"},
		{layered, "fill:1:2x1,format=r8,layers=2,mips=2", "b=1,1,1,0", "b(1, 0, layer 1).r is 1, expected 0; 1 of 4 values wrong"},
		{image2D(f32, texel.R8UNorm), "zeros:2x1", "b=zeros:1x2", "--expect: b is 2x1 r8, and the data is 1x2 r8"},
	} {
		set, got := mustBind(t, c.resource, c.actual), ""
		if all, err := set.Expect(c.expect); err != nil {
			got = err.Error()
		} else if result := all[0].Check(Tolerance{Relative: 0.01}); result.Count > 0 {
			got = result.Finding(diag.Position{}).Message
		}
		if got != c.want || len(set.Warnings) > 0 {
			t.Errorf("%s: got %q and the warnings %v, want %q", c.expect, got, set.Warnings, c.want)
		}
	}
}

func FuzzFields(f *testing.F) {
	f.Add("inner.id=6,inner.position[1]=5,size=1,2,max=random,min=2")
	f.Add("items=1,2,n=iota")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, ":/") || !namesFields(text) { // no great sizes, and no files
			return
		}
		for _, r := range []lockstep.Resource{settings, counted, buffer(particles)} {
			if set, err := Bind(Request{Binds: []string{"b=" + text}, Auto: true}, shaderOf(r)); err == nil {
				if all, err := set.Expect("b=" + text); err == nil {
					all[0].Check(Tolerance{})
				}
			}
		}
	})
}
