package lockstep_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep"
)

// shift copies word 0 to word 1, and adds word 2 to word 3.
const shift = `@group(0) @binding(0) var<storage, read_write> v: array<u32>;
@compute @workgroup_size(1) fn main() {
	v[1] = v[0];
	v[3] += v[2];
}`

func expectUnset(t *testing.T, program *lockstep.Program, d *lockstep.Dispatch, want bool) {
	t.Helper()
	found := must(program.Dispatch(t.Context(), d)).Findings
	if want != (len(found) > 0) || want && found[0].ID != lockstep.Uninitialized {
		t.Errorf("found %v, but an unset value is expected: %v", found, want)
	}
}

func TestUnsetMemoryIsFollowedFromOneDispatchToTheNext(t *testing.T) {
	cpu := new(lockstep.CPU)
	defer cpu.Close()
	program, memory := programOf(t, shift, lockstep.Options{Device: cpu, Check: true}), must(cpu.AllocateUnset(32))
	at := func(offset int) *lockstep.Dispatch {
		return &lockstep.Dispatch{Groups: oneGroup, Bindings: []lockstep.Binding{{Memory: memory, Offset: offset}}}
	}
	clear(memory.Bytes()[:8])
	if err := memory.Write(t.Context(), 12, make([]byte, 12)); err != nil {
		t.Fatal(err)
	}
	expectUnset(t, program, at(8), false) // copies the unset word 2 over word 3
	expectUnset(t, program, at(4), true)
}

func TestTheCallersBytesCanBeUnset(t *testing.T) {
	program, words := programOf(t, shift, lockstep.Options{Check: true}), make([]uint32, 6)
	at := func(first int) *lockstep.Dispatch {
		return &lockstep.Dispatch{Groups: oneGroup, Marked: true, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(words[first:])}}}
	}
	lockstep.MarkUnset(lockstep.Bytes(words[2:3]))
	expectUnset(t, program, at(2), false)
	expectUnset(t, program, at(1), true)
}

func TestFootprint(t *testing.T) {
	cpu := new(lockstep.CPU)
	defer cpu.Close()
	program := programOf(t, shift, lockstep.Options{Device: cpu, Check: true})
	d := &lockstep.Dispatch{Groups: oneGroup, Footprint: true, Bindings: []lockstep.Binding{{Memory: must(cpu.Allocate(32)), Offset: 8}}}
	var got []string
	for _, a := range must(program.Dispatch(t.Context(), d)).Footprint {
		if a.Memory != d.Bindings[0].Memory {
			t.Error("the access is to other memory than was bound")
		}
		got = append(got, fmt.Sprintln(a.Place().Line, a.Write, a.Resource.Name, a.Offset, a.Ranges))
	}
	want := []string{"3 false v 8 [{8 12}]\n", "3 true v 8 [{12 16}]\n", "4 false v 8 [{16 20}]\n", "4 false v 8 [{20 24}]\n", "4 true v 8 [{20 24}]\n"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnsetBoolCanBeCopied(t *testing.T) {
	for store, want := range map[string]bool{"u32(v[0] != 0)": false, "u32(v[0] > 7)": true, "u32(v[0] != 0) + 1": true} {
		program := programOf(t, "@group(0) @binding(0) var<storage, read_write> v: array<u32>; @compute @workgroup_size(1) fn main() { v[1] = "+store+"; }", lockstep.Options{Check: true})
		bytes := make([]byte, 8)
		lockstep.MarkUnset(bytes)
		expectUnset(t, program, &lockstep.Dispatch{Groups: oneGroup, Marked: true, Bindings: []lockstep.Binding{{Buffer: bytes}}}, want)
	}
}
