package cli

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestPastALimitLittleIsAllocated(t *testing.T) {
	const main = "@compute @workgroup_size(1) fn main()"
	const buffer = "@group(0) @binding(0) var<storage, read_write> v: "
	doubling := buffer + "u32; fn f0() { v += 1; }"
	structs := "struct S0 { a: u32 }"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("fn f%d() { f%d(); f%[2]d(); }", i, i-1)
		if i < 30 {
			structs += fmt.Sprintf("struct S%d { a: S%d, b: S%[2]d }", i, i-1)
		}
	}
	for name, c := range map[string]struct{ flags, shader string }{
		"doubling calls":   {"", doubling + main + "{ f40(); }"},
		"doubling structs": {"", structs + buffer + "S29;" + main + "{ v" + strings.Repeat(".a", 30) + " = 1; }"},
		"generator":        {"--bind v=zeros:99999999999", buffer + "array<u32>;" + main + "{ v[0] = 1; }"},
		"image":            {"--bind v=iota:99999x99999", "@group(0) @binding(0) var v: texture_2d<f32>;" + main + "{ _ = textureDimensions(v); }"},
		"fixed buffer":     {"", buffer + "array<u32, 1000000000>;" + main + "{ v[0] = 1; }"},
		"workgroup memory": {"", buffer + "u32; var<workgroup> w: array<u32, 500000000>;" + main + "{ v = w[v]; }"},
		"private memory":   {"", buffer + "u32;" + main + "{ var p: array<u32, 500000000>; p[v] = 1; v = p[1]; }"},
		"workgroup size":   {"", "@compute @workgroup_size(1024, 1024, 2) fn main() {}"},
		"threads":          {"--threads 99999999 --groups 99999999", main + "{}"},
		"workgroups":       {"--groups 4294967295,4294967295,4294967295", main + "{}"},
	} {
		var out strings.Builder
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		status := Run(t.Context(), strings.Fields("run - --auto "+c.flags), strings.NewReader(c.shader), &out, &out)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; status != int(statusUnable) || !strings.Contains(out.String(), "limit") || allocated > 16<<20 {
			t.Errorf("%s: exit status %d after allocating %d bytes:\n%s", name, status, allocated, &out)
		}
	}
}
