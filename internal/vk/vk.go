// Package vk has Vulkan's types, and calls the system's loader without cgo.
//
// The generated part has Vulkan's own names without their prefix. A command
// takes no allocator, and sets the sType of each structure that it is given
// directly; those in arrays and chains are the caller's to set.
package vk

import (
	"fmt"
	"sync"
)

//go:generate go run ./gen

// Result is a VkResult, which is negative for an error.
type Result int32

// FeatureStruct describes a structure that is an sType, a pNext, and then a
// VkBool32 for each feature.
type FeatureStruct struct {
	Name      string
	Type      uint32
	Providers []string // the extensions and versions that have it
	Features  []string
}

// CoreFeatureStructs is how many of FeatureStructs, from the first on, are those of
// whole versions, with features for graphics too.
const CoreFeatureStructs = 3

var (
	commands [len(commandNames)]uintptr
	loading  sync.Once
	loadErr  error
)

// Load opens the loader, and must succeed before any command is called.
func Load() error {
	loading.Do(func() { loadErr = load() })
	return loadErr
}

func load() error {
	library, err := openLoader()
	if err != nil {
		return err
	}
	for i, name := range commandNames {
		if commands[i], err = lookUp(library, name); err != nil {
			return fmt.Errorf("it is older than Vulkan 1.2, having no %s", name)
		}
	}
	instanceProcAddr, err = lookUp(library, "vkGetInstanceProcAddr")
	return err
}
