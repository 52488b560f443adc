package lockstep_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/lockstep/lockstep"
)

func Example() {
	ctx := context.Background()
	shader, err := lockstep.Load(ctx, "examples/scale.wgsl", lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := shader.Compile(ctx, lockstep.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	factor, values := []float32{2.5}, []float32{1, 2, 3, 4}
	result, err := program.Dispatch(ctx, &lockstep.Dispatch{
		Groups: [3]uint32{1, 1, 1},
		Bindings: []lockstep.Binding{
			{Binding: 0, Buffer: lockstep.Bytes(factor)},
			{Binding: 1, Buffer: lockstep.Bytes(values)},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values, len(result.Findings))
	// Output: [2.5 5 7.5 10] 0
}

func Example_check() {
	const source = `
@group(0) @binding(0) var<storage, read_write> total: u32;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    total = i;
}`
	ctx := context.Background()
	shader, err := lockstep.Parse(ctx, "last.wgsl", []byte(source), lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := shader.Compile(ctx, lockstep.Options{Check: true})
	if err != nil {
		log.Fatal(err)
	}
	result, err := program.Dispatch(ctx, &lockstep.Dispatch{
		Groups:   [3]uint32{1, 1, 1},
		Bindings: []lockstep.Binding{{Buffer: make([]byte, 4)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range result.Findings {
		fmt.Println(finding.ID, "in", finding.File, "on line", finding.Line)
	}
	// Output: data-race in last.wgsl on line 6
}

func Example_images() {
	ctx := context.Background()
	shader, err := lockstep.Load(ctx, "examples/blur.wgsl", lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	radius := shader.Constants()[0]
	program, err := shader.Compile(ctx, lockstep.Options{Specialization: lockstep.Specialization{radius.ID: 2}})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	grey, _ := lockstep.ParseFormat("r8")
	colour, _ := lockstep.ParseFormat("rgba8")
	src := &lockstep.Image{Format: grey, Width: 3, Height: 1, Data: []byte{0, 250, 0}}
	dst := &lockstep.Image{Format: colour, Width: 3, Height: 1, Data: make([]byte, 3*colour.Size())}
	_, err = program.Dispatch(ctx, &lockstep.Dispatch{
		Groups:   [3]uint32{1, 1, 1},
		Bindings: []lockstep.Binding{{Binding: 0, Image: src}, {Binding: 1, Image: dst}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dst.Data[:4])
	// Output: [50 0 0 255]
}

func ExampleCPU() {
	ctx, device := context.Background(), new(lockstep.CPU)
	defer device.Close()
	shader, err := lockstep.Load(ctx, "examples/scale.wgsl", lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := shader.Compile(ctx, lockstep.Options{Device: device})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	values := []float32{1, 2, 3, 4}
	memory, err := device.Allocate(4 * len(values))
	if err != nil {
		log.Fatal(err)
	}
	if err := memory.Write(ctx, 0, lockstep.Bytes(values)); err != nil {
		log.Fatal(err)
	}
	for _, factor := range []float32{2, 5} {
		_, err := program.Dispatch(ctx, &lockstep.Dispatch{
			Groups:   [3]uint32{1, 1, 1},
			Bindings: []lockstep.Binding{{Binding: 0, Buffer: lockstep.Bytes([]float32{factor})}, {Binding: 1, Memory: memory}},
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := memory.Read(ctx, 0, lockstep.Bytes(values)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(values)
	// Output: [10 20 30 40]
}

func ExampleShader_Reflect() {
	shader, err := lockstep.Load(context.Background(), "examples/blur.wgsl", lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	needs, err := shader.Reflect("", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(needs.Entry, needs.WorkgroupSize)
	for _, r := range needs.Resources {
		fmt.Println(r.Set, r.Binding, r.Name, r.Kind, r.Writable)
	}
	// Output:
	// main [8 8 1]
	// 0 0 src sampled image false
	// 0 1 dst storage image true
}

func ExampleAddress() {
	ctx := context.Background()
	shader, err := lockstep.Load(ctx, "testdata/address.spvasm", lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := shader.Compile(ctx, lockstep.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	// The push constants are a pointer, and a value to store through it.
	push, words := make([]byte, 12), make([]uint32, 3)
	binary.LittleEndian.PutUint32(push[8:], 7)
	_, err = program.Dispatch(ctx, &lockstep.Dispatch{
		Groups:    [3]uint32{1, 1, 1},
		Push:      push,
		Addresses: []lockstep.Address{{Buffer: lockstep.Bytes(words), Offset: 4, Into: push[:8]}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(words)
	// Output: [0 7 0]
}

func ExampleProgram_Dispatch_timeout() {
	const source = `
@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;

@compute @workgroup_size(1)
fn main() {
    while atomicLoad(&flag) == 0 {}
}`
	shader, err := lockstep.Parse(context.Background(), "wait.wgsl", []byte(source), lockstep.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := shader.Compile(context.Background(), lockstep.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	_, err = program.Dispatch(ctx, &lockstep.Dispatch{
		Groups:   [3]uint32{1, 1, 1},
		Bindings: []lockstep.Binding{{Buffer: make([]byte, 4)}},
	})
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}
