package lockstep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/spv/types"
)

func TestReflect(t *testing.T) {
	shader, err := Load(t.Context(), "testdata/resources.spvasm", LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	needs, err := shader.Reflect("", Specialization{7: 2})
	if err != nil {
		t.Fatal(err)
	}

	var got strings.Builder
	for _, r := range needs.All() {
		fmt.Fprintln(&got, r, r.Aliases, r.Writable, r.TypeName())
	}
	data := needs.Resources[needs.Find(1, 0)].Type
	fmt.Fprintln(&got, data.Size, data.Scalars, data.Members())
	fmt.Fprintln(&got, &needs.Unused[0], needs.WorkgroupMemory, needs.Constants, needs.Find(0, 4))
	want := `combined image sampler 0:1 [] false 2D array of f32
storage buffer output (0:3) [Data view Data] true Data
storage buffer input (1:0) [Data] false Data
the push constants [] false Node
112 13 [{turns array<mat2x3<f32>, 2> 16 48 16 true} {member1 i32 0 0 0 false}]
storage buffer spare (0:4) 32 [{7 n i32 5}] -1
`
	if got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
	if node := needs.Push.Type; node.Fields[1].Type.Elem != node {
		t.Error("the list's pointer does not lead back to its node")
	}
	if got := shader.Features(); !slices.Equal(got, []string{"bufferDeviceAddress", "shaderInt64"}) {
		t.Errorf("the features are %v", got)
	}
}

func TestAWrapperIsListedOnce(t *testing.T) {
	wrapper := &Type{Kind: KindStruct, Fields: []Field{{Type: ScalarType(KindFloat, 4), Offset: 4}}}
	block := &Type{Kind: KindStruct, Fields: []Field{{Name: "a", Type: wrapper, Offset: 16}}}
	if got, want := block.Members(), []Member{{Path: "a", Type: "f32", Offset: 20}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSizesStopAtHuge(t *testing.T) {
	typ := ScalarType(KindFloat, 4)
	for range 10 {
		typ = RepeatedType(KindArray, typ, 1<<32-1, 1<<32-1)
	}
	if typ.Size != types.Huge || typ.Scalars != types.Huge {
		t.Errorf("got %d bytes and %d scalars", typ.Size, typ.Scalars)
	}
}
