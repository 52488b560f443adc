package driver

import (
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// This file has what an application attaches to objects and commands: debug names,
// labels and private data.

func anyOf(handle uint64) *object {
	s := slotOf(uintptr(handle))
	if s == nil {
		refuse("%#x is not the handle of a live object", handle)
	}
	return s.object.(anyObject).common()
}

func (d *Device) SetDebugUtilsObjectNameEXT(info *vk.DebugUtilsObjectNameInfoEXT) vk.Result {
	// The objects of the loader and of layers are not the driver's to name.
	const firstOfExtensions = 1_000_000_000
	if info.ObjectType >= vk.ObjectTypeDevice && info.ObjectType < firstOfExtensions && info.ObjectHandle != 0 {
		anyOf(info.ObjectHandle).name.Store(new(text(info.PObjectName)))
		nameMemory(slotOf(uintptr(info.ObjectHandle)).object.(anyObject))
	}
	return vk.Success
}

func (d *Device) SetDebugUtilsObjectTagEXT(*vk.DebugUtilsObjectTagInfoEXT) vk.Result {
	return vk.Success
}

// labels is a stack of debug labels. It is never changed in place, so that it can
// be kept as the context of a command.
type labels []string

func (l labels) push(name string) labels { return append(slices.Clip(l), name) }
func (l labels) pop() labels             { return l[:max(len(l)-1, 0)] }

// A label may open in one command buffer and close in another, so those of
// commands are known only as the queue runs them.
type (
	beginLabel struct{ name string }
	endLabel   struct{}
)

func (c *beginLabel) run(q *Queue) { q.commandLabels = q.commandLabels.push(c.name) }
func (endLabel) run(q *Queue)      { q.commandLabels = q.commandLabels.pop() }

func (b *CommandBuffer) CmdBeginDebugUtilsLabelEXT(label *vk.DebugUtilsLabelEXT) {
	b.add(&beginLabel{text(label.PLabelName)})
}

func (b *CommandBuffer) CmdEndDebugUtilsLabelEXT() { b.add(endLabel{}) }

func (q *Queue) QueueBeginDebugUtilsLabelEXT(label *vk.DebugUtilsLabelEXT) {
	q.queueLabels = q.queueLabels.push(text(label.PLabelName))
}

func (q *Queue) QueueEndDebugUtilsLabelEXT() { q.queueLabels = q.queueLabels.pop() }

// An inserted label has no commands under it.

func (b *CommandBuffer) CmdInsertDebugUtilsLabelEXT(*vk.DebugUtilsLabelEXT) {}
func (q *Queue) QueueInsertDebugUtilsLabelEXT(*vk.DebugUtilsLabelEXT)       {}

type privateDataSlot struct{ object }

func (d *Device) CreatePrivateDataSlot(_ *vk.PrivateDataSlotCreateInfo, handle *vk.PrivateDataSlot) vk.Result {
	register(handle, &privateDataSlot{})
	return vk.Success
}

func (d *Device) DestroyPrivateDataSlot(handle vk.PrivateDataSlot) {
	if s := unregister[privateDataSlot](handle); s != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.private, s) // the one object that outlives any number of slots
	}
}

func (d *Device) SetPrivateData(_ uint32, handle uint64, key vk.PrivateDataSlot, data uint64) vk.Result {
	o, s := anyOf(handle), get[privateDataSlot](key)
	d.mu.Lock()
	defer d.mu.Unlock()
	if o.private == nil {
		o.private = map[*privateDataSlot]uint64{}
	}
	o.private[s] = data
	return vk.Success
}

func (d *Device) GetPrivateData(_ uint32, handle uint64, key vk.PrivateDataSlot, data *uint64) {
	o, s := anyOf(handle), get[privateDataSlot](key)
	d.mu.Lock()
	defer d.mu.Unlock()
	*data = o.private[s]
}
