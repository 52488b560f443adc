package alloc

// GrowStack gives the calling goroutine the stack that a compiler needs. Growing
// it later copies every frame, and faults in the runtime's tables for each.
func GrowStack() { largeFrame(0) }

// largeFrame needs its array, for all that the compiler knows, but leaves it
// untouched if i is zero.
//
//go:noinline
func largeFrame(i int) byte {
	if i == 0 {
		return 0
	}
	var frame [48 << 10]byte
	return frame[i]
}
