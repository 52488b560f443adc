package vulkan_test

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/amber"
	"github.com/lockstep/lockstep/amber/ambertest"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/vulkan"
)

func open(t *testing.T) *vulkan.Device {
	t.Helper()
	device, err := vulkan.Open("")
	if err != nil {
		testenv.Missing(t, fmt.Sprintf("a Vulkan device (%v)", err))
	}
	t.Cleanup(func() { device.Close() })
	return device
}

func compile(t *testing.T, name, text string, options lockstep.Options) (*lockstep.Program, error) {
	t.Helper()
	if strings.HasSuffix(name, ".comp") {
		testenv.Tool(t, "glslangValidator")
	}
	shader, err := lockstep.Parse(t.Context(), name, []byte(text), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return shader.Compile(t.Context(), options)
}

func mustCompile(t *testing.T, device *vulkan.Device, name, text string) *lockstep.Program {
	t.Helper()
	program, err := compile(t, name, text, lockstep.Options{Device: device})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

const storage = "@group(0) @binding(0) var<storage, read_write> v: array<u32>;\n"
const increment = storage + "@compute @workgroup_size(1) fn main() { v[0]++; }"

func once(data []byte) *lockstep.Dispatch {
	return &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: data}}}
}

func TestScripts(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	ambertest.Run(t, "../amber/testdata", amber.Options{Options: lockstep.Options{Device: open(t)}})
}

func TestDeviceAddresses(t *testing.T) {
	program := mustCompile(t, open(t), "a.comp", `#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Leaf { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Leaf leaf; };
layout(push_constant) uniform Push { Node node; };
void main() { node.leaf.value += 5; }`)
	push, node, leaves := make([]byte, 8), make([]byte, 8), []byte{1, 0, 0, 0, 2, 0, 0, 0}
	_, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Push: push,
		Addresses: []lockstep.Address{{Buffer: node, Into: push}, {Buffer: leaves, Offset: 4, Into: node}}})
	if err != nil || !slices.Equal(leaves, []byte{1, 0, 0, 0, 7, 0, 0, 0}) {
		t.Errorf("got %v: %v", leaves, err)
	}
}

func TestConcurrentDispatches(t *testing.T) {
	program := mustCompile(t, open(t), "a.wgsl", increment)
	var group sync.WaitGroup
	for i := range byte(12) {
		group.Go(func() {
			data := []byte{i, 0, 0, 0}
			for range 10 {
				if result, err := program.Dispatch(t.Context(), once(data)); err != nil || result.Time <= 0 || result.TransferTime <= 0 {
					t.Errorf("got %+v: %v", result, err)
				}
			}
			if data[0] != i+10 {
				t.Errorf("got %d, want %d", data[0], i+10)
			}
		})
	}
	group.Wait()
}

func TestFaultsAreNamed(t *testing.T) {
	device := open(t)
	info := device.Info()
	check := func(err error, want string) {
		t.Helper()
		if e, ok := errors.AsType[*lockstep.Error](err); !ok || e.Class == lockstep.Internal || !strings.Contains(e.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, text := range map[string]string{
		"maxComputeSharedMemorySize":     fmt.Sprintf("var<workgroup> w: array<u32, %d>; @compute @workgroup_size(1) fn main() { v[0] = w[v[1]]; }", info.MaxWorkgroupMemory),
		"maxComputeWorkGroupInvocations": fmt.Sprintf("@compute @workgroup_size(%d, 2) fn main() {}", info.MaxInvocations),
		"maxBoundDescriptorSets":         "@group(999) @binding(0) var<uniform> u: u32; @compute @workgroup_size(1) fn main() { v[0] = u; }",
	} {
		_, err := compile(t, "a.wgsl", storage+text, lockstep.Options{Device: device})
		check(err, want)
	}
	if info.MinSubgroupSize > 4 {
		_, err := compile(t, "a.wgsl", "enable subgroups;"+storage+"@compute @workgroup_size(4) fn main() { v[0] = subgroupAdd(1u); }", lockstep.Options{Device: device, SubgroupSize: 4})
		check(err, "lacks subgroups of 4")
	}

	program := mustCompile(t, device, "a.wgsl", increment)
	work := once(make([]byte, 4))
	work.Groups[1] = info.MaxGroups[1] + 1
	_, err := program.Dispatch(t.Context(), work)
	check(err, "maxComputeWorkGroupCount")

	_, err = vulkan.Open("no such card")
	check(err, `no Vulkan device has "no such card"`)
	device.Close()
	_, err = program.Dispatch(t.Context(), once(make([]byte, 4)))
	check(err, "closed")
}

func TestTimeoutLeavesTheDeviceUsable(t *testing.T) {
	device := open(t)
	if os.Getenv("LOCKSTEP_DISPOSABLE") == "" { // only the end of its process stops the slow shader
		rerun(t, t.Name(), "LOCKSTEP_DISPOSABLE=1")
		return
	}
	slow := mustCompile(t, device, "a.wgsl", storage+`@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
		var x = id.x;
		for (var i = 0u; i < 60000; i++) { x = x * x + i; }
		v[id.x] = x;
	}`)
	const groups = 60000
	work := once(make([]byte, 4*groups))
	if _, err := slow.Dispatch(t.Context(), work); err != nil { // some drivers compile only now
		t.Fatal(err)
	}
	work.Groups = [3]uint32{groups, 10, 1}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := slow.Dispatch(ctx, work); err == nil {
		t.Skip("the device is too fast to time out")
	} else if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	slow.Close()
	ctx, cancel = context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	data := make([]byte, 4)
	if _, err := mustCompile(t, device, "a.wgsl", increment).Dispatch(ctx, once(data)); err != nil || data[0] != 1 {
		t.Errorf("got %v: %v", data, err)
	}
}

// residentBytes includes the driver's memory, which Go's statistics do not.
func residentBytes(t *testing.T) int {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Skip(err)
	}
	var size, resident int
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		t.Fatal(err)
	}
	return resident * os.Getpagesize()
}

func TestNothingLeaks(t *testing.T) {
	const rounds, dispatches = 5, 10_000
	program := mustCompile(t, open(t), "a.wgsl", increment)
	data := make([]byte, 4096)
	// A driver's own heap grows to its working size, but a leak shows in every round.
	var growth []int
	for round := 1; round <= rounds; round++ {
		before := residentBytes(t)
		for range dispatches {
			if _, err := program.Dispatch(t.Context(), once(data)); err != nil {
				t.Fatal(err)
			}
		}
		if got := binary.LittleEndian.Uint32(data); int(got) != round*dispatches {
			t.Fatalf("counted %d dispatches", got)
		}
		if growth = append(growth, residentBytes(t)-before); growth[round-1] <= 200*dispatches {
			return
		}
	}
	t.Errorf("the process grew by %d bytes", growth)
}

// rerun runs tests in a process of their own, since the loader and the layers
// read the environment once, and returns all that it printed.
func rerun(t *testing.T, tests string, environment ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", tests, fmt.Sprint("-test.short=", testing.Short()))
	cmd.Env = append(os.Environ(), environment...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestNoDriver(t *testing.T) {
	open(t)
	absent := filepath.Join(t.TempDir(), "absent.json")
	if out := rerun(t, "^TestScripts$", "VK_DRIVER_FILES="+absent, "VK_ICD_FILENAMES="+absent, "LOCKSTEP_CI="); !strings.Contains(out, "there is no Vulkan device") {
		t.Errorf("got:\n%s", out)
	}
}

// TestValidationLayer has Khronos's layer watch the other tests, for misuse of
// the API, missing barriers, and objects that outlive their device.
func TestValidationLayer(t *testing.T) {
	open(t)
	prefix := os.Getenv("LOCKSTEP_LAYERS")
	if prefix == "" {
		testenv.Missing(t, "the prefix of Khronos's validation layer in LOCKSTEP_LAYERS")
	}
	out := rerun(t, "^Test(Scripts|DeviceAddresses|DepthComparison|Memory.*|ViewsAgreeWithTheCPU|FormatFeaturesAreChecked|ConcurrentDispatches|FaultsAreNamed|Corpus)$",
		"VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation", "VK_KHRONOS_VALIDATION_VALIDATE_SYNC=1", "VK_LOADER_DEBUG=layer",
		"VK_LAYER_PATH="+filepath.Join(prefix, "share/vulkan/explicit_layer.d"),
		"LD_LIBRARY_PATH="+filepath.Join(prefix, "lib")+":"+os.Getenv("LD_LIBRARY_PATH"))
	if !strings.Contains(out, `Inserted device layer "VK_LAYER_KHRONOS_validation"`) {
		t.Fatalf("the layer was not loaded:\n%s", out)
	}
	for _, message := range strings.Split(out, "\nValidation ")[1:] {
		t.Errorf("%.1000s", message)
	}
}

func TestCorpus(t *testing.T) {
	if os.Getenv("VK_INSTANCE_LAYERS") == "" || testing.Short() {
		t.Skip("TestValidationLayer runs this, unless -short")
	}
	options := amber.Options{Options: lockstep.Options{Device: open(t)}, Timeout: 5 * time.Minute}
	dir := testenv.Shared(t, "corpus", "amber")
	manifest, err := os.Open(filepath.Join(dir, "MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	defer manifest.Close()
	reader := csv.NewReader(manifest)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	expect := slices.Index(rows[0], "expect")
	for _, row := range rows[1:] {
		if want := amber.Status(row[expect]); want == amber.Pass || want == amber.Fail {
			t.Run(row[0], func(t *testing.T) {
				t.Parallel()
				if result := amber.RunFile(t.Context(), filepath.Join(dir, row[0]), options); result.Status != want {
					t.Errorf("got %s, want %s: %v", result.Status, want, result.Err)
				}
			})
		}
	}
}

// A sampler compares when the shader does, whatever it says itself.
func TestDepthComparison(t *testing.T) {
	program := mustCompile(t, open(t), "a.wgsl", storage+`
		@group(0) @binding(1) var depths: texture_depth_2d;
		@group(0) @binding(2) var nearer: sampler_comparison;
		fn lit(t: texture_depth_2d, s: sampler_comparison) -> f32 { return textureSampleCompareLevel(t, s, vec2f(0.5), 0.25); }
		@compute @workgroup_size(1) fn main() { v[0] = u32(8 * lit(depths, nearer)); }`)
	for i, r := range program.Interface().Resources {
		if r.Compared != (i > 0) {
			t.Errorf("%v has Compared %t", &r, r.Compared)
		}
	}
	data := make([]byte, 4)
	work := once(data)
	work.Bindings = append(work.Bindings,
		lockstep.Binding{Binding: 1, Image: &lockstep.Image{Format: lockstep.D16UNorm, Data: []byte{0, 0x80}}},
		lockstep.Binding{Binding: 2, Sampler: &lockstep.Sampler{CompareOp: lockstep.Less}})
	if _, err := program.Dispatch(t.Context(), work); err != nil || data[0] != 8 {
		t.Errorf("got %v: %v", data, err)
	}
}
