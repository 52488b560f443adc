package spirv

import (
	"slices"
	"strings"
)

// AppendString appends s to words as a literal string: its bytes, four to a
// word from the low end, and a terminating zero (specification 2.2.1).
func AppendString(words []uint32, s string) []uint32 {
	for words = slices.Grow(words, len(s)/4+1); len(s) >= 4; s = s[4:] {
		words = append(words, uint32(s[0])|uint32(s[1])<<8|uint32(s[2])<<16|uint32(s[3])<<24)
	}
	var last uint32
	for i := range len(s) {
		last |= uint32(s[i]) << (8 * i)
	}
	return append(words, last)
}

// DecodeString returns the literal string at the start of words, and the
// number of words that it takes. Without a terminator it takes them all.
func DecodeString(words []uint32) (s string, n int) {
	n, _ = stringLength(words)
	var b strings.Builder
	b.Grow(4 * n)
	for _, w := range words[:n] {
		for i := 0; i < 4 && byte(w) != 0; i++ {
			b.WriteByte(byte(w))
			w >>= 8
		}
	}
	return b.String(), n
}

// stringLength returns the number of words up to and including the first that
// holds a zero byte.
func stringLength(words []uint32) (n int, terminated bool) {
	for i, w := range words {
		if (w-0x01010101)&^w&0x80808080 != 0 {
			return i + 1, true
		}
	}
	return len(words), false
}

// DecodeNumber returns the bits of a literal number of one or two words.
func DecodeNumber(words []uint32) uint64 {
	var bits uint64
	for i, w := range words[:min(len(words), 2)] {
		bits |= uint64(w) << (32 * i)
	}
	return bits
}
