package driver

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"
)

// object is what every Vulkan object has.
type object struct {
	name    atomic.Pointer[string]
	private map[*privateDataSlot]uint64 // under the device's lock
}

type anyObject interface{ common() *object }

func (o *object) common() *object { return o }

// debugName returns the name that the application gave, or "".
func (o *object) debugName() string {
	if name := o.name.Load(); name != nil {
		return *name
	}
	return ""
}

// A slot ties a handle to its object. Slots never move, and are never freed.
//
// The handle of a dispatchable object is its slot's address, as the loader keeps
// a pointer in the first word there. Any other handle is odd, and holds the slot's
// index and the number of times that it was used, so that a stale one is noticed.
type slot struct {
	forLoader   uintptr
	room        room // of a command buffer's batch; record.h knows where this lies
	handle      uintptr
	object      any
	index, uses uint32
}

const (
	slotsPerPage = 1 << 10
	loaderMagic  = 0x01CDC0DE // what the loader expects to find in a new dispatchable object
)

// handles is the table of all live objects. Looking one up takes no lock.
var handles struct {
	pages [1 << 15]atomic.Pointer[[slotsPerPage]slot]

	sync.Mutex
	made uint32
	free []*slot
}

func newSlot(o anyObject) *slot {
	handles.Lock()
	defer handles.Unlock()
	var s *slot
	if last := len(handles.free) - 1; last >= 0 {
		s, handles.free = handles.free[last], handles.free[:last]
	} else {
		page := &handles.pages[handles.made/slotsPerPage]
		if page.Load() == nil {
			page.Store(new([slotsPerPage]slot))
		}
		s = &page.Load()[handles.made%slotsPerPage]
		s.index = handles.made
		handles.made++
	}
	s.object = o
	s.uses++
	return s
}

// register gives an object a handle.
func register[H ~uintptr](handle *H, o anyObject) {
	s := newSlot(o)
	s.handle = uintptr(uint64(s.uses)<<32 | uint64(s.index)<<1 | 1)
	*handle = H(s.handle)
}

// registerDispatchable is register for an object that commands are dispatched on.
func registerDispatchable[H ~uintptr](handle *H, o anyObject) *slot {
	s := newSlot(o)
	s.forLoader, s.handle = loaderMagic, uintptr(unsafe.Pointer(s))
	*handle = H(s.handle)
	return s
}

// slotOf returns the slot of a live object, or nil.
func slotOf(handle uintptr) (s *slot) {
	if index := uint32(handle) >> 1; handle&1 == 0 {
		s = *(**slot)(unsafe.Pointer(&handle))
	} else if page := handles.pages[index/slotsPerPage%uint32(len(handles.pages))].Load(); page != nil {
		s = &page[index%slotsPerPage]
	}
	if s == nil || s.handle != handle {
		return nil
	}
	return s
}

// get returns the object of a handle.
func get[T any, H ~uintptr](handle H) *T {
	if s := slotOf(uintptr(handle)); s != nil {
		if o, ok := s.object.(*T); ok {
			return o
		}
	}
	refuse("%#x is not the handle of a live %s", uintptr(handle), reflect.TypeFor[T]().Name())
	return nil
}

// optional is get for a handle that may be null.
func optional[T any, H ~uintptr](handle H) *T {
	if handle == 0 {
		return nil
	}
	return get[T](handle)
}

// unregister ends a handle, which may be null, and returns its object.
func unregister[T any, H ~uintptr](handle H) *T {
	o := optional[T](handle)
	if o != nil {
		s := slotOf(uintptr(handle))
		s.handle, s.object, s.room = 0, nil, room{}
		handles.Lock()
		defer handles.Unlock()
		handles.free = append(handles.free, s)
	}
	return o
}
