package spirv

import (
	"fmt"
	"slices"
	"strings"
)

// API is a client of SPIR-V, which adds rules of its own.
type API uint8

// The client APIs.
const (
	Universal API = iota // none: the SPIR-V specification alone
	Vulkan
	OpenCL
	OpenGL
)

// Target is an environment that a module is meant for.
type Target struct {
	Name       string // as --target-env spells it
	API        API
	APIVersion int     // ten times the major version plus the minor: 11 for Vulkan 1.1
	Version    Version // the latest SPIR-V that it takes
}

var targets = [...]Target{
	{"vulkan1.0", Vulkan, 10, Version1_0},
	{"vulkan1.1", Vulkan, 11, Version1_3},
	{"vulkan1.1spv1.4", Vulkan, 11, Version1_4},
	{"vulkan1.2", Vulkan, 12, Version1_5},
	{"vulkan1.3", Vulkan, 13, Version1_6},
	{"vulkan1.4", Vulkan, 14, Version1_6},
	{"spv1.0", Universal, 0, Version1_0},
	{"spv1.1", Universal, 0, Version1_1},
	{"spv1.2", Universal, 0, Version1_2},
	{"spv1.3", Universal, 0, Version1_3},
	{"spv1.4", Universal, 0, Version1_4},
	{"spv1.5", Universal, 0, Version1_5},
	{"spv1.6", Universal, 0, Version1_6},
	{"opencl1.2", OpenCL, 12, Version1_0},
	{"opencl1.2embedded", OpenCL, 12, Version1_0},
	{"opencl2.0", OpenCL, 20, Version1_0},
	{"opencl2.0embedded", OpenCL, 20, Version1_0},
	{"opencl2.1", OpenCL, 21, Version1_0},
	{"opencl2.1embedded", OpenCL, 21, Version1_0},
	{"opencl2.2", OpenCL, 22, Version1_2},
	{"opencl2.2embedded", OpenCL, 22, Version1_2},
	{"opengl4.0", OpenGL, 40, Version1_0},
	{"opengl4.1", OpenGL, 41, Version1_0},
	{"opengl4.2", OpenGL, 42, Version1_0},
	{"opengl4.3", OpenGL, 43, Version1_0},
	{"opengl4.5", OpenGL, 45, Version1_0},
}

// TargetNames returns the names that [ParseTarget] knows.
func TargetNames() []string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.Name
	}
	return names
}

// ParseTarget returns the target with a name such as "vulkan1.1" or "spv1.5".
func ParseTarget(name string) (Target, error) {
	i := slices.IndexFunc(targets[:], func(t Target) bool { return t.Name == name })
	if i < 0 {
		return Target{}, fmt.Errorf("unknown target environment %q; the choices are %s", name, strings.Join(TargetNames(), ", "))
	}
	return targets[i], nil
}
