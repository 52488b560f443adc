// Package features says what a module asks of a Vulkan device, by the appendix
// "Vulkan Environment for SPIR-V" of the specification, and which of that the
// CPU device has.
//
// Everything goes by Vulkan's own name: a feature or a Boolean property
// ("shaderInt64"), a subgroup operation ("VK_SUBGROUP_FEATURE_VOTE_BIT"), an
// extension, or a version ("VK_VERSION_1_2").
package features

//go:generate go run ./gen

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// Need is something in a module, and the names of which a device must have one
// for it. There are none if Vulkan does not allow it.
type Need struct {
	Why   string
	AnyOf []string
}

// Of returns all that a valid module needs, but for its version and its
// layouts. What instructions need comes first, since they tell which of a
// capability's features is meant.
func Of(x *spirv.Index) []Need {
	all := instructionNeeds(x)
	for queue := slices.Clone(x.Capabilities); len(queue) > 0; queue = queue[1:] {
		all = append(all, Need{"the capability " + queue[0].String(), ForCapability(queue[0])})
		queue = append(queue, spirv.KindCapability.Enumerant(uint32(queue[0])).Capabilities...) // those that it implies
	}
	for _, name := range x.Extensions {
		all = append(all, Need{name, ForExtension(name)})
	}
	return all
}

// ForCapability returns the names of which any one allows a capability.
func ForCapability(c spirv.Capability) []string {
	for _, e := range enablers {
		if value, ok := spirv.KindCapability.Lookup(e.spirv); ok && value == uint32(c) { // it may have several names
			return strings.Fields(e.anyOf)
		}
	}
	return nil
}

// ForExtension returns the names of which any one allows a SPIR-V extension.
func ForExtension(name string) []string {
	if i := slices.IndexFunc(enablers[:], func(e enabler) bool { return e.spirv == name }); i >= 0 {
		return strings.Fields(enablers[i].anyOf)
	}
	return nil
}

type enabler struct{ spirv, anyOf string }

// Names returns enough for a module's instructions and the capabilities that it
// declares, sorted, without what comes with a version.
func Names(x *spirv.Index) (names []string) {
	for _, need := range instructionNeeds(x) {
		names = append(names, need.AnyOf...)
	}
	for _, c := range x.Capabilities {
		anyOf := ForCapability(c)
		if len(anyOf) > 0 && !strings.HasPrefix(anyOf[0], "VK_VERSION_") && !slices.ContainsFunc(anyOf, func(name string) bool { return slices.Contains(names, name) }) {
			names = append(names, anyOf[0])
		}
	}
	slices.Sort(names)
	return names
}
