package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

func newDevicesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "devices",
		Short:   "List the CPU engines and the Vulkan devices",
		Example: "  lockstep devices\n  lockstep devices --json",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(cmd.OutOrStdout(), findDevices())
			}
			findDevices().print(cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// listVulkan is set, like openVulkan, only in a build that has the Vulkan engine.
var listVulkan func() ([]vulkanDevice, error)

// vulkanDevice is a vulkan.Info, which this file cannot import.
type vulkanDevice struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Driver   string `json:"driver"`
	Version  string `json:"vulkan_version"`
	Unusable string `json:"unusable,omitempty"`

	SubgroupSize       int       `json:"subgroup_size"`
	MinSubgroupSize    int       `json:"min_subgroup_size"`
	MaxSubgroupSize    int       `json:"max_subgroup_size"`
	MaxWorkgroupSize   [3]uint32 `json:"max_workgroup_size"`
	MaxGroups          [3]uint32 `json:"max_groups"`
	MaxInvocations     int       `json:"max_invocations"`
	MaxWorkgroupMemory int       `json:"max_workgroup_memory"`
	MaxPushConstants   int       `json:"max_push_constants"`
	MaxStorageBuffer   int       `json:"max_storage_buffer"`
}

type cpuEngine struct {
	Engine lockstep.Engine `json:"engine"`
	ISA    lockstep.ISA    `json:"isa,omitempty"`
}

type devicesReport struct {
	Engines  []cpuEngine    `json:"engines"` // the fastest first
	Threads  int            `json:"threads"`
	Vulkan   []vulkanDevice `json:"vulkan"`
	NoVulkan string         `json:"no_vulkan,omitempty"` // the reason
}

func findDevices() *devicesReport {
	r := &devicesReport{Threads: runtime.GOMAXPROCS(0), Vulkan: []vulkanDevice{}}
	for _, isa := range lockstep.ISAs() {
		r.Engines = append(r.Engines, cpuEngine{lockstep.JIT, isa})
	}
	r.Engines = append(r.Engines, cpuEngine{Engine: lockstep.Interpreter})
	if listVulkan == nil {
		r.NoVulkan = "this build of lockstep has no Vulkan engine"
	} else if devices, err := listVulkan(); err != nil {
		r.NoVulkan = err.Error()
	} else {
		r.Vulkan = devices
	}
	return r
}

func (r *devicesReport) print(w io.Writer) {
	row := func(label, format string, args ...any) {
		fmt.Fprintf(w, "  %-18s%s\n", label, diag.Escape(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(w, "CPU (%s, %s)\n", runtime.GOARCH, count(r.Threads, "thread"))
	for _, e := range r.Engines {
		if e.ISA != lockstep.BestISA {
			row("flags", "--engine %s --isa %s", e.Engine, e.ISA)
		} else {
			row("flags", "--engine %s", e.Engine)
		}
	}
	row("subgroup size", "%d (%d to %d)", lockstep.DefaultSubgroupSize, subgroupSizes[0], subgroupSizes[len(subgroupSizes)-1])
	row("workgroup", "%d invocations, %d bytes", limits.WorkgroupInvocations, limits.WorkgroupBytes)
	row("storage buffer", "%d bytes", limits.BufferBytes)

	for _, d := range r.Vulkan {
		fmt.Fprintf(w, "\n%s (%s, Vulkan %s)\n", diag.Escape(d.Name), d.Type, d.Version)
		if d.Unusable != "" {
			row("unusable", "%s", d.Unusable)
			continue
		}
		row("flags", "--engine vulkan --device %q", d.Name)
		row("driver", "%s", d.Driver)
		row("subgroup size", "%d (%d to %d)", d.SubgroupSize, d.MinSubgroupSize, d.MaxSubgroupSize)
		size, groups := d.MaxWorkgroupSize, d.MaxGroups
		row("workgroup", "%d invocations within %dx%dx%d, %d bytes", d.MaxInvocations, size[0], size[1], size[2], d.MaxWorkgroupMemory)
		row("workgroups", "%dx%dx%d", groups[0], groups[1], groups[2])
		row("push constants", "%d bytes", d.MaxPushConstants)
		row("storage buffer", "%d bytes", d.MaxStorageBuffer)
	}
	if r.NoVulkan != "" {
		fmt.Fprintf(w, "\nNo Vulkan: %s\n", diag.Escape(r.NoVulkan))
	}
}
