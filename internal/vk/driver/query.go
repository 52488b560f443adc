package driver

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/vk"
)

// QueryPool is a VkQueryPool of timestamps, or of occlusion queries, which count no samples.
type QueryPool struct {
	object
	queries []query // under the device's lock
}

type query struct {
	value     uint64
	available bool
}

func (d *Device) CreateQueryPool(info *vk.QueryPoolCreateInfo, handle *vk.QueryPool) vk.Result {
	if info.QueryType != vk.QueryTypeTimestamp && info.QueryType != vk.QueryTypeOcclusion {
		refuse("queries of type %d are not implemented", info.QueryType)
	}
	if !fitsHost[query](int(info.QueryCount)) {
		return vk.ErrorOutOfHostMemory
	}
	register(handle, &QueryPool{queries: make([]query, info.QueryCount)})
	return vk.Success
}

func (d *Device) DestroyQueryPool(handle vk.QueryPool) { unregister[QueryPool](handle) }

func queriesOf(pool vk.QueryPool, first, count uint32) []query {
	all := get[QueryPool](pool).queries
	if uint64(first)+uint64(count) > uint64(len(all)) {
		refuse("%d queries from number %d do not fit in a pool of %d", count, first, len(all))
	}
	return all[first:][:count]
}

func (d *Device) ResetQueryPool(pool vk.QueryPool, first, count uint32) {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(queriesOf(pool, first, count))
}

func (d *Device) GetQueryPoolResults(pool vk.QueryPool, first, count uint32, data []byte, stride uint64, flags uint32) vk.Result {
	queries, timeout := queriesOf(pool, first, count), uint64(0)
	if flags&vk.QueryResultWaitBit != 0 {
		timeout = forever
	}
	result := d.await(timeout, func() bool {
		writeResults(data, queries, int(stride), flags)
		return !slices.ContainsFunc(queries, func(q query) bool { return !q.available })
	})
	if result == vk.Timeout {
		return vk.NotReady
	}
	return result
}

// resultWords returns the size of the words in a query's result, and their number.
func resultWords(flags uint32) (size, count int) {
	return 4 << bool32(flags&vk.QueryResult64Bit != 0), 1 << bool32(flags&vk.QueryResultWithAvailabilityBit != 0)
}

func writeResults(data []byte, queries []query, stride int, flags uint32) {
	size, count := resultWords(flags)
	for i, q := range queries {
		words := [...]uint64{q.value, uint64(bool32(q.available))}
		for j, word := range words[:count] {
			if j > 0 || q.available || flags&vk.QueryResultPartialBit != 0 {
				copy(data[i*stride+j*size:][:size], binary.LittleEndian.AppendUint64(nil, word))
			}
		}
	}
}

// The commands on queries.
type (
	resetQueries struct{ queries []query }
	endQuery     struct {
		query     *query
		timestamp bool
	}
	copyQueries struct {
		queries []query
		to      box // a row for each
		flags   uint32
	}
)

func (c *resetQueries) run(q *Queue) {
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	clear(c.queries)
}

func (c *endQuery) run(q *Queue) {
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	if *c.query = (query{available: true}); c.timestamp {
		c.query.value = uint64(clock())
	}
}

func (c *copyQueries) run(q *Queue) {
	q.device.mu.Lock()
	defer q.device.mu.Unlock()
	writeResults(c.to.bytes(), c.queries, c.to.rowPitch, c.flags)
}

func (b *CommandBuffer) CmdResetQueryPool(pool vk.QueryPool, first, count uint32) {
	b.add(&resetQueries{queriesOf(pool, first, count)})
}

func (b *CommandBuffer) CmdWriteTimestamp2(_ uint64, pool vk.QueryPool, index uint32) {
	b.add(&endQuery{&queriesOf(pool, index, 1)[0], true})
}

func (b *CommandBuffer) CmdBeginQuery(vk.QueryPool, uint32, uint32) {}

func (b *CommandBuffer) CmdEndQuery(pool vk.QueryPool, index uint32) {
	b.add(&endQuery{&queriesOf(pool, index, 1)[0], false})
}

func (b *CommandBuffer) CmdCopyQueryPoolResults(pool vk.QueryPool, first, count uint32, buffer vk.Buffer, offset, stride uint64, flags uint32) {
	size, words := resultWords(flags)
	to := get[Buffer](buffer).box(offset, extent{size * words, int(count), 1}, int(stride), 0)
	b.add(&copyQueries{queriesOf(pool, first, count), to, flags})
}
