package validate

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// builtIn is Vulkan's rules for a built-in that compute shaders can read
// (Vulkan, "Built-In Variables").
type builtIn struct {
	typ pattern
	// classRule is the number of the VUID that it be an Input; that for its type comes next.
	classRule vuid
}

func builtInOf(b spirv.BuiltIn) (rules builtIn, inCompute bool) {
	const triple, mask = integer | vector | three | bits32, integer | vector | four | bits32
	switch b {
	case spirv.BuiltInDeviceIndex:
		return builtIn{int32Scalar, 4205}, true
	case spirv.BuiltInGlobalInvocationId:
		return builtIn{triple, 4237}, true
	case spirv.BuiltInLocalInvocationId:
		return builtIn{triple, 4282}, true
	case spirv.BuiltInLocalInvocationIndex:
		return builtIn{int32Scalar, 4285}, true
	case spirv.BuiltInNumSubgroups:
		return builtIn{int32Scalar, 4294}, true
	case spirv.BuiltInNumWorkgroups:
		return builtIn{triple, 4297}, true
	case spirv.BuiltInSubgroupId:
		return builtIn{int32Scalar, 4368}, true
	case spirv.BuiltInSubgroupEqMask, spirv.BuiltInSubgroupGeMask, spirv.BuiltInSubgroupGtMask, spirv.BuiltInSubgroupLeMask, spirv.BuiltInSubgroupLtMask:
		return builtIn{mask, 4370 + 2*vuid(b-spirv.BuiltInSubgroupEqMask)}, true
	case spirv.BuiltInSubgroupLocalInvocationId:
		return builtIn{int32Scalar, 4380}, true
	case spirv.BuiltInSubgroupSize:
		return builtIn{int32Scalar, 4382}, true
	case spirv.BuiltInWorkgroupId:
		return builtIn{triple, 4423}, true
	case spirv.BuiltInWorkgroupSize:
		return builtIn{triple, 4426}, true
	}
	return builtIn{}, false
}

// isGraphicsBuiltIn reports whether b is known to be for other stages only.
// Those of vendors' extensions are not.
func isGraphicsBuiltIn(b spirv.BuiltIn) bool {
	_, inCompute := builtInOf(b)
	return !inCompute && (b <= spirv.BuiltInInstanceIndex || b >= spirv.BuiltInBaseVertex && b <= spirv.BuiltInShadingRateKHR)
}

func (v *validator) isBuiltIn(variable *spirv.Instruction) bool {
	return v.x.HasDecoration(variable.Result, spirv.DecorationBuiltIn) ||
		v.x.HasMemberDecoration(v.dataType(variable).unarrayed().id, 0, spirv.DecorationBuiltIn)
}

func (v *validator) checkBuiltIn(d *spirv.Decorated, target int) {
	b, def := spirv.BuiltIn(d.Operands[0]), &v.all[target]
	rules, inCompute := builtInOf(b)
	t := v.typeOf(d.Target)
	switch {
	case d.Member != spirv.NoMember:
		t = v.member(v.declared(d.Target), d.Member)
	case def.Op.IsConstant() != (b == spirv.BuiltInWorkgroupSize && v.has(spirv.CapabilityShader)):
		v.violateBuiltIn(b, rules.classRule, "WorkgroupSize applies to a constant, and the other built-ins to variables")
	case isVariable(def.Op):
		if v.hosted && inCompute && t.class != spirv.StorageClassInput {
			v.violateBuiltIn(b, rules.classRule, "%v must be in Input storage", b)
		}
		if v.vulkan && isGraphicsBuiltIn(b) && !isInterface(t.class) {
			v.errorf("%v must be in Input or Output storage", b)
		}
		if v.vulkan && (v.x.HasDecoration(d.Target, spirv.DecorationLocation) || v.x.HasDecoration(d.Target, spirv.DecorationComponent)) {
			v.violate(4915, "a built-in cannot have a Location or a Component")
		}
		t = v.dataType(def)
	case v.hasZero(def):
		v.errorf("the workgroup size cannot be zero")
	}
	if v.hosted && inCompute && !t.is(rules.typ) {
		v.violateBuiltIn(b, rules.classRule+1, "%v has type %v, but must be %v", b, t, rules.typ)
	}
}

// hasZero reports whether a component of a constant vector is zero, however it is specialised.
func (v *validator) hasZero(def *spirv.Instruction) bool {
	return def.Op == spirv.OpConstantNull || def.Op == spirv.OpConstantComposite && slices.ContainsFunc(def.Operands, func(id uint32) bool {
		n, known := v.integer(spirv.ID(id))
		return known && n == 0
	})
}

// violateBuiltIn is violate for the rules of a built-in, whose VUIDs bear its name.
func (v *validator) violateBuiltIn(b spirv.BuiltIn, rule vuid, format string, args ...any) {
	before := len(v.errors)
	if v.errorf(format, args...); v.vulkan && rule != 0 && len(v.errors) > before {
		v.errors[before].ID = fmt.Sprintf("VUID-%v-%[1]v-%05d", b, int(rule))
	}
}
