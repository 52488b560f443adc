package lower

import (
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/spirv"
)

// cooperativeModule is apart from every.spvasm, as it needs the other memory model.
func cooperativeModule(t *testing.T) *spirv.Index {
	text, err := os.ReadFile("testdata/cooperative.spvasm")
	if err != nil {
		t.Fatal(err)
	}
	return indexText(t, string(text))
}

func TestTheStrideOfAnUntypedMatrixIsInBytes(t *testing.T) {
	r, err := lowerFirst(cooperativeModule(t), nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	memory, words := r.NewMemory(nil), []uint32{1, 2, 3, 4, 11: 0}
	buffer, _ := binary.Append(nil, binary.LittleEndian, words)
	memory[r.Bindings[0].Region] = buffer
	faults, err := interpreted(t, r.Func).Run(t.Context(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: memory})
	binary.Decode(buffer, binary.LittleEndian, words)
	if want := []uint32{8, 16, 11, 23}; err != nil || len(faults) > 0 || !slices.Equal(words[8:], want) {
		t.Errorf("got %v, %v and %v, want %v", words[8:], faults, err, want)
	}
}
