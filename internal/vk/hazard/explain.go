package hazard

import "fmt"

// Name returns the usual one for this kind of hazard.
func (h *Hazard) Name() string {
	verb := map[bool]string{false: "read", true: "write"}
	return verb[h.Later.Usage.Writes()] + " after " + verb[h.Earlier.Usage.Writes()]
}

// Cause says what is missing.
func (h *Hazard) Cause() string {
	switch {
	case h.Lacks == Availability:
		return "they run in order, but no barrier makes the earlier write available"
	case h.Lacks == Visibility:
		return "they run in order, but no barrier makes the write visible to this read"
	case h.Earlier.Queue != h.Later.Queue:
		return "no semaphore or fence orders the two queues"
	}
	return "no barrier orders them"
}

// Cure gives the dependency to add.
func (h *Hazard) Cure() string {
	// A write after a read needs no access masks.
	flushes := h.Earlier.Usage.Writes()
	switch from, to := h.Earlier.Usage, h.Later.Usage; {
	case h.Earlier.Queue != h.Later.Queue:
		return fmt.Sprintf("have queue %d signal a semaphore after the first, and queue %d wait for it before the second", h.Earlier.Queue, h.Later.Queue)
	case to == LayoutTransition:
		return "add to the barrier of the transition: " + from.masks("src", flushes)
	case from == LayoutTransition:
		return "add to the barrier of the transition: " + to.masks("dst", true)
	default:
		return fmt.Sprintf("put a barrier between them, with %s, %s", from.masks("src", flushes), to.masks("dst", flushes))
	}
}

func (u Usage) masks(side string, withAccess bool) string {
	name := "TRANSFER"
	switch usages[u].stage {
	case indirect:
		name = "DRAW_INDIRECT"
	case compute:
		name = "COMPUTE_SHADER"
	}
	text := fmt.Sprintf("%sStageMask = VK_PIPELINE_STAGE_%s_BIT", side, name)
	if withAccess {
		text += fmt.Sprintf(", %sAccessMask = VK_ACCESS_%s_BIT", side, usages[u].name)
	}
	return text
}
