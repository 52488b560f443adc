//go:build cgo

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestHosts runs the library in processes that have each hazard of docs/internals/driver.md.
func TestHosts(t *testing.T) {
	cc, folder := testenv.Tool(t, "cc"), t.TempDir()
	library, host, goHost, code := filepath.Join(folder, "driver.so"), filepath.Join(folder, "host"), filepath.Join(folder, "gohost"), filepath.Join(folder, "host.spv")
	if exec.Command(cc, "-E", "-include", "vulkan/vulkan_core.h", "-xc", os.DevNull).Run() != nil {
		testenv.Missing(t, "Vulkan's headers on CPATH")
	}
	testenv.Run(t, cc, "-o", host, "testdata/host.c", "-ldl", "-lrt", "-pthread")
	testenv.Run(t, "go", "build", "-buildmode=c-shared", "-o", library, ".")
	testenv.Run(t, "go", "build", "-o", goHost, "./testdata/gohost")
	shader, err := lockstep.Load(t.Context(), "testdata/host.wgsl", lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(code, shader.Module().Encode(), 0o666); err != nil {
		t.Fatal(err)
	}

	for scene, want := range map[string]string{
		"go":                    `^done\n$`,
		"signals":               `^done\n$`,
		"child_signal":          `^done\n$`,
		"interrupt":             `^signal: terminated$`,
		"flush_to_zero":         `^done\n$`,
		"earlier_fault_handler": `^done\n$`,
		"later_fault_handler":   `vkCmdDispatch: no compute pipeline is bound\n(?s:.*)0x0 is not the handle of a live Memory\n.*device is lost: .* has no memory.*\ndone\n$`,
		"forks":                 `^lockstep: the device is lost: .* child of a fork.*\ndone\n$`,
		"later_setenv":          `^lockstep: the device is lost: dispatch 1, .*"endless".* did not finish in 50ms.*\ndone\n$`,
		"abrupt_exit":           `data-race(?s:.*)\ndone\n$`,
		"unloads":               `^done\n$`,
		"cycles":                `^done\n$`,
		"batches":               `^done\n$`,
		"graphics":              `^lockstep: vkCreateGraphicsPipelines: .*\nlockstep: vkCmdDraw: .* no graphics\ndone\n$`,
	} {
		t.Run(scene, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, host, library, code, scene)
			if scene == "go" {
				cmd = exec.CommandContext(ctx, goHost, library)
			}
			got, err := cmd.CombinedOutput()
			if err != nil {
				got = fmt.Append(got, err)
			}
			if !regexp.MustCompile(want).Match(got) {
				t.Errorf("got:\n%s\nwant %s", got, want)
			}
		})
	}
}
