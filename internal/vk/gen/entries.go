package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// entries is the driver's side of the registry: the commands of Vulkan 1.3, and
// those of extensions that the driver has methods for.
type entries struct {
	*bindings
	source string              // of the driver
	list   []*entry            // by name; an entry's index is its number in C and Go
	names  map[string][]string // every name of those commands, with the versions and extensions that have it
}

// entry is a command, with all its aliases.
type entry struct {
	*command
	implemented bool
}

const newestVersion = "VK_VERSION_1_3"

// receivers gives the driver's type for each handle that commands are dispatched on.
var receivers = map[string]string{
	"VkInstance": "Instance", "VkPhysicalDevice": "PhysicalDevice", "VkDevice": "Device",
	"VkQueue": "Queue", "VkCommandBuffer": "CommandBuffer",
}

// ofLoader has the commands that an application reaches only through the loader's
// own code, or through C that is written by hand.
var ofLoader = []string{"vkGetInstanceProcAddr", "vkGetDeviceProcAddr", "vkEnumerateInstanceLayerProperties", "vkEnumerateDeviceLayerProperties"}

func newEntries(b *bindings, source string) *entries {
	e := &entries{bindings: b, source: source, names: map[string][]string{}}
	functions, found := matches(`(?m)^func (?:\(\w+ \*[A-Z]\w+\) )?([A-Z]\w+)\(`, source), map[string]*entry{}
	for _, p := range slices.Concat(b.Versions, b.Extensions) {
		for _, named := range p.Commands {
			c := b.command(named.Name)
			implemented := slices.Contains(functions, c.Name[len("vk"):])
			required := p.Kind == "" && p.title() <= newestVersion || p.Kind == "device" && e.mentions(p.Name)
			if slices.Contains(ofLoader, c.Name) || !implemented && !required {
				continue
			}
			found[c.Name] = &entry{c, implemented}
			if !slices.Contains(e.names[named.Name], p.title()) {
				e.names[named.Name] = append(e.names[named.Name], p.title())
			}
		}
	}
	e.list = slices.SortedFunc(maps.Values(found), func(a, b *entry) int { return cmp.Compare(a.Name, b.Name) })
	for _, c := range e.list {
		for _, p := range c.Params {
			if c.implemented {
				b.use(p.Type)
			}
		}
	}
	return e
}

// command follows a command's aliases.
func (r *registry) command(name string) *command {
	c := r.commands[name]
	if c.Alias != "" {
		return r.command(c.Alias)
	}
	return c
}

func (e *entries) mentions(extension string) bool {
	return strings.Contains(e.source, `"`+extension+`"`)
}

// ignored reports whether the command only sets state that drawing would use.
func (c *entry) ignored() bool {
	return !c.implemented && (strings.HasPrefix(c.Name, "vkCmdSet") || strings.HasPrefix(c.Name, "vkCmdBind"))
}

func (e *entries) writeGo(w *output) {
	w.line("import (\n\"unsafe\"\n\n\"github.com/lockstep/lockstep/internal/vk\"\n)\n\nvar entryPoints = [...]entryPoint{")
	for _, c := range e.list {
		w.line("{%q, on%s},", c.Name, cmp.Or(receivers[c.Params[0].Type], "Nothing"))
	}
	w.line("}\n\nvar entryNames = [...]entryName{")
	for _, name := range slices.Sorted(maps.Keys(e.names)) {
		number := slices.IndexFunc(e.list, func(c *entry) bool { return c.command == e.command(name) })
		w.line("{%q, %d, []string%s},", name, number, quoted(e.names[name]))
	}
	w.line("}\n\nfunc invoke(number uint32, a unsafe.Pointer) uint64 {\nswitch number {")
	for number, c := range e.list {
		if !c.implemented {
			continue
		}
		format := "case %d:\nreturn uint64(%s)"
		if c.Proto.Type == "void" {
			format = "case %d:\n%s"
		}
		w.line(format, number, e.goCall(c))
	}
	w.line("default:\npanic(errNotImplemented)\n}\nreturn 0\n}")
}

// goCall passes each array as a slice, and leaves out its count and the allocator.
func (e *entries) goCall(c *entry) string {
	var args []string
	function := c.Name[len("vk"):]
	for i, p := range c.Params {
		goType := e.qualifiedType(p)
		count := c.countOf(p)
		switch {
		case i == 0 && receivers[p.Type] != "":
			function = fmt.Sprintf("get[%s](arg[uintptr](a, 0)).%s", receivers[p.Type], function)
		case p.Type == allocator || slices.ContainsFunc(c.Params, func(array declaration) bool { return c.countOf(array) == i }):
		case count >= 0:
			element := strings.Replace(goType, "unsafe.Pointer", "*byte", 1)
			args = append(args, fmt.Sprintf("slice(arg[%s](a, %d), arg[uint64](a, %d))", element, i, count))
		default:
			args = append(args, fmt.Sprintf("arg[%s](a, %d)", goType, i))
		}
	}
	return function + "(" + strings.Join(args, ", ") + ")"
}

// countOf returns the index of the parameter that is an array's length, or -1.
func (c *command) countOf(array declaration) int {
	return slices.IndexFunc(c.Params, func(p declaration) bool { return p.Name == array.Len && !p.isPointer() })
}

func (e *entries) qualifiedType(p declaration) string {
	name := e.baseType(p.Type)
	if e.used[e.canonical(p.Type)] {
		return strings.Replace(e.goType(p), name, "vk."+name, 1)
	}
	return e.goType(p)
}

// known reports whether a version or an extension is one that the driver names, or that lets a shader use something.
func (e *entries) known(name string) bool {
	if strings.HasPrefix(name, "VK_VERSION_") {
		return name <= newestVersion || e.mentions(name)
	}
	return e.mentions(name) || slices.ContainsFunc(slices.Concat(e.Capabilities, e.SPIRV), func(enable spirvEnable) bool {
		return slices.Contains(strings.Split(enable.Extension+","+enable.Requires, ","), name)
	})
}

func (e *entries) writeExtensions(w *output) {
	w.line("var revisions = map[string]uint32{")
	for _, p := range e.Extensions {
		if e.known(p.Name) {
			w.line("%q: %s,", p.Name, e.value(p.Enums[0].Name)) // an extension's first constant
		}
	}
	w.line("}")
}
