package vk

import (
	"iter"
	"structs"
	"unsafe"
)

// Header starts each structure that can be in a chain.
type Header struct {
	_     structs.HostLayout
	SType uint32
	PNext unsafe.Pointer
}

// Chain yields the structures of a pNext chain.
func Chain(next unsafe.Pointer) iter.Seq[*Header] {
	return func(yield func(*Header) bool) {
		for h := (*Header)(next); h != nil && yield(h); h = (*Header)(h.PNext) {
		}
	}
}

// Extension is a pointer to a structure that extends another.
type Extension[T any] interface {
	*T
	structureType() uint32
}

// Find returns the T in a pNext chain, or nil.
func Find[T any, P Extension[T]](next unsafe.Pointer) *T {
	for h := range Chain(next) {
		if h.SType == P(nil).structureType() {
			return (*T)(unsafe.Pointer(h))
		}
	}
	return nil
}

// Link makes s the head of a chain that goes on with next, and returns the chain.
func Link[T any, P Extension[T]](s P, next unsafe.Pointer) unsafe.Pointer {
	h := (*Header)(unsafe.Pointer(s))
	h.SType, h.PNext = s.structureType(), next
	return unsafe.Pointer(h)
}
