package engine

import (
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
)

func allocate(t *testing.T, h *Heap) *Allocation {
	t.Helper()
	a, err := h.Allocate(64)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAFreedSlotRestsBeforeItIsUsedAgain(t *testing.T) {
	var h Heap
	lastUse := map[uint32]int{}
	for round := 1; round <= 3*quarantine; round++ {
		a := allocate(t, &h)
		if last := lastUse[a.Slot]; last != 0 && round-last <= quarantine {
			t.Fatalf("slot %d was used in rounds %d and %d", a.Slot, last, round)
		}
		lastUse[a.Slot] = round
		h.Free(a)
	}
	if len(lastUse) > quarantine+1 {
		t.Errorf("one allocation at a time took %d slots", len(lastUse))
	}
}

type countedShadow struct{ releases int }

func (s *countedShadow) Release() { s.releases++ }

func TestFreedMemoryOutlivesTheDispatchesThatCouldReachIt(t *testing.T) {
	var h Heap
	var shadow countedShadow
	a := allocate(t, &h)
	a.Shadow = &shadow
	slots, before := h.Pin()
	h.Free(a)
	h.Free(a)
	_, after := h.Pin()
	a.Bytes[0] = 1
	job, region := Job{Slots: slots}, ir.FirstAllocation+ir.RegionID(a.Slot)
	if shadow.releases != 0 || job.Region(region) != nil || job.Owner(region) != a || slots.Spans[a.Slot].Size.Load() != 0 {
		t.Errorf("a pinned allocation was released %d times, or can still be addressed", shadow.releases)
	}
	if h.Unpin(before); shadow.releases != 1 {
		t.Errorf("it was released %d times once only a later dispatch was running", shadow.releases)
	}
	h.Unpin(after)
}

func TestRecycledMemoryIsZeroAndBounded(t *testing.T) {
	var h Heap
	first := allocate(t, &h)
	first.Bytes[7] = 1
	_, epoch := h.Pin()
	if h.Free(first); &allocate(t, &h).Bytes[0] == &first.Bytes[0] {
		t.Fatal("memory was used again while a dispatch could reach it")
	}
	h.Unpin(epoch)
	if again := allocate(t, &h); &again.Bytes[0] != &first.Bytes[0] || again.Bytes[7] != 0 {
		t.Error("freed memory was not used again, or not cleared")
	}
	kept := h.recycler
	for _, unit := range []int{1, maxRecycled / 40} {
		for n := range 50 {
			a, err := h.Allocate(unit * (n + 1))
			if err != nil {
				t.Fatal(err)
			}
			if h.Free(a); kept.bytes > maxRecycled || len(kept.blocks) > maxRecycledBlocks {
				t.Fatalf("%d blocks of %d bytes in all are kept", len(kept.blocks), kept.bytes)
			}
		}
	}
	if h.FreeAll(); kept.bytes != 0 {
		t.Errorf("%d bytes outlast the heap", kept.bytes)
	}
}
