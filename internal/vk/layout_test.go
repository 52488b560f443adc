package vk

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// TestAgainstHeaders has a C compiler check every size, offset and constant.
func TestAgainstHeaders(t *testing.T) {
	cc := testenv.Tool(t, "cc")
	var program strings.Builder
	assert := func(format string, args ...any) {
		fmt.Fprintf(&program, "_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
	}
	compile := func() ([]byte, error) {
		cmd := exec.Command(cc, "-fsyntax-only", "-xc", "-")
		cmd.Stdin = strings.NewReader("#include <stddef.h>\n#define VK_ENABLE_BETA_EXTENSIONS\n#include <vulkan/vulkan.h>\n" + program.String())
		return cmd.CombinedOutput()
	}
	assert("VK_HEADER_VERSION >= %d", headerVersion)
	if _, err := compile(); err != nil {
		testenv.Missing(t, fmt.Sprintf("Vulkan's headers, 1.4.%d or later, on CPATH", headerVersion))
	}

	for _, s := range allStructs {
		assert("sizeof(Vk%s) == %d", s.Name(), s.Size())
		for f := range s.Fields() {
			member := f.Name
			if !capitalised[s.Name()+"."+member] {
				member = strings.ToLower(member[:1]) + member[1:]
			}
			if member != "_" {
				assert("offsetof(Vk%s, %s) == %d && sizeof(((Vk%[1]s *)0)->%[2]s) == %[4]d", s.Name(), member, f.Offset, f.Type.Size())
			}
		}
	}
	for _, s := range FeatureStructs {
		assert("sizeof(%s) == %d", s.Name, 16+(4*len(s.Features)+7)&^7)
		for i, member := range s.Features {
			if s.Name == "VkPhysicalDeviceFeatures2" {
				member = "features." + member
			}
			assert("offsetof(%s, %s) == %d", s.Name, member, 16+4*i)
		}
	}
	for name, value := range allConstants {
		assert("(double)%s == %.1f", name, value)
	}
	if out, err := compile(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
