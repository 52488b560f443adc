// A call into Go costs two system calls for the signal mask, which is many times
// the work of recording a command. So a command's arguments, with all that they
// point to, are copied into the command buffer's batch. Go reads the batch when the
// command buffer is submitted, or before a command that cannot be copied.
//
// Each entry point has this code inlined, and its shape folded into it.
#pragma once

#include <string.h>

#include "library.h"

#define INLINE static inline __attribute__((always_inline))

// A shape says where the pointers are in a structure, or in a command's arguments.
struct shape {
	uint16_t size, pointer_count;
	struct pointer {
		int16_t at, count_at;        // offsets; count_at may be SINGLE
		const struct shape *element; // null for a pNext
	} pointers[4];
};
enum { SINGLE = -1 };

// The start of a command buffer's slot in the driver's table of handles. The free
// part of the batch is from next to end; both are null unless it is recording.
struct slot {
	void *for_loader;
	char *next, *end;
};

// Each call in a batch starts with a header, which the arguments follow.
struct header {
	uint32_t number, size;
};

// append returns the place of a copy of some bytes, or null if there is no room.
INLINE char *append(struct slot *batch, const void *from, size_t size) {
	size_t padded = (size + 7) & ~(size_t)7;
	if (padded >= (size_t)(batch->end - batch->next)) {
		return NULL;
	}
	char *to = batch->next;
	batch->next += padded;
	return memcpy(to, from, size);
}

static bool follow_all(struct slot *batch, char *elements, uint32_t count, const struct shape *shape);

// follow appends what an element points to, and points it at the copies. It fails
// if there is no room, or if there is a chain.
INLINE bool follow(struct slot *batch, char *element, const struct shape *shape) {
#pragma GCC unroll 4
	for (int i = 0; i < shape->pointer_count; i++) {
		const struct pointer *p = &shape->pointers[i];
		char *from, *to = NULL;
		uint32_t count = 1;
		memcpy(&from, element + p->at, sizeof from);
		if (p->count_at != SINGLE) {
			memcpy(&count, element + p->count_at, sizeof count);
		}
		if (from && count > 0) {
			if (!p->element) {
				return false;
			}
			// One element is usual, and needs no call of memcpy.
			to = count == 1 ? append(batch, from, p->element->size) : append(batch, from, (size_t)count * p->element->size);
			if (!to || (p->element->pointer_count > 0 && !follow_all(batch, to, count, p->element))) {
				return false;
			}
		}
		memcpy(element + p->at, &to, sizeof to);
	}
	return true;
}

static bool follow_all(struct slot *batch, char *elements, uint32_t count, const struct shape *shape) {
	for (size_t i = 0; i < count; i++) {
		if (!follow(batch, elements + i * shape->size, shape)) {
			return false;
		}
	}
	return true;
}

// record is enter for a command that can wait in its command buffer's batch.
INLINE void record(uint32_t number, const uint64_t *args, const struct shape *shape) {
	enum { USUAL_CALL = 1024 }; // bytes
	struct slot *slot = (struct slot *)(uintptr_t)args[0];
	if (slot->next && slot->end - slot->next < USUAL_CALL) {
		enter((uint32_t)EXTEND_BATCH, args);
	}
	struct slot batch = *slot;
	char *start = append(&batch, &(struct header){0}, sizeof(struct header)), *copy = append(&batch, args, shape->size);
	if (start && copy && follow(&batch, copy, shape)) {
		memcpy(start, &(struct header){number, (uint32_t)(batch.next - start)}, sizeof(struct header));
		slot->next = batch.next;
	} else {
		enter(number, args);
	}
}
