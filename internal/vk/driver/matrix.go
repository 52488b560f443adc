package driver

import (
	"sync"

	"github.com/lockstep/lockstep/internal/vk"
)

// Any shape and any types would run. The driver lists those that GPUs of NVIDIA, AMD and
// Intel do, so that an application finds the ones that it was written for. Applications
// take the first that has their types, so that is the one that a CPU does fastest.

type (
	matrixShape struct{ m, n, k uint32 }
	matrixTypes struct {
		a, b, sum  uint32
		saturating bool
	}
)

var matrixProperties = sync.OnceValue(func() (all []vk.CooperativeMatrixPropertiesKHR) {
	const (
		f32, f16, bf16 = vk.ComponentTypeFloat32KHR, vk.ComponentTypeFloat16KHR, vk.ComponentTypeBfloat16KHR
		e4m3, e5m2     = vk.ComponentTypeFloat8E4M3EXT, vk.ComponentTypeFloat8E5M2EXT
		s8, u8         = vk.ComponentTypeSint8KHR, vk.ComponentTypeUint8KHR
		s32, u32       = vk.ComponentTypeSint32KHR, vk.ComponentTypeUint32KHR
	)
	offer := func(shapes []matrixShape, types ...matrixTypes) {
		for _, s := range shapes {
			for _, t := range types {
				all = append(all, vk.CooperativeMatrixPropertiesKHR{
					MSize: s.m, NSize: s.n, KSize: s.k, AType: t.a, BType: t.b, CType: t.sum, ResultType: t.sum,
					SaturatingAccumulation: bool32(t.saturating), Scope: vk.ScopeSubgroupKHR,
				})
			}
		}
	}
	halves := []matrixTypes{{f16, f16, f32, false}, {bf16, bf16, f32, false}}
	bytes := []matrixTypes{{s8, s8, s32, false}, {u8, u8, u32, false}}
	mixedBytes := []matrixTypes{{u8, s8, s32, false}, {s8, u8, s32, false}, {u8, u8, s32, false}}

	// No GPU's first shape for halves is deeper than 16, and ggml's tiles of bfloat16 rely on it.
	offer([]matrixShape{{32, 32, 16}}, halves...)
	offer([]matrixShape{{32, 32, 32}}, bytes[0])
	offer([]matrixShape{{16, 16, 16}, {16, 8, 16}, {16, 8, 8}, {8, 16, 16}, {8, 8, 16}}, append(halves, matrixTypes{f16, f16, f16, false})...)
	offer([]matrixShape{{16, 16, 16}, {8, 16, 16}}, matrixTypes{bf16, bf16, bf16, false})
	offer([]matrixShape{{16, 16, 32}, {16, 16, 16}, {16, 8, 32}, {8, 16, 32}, {8, 8, 32}}, bytes...)
	offer([]matrixShape{{16, 16, 16}, {8, 16, 32}, {8, 8, 32}}, mixedBytes...)
	for _, t := range append(mixedBytes, bytes[0]) {
		t.saturating = true
		offer([]matrixShape{{16, 16, 16}}, t)
	}
	for _, a := range []uint32{e4m3, e5m2} {
		offer([]matrixShape{{16, 16, 32}, {16, 8, 32}}, matrixTypes{a, a, f32, false}, matrixTypes{a, a, f16, false})
		offer([]matrixShape{{16, 16, 16}}, matrixTypes{a, e4m3, f32, false}, matrixTypes{a, e5m2, f32, false})
	}
	offer([]matrixShape{{16, 16, 16}, {8, 8, 8}}, matrixTypes{f32, f32, f32, false})
	return all
})

func (p *PhysicalDevice) GetPhysicalDeviceCooperativeMatrixPropertiesKHR(count *uint32, out *vk.CooperativeMatrixPropertiesKHR) vk.Result {
	all := matrixProperties()
	return enumerate(count, out, len(all), func(i int, each *vk.CooperativeMatrixPropertiesKHR) {
		kind, next := each.SType, each.PNext
		*each = all[i]
		each.SType, each.PNext = kind, next
	})
}
