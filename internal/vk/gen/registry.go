package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// registry is the part of vk.xml that the generator reads.
type registry struct {
	Types        []typeEntry   `xml:"types>type"`
	Enums        []enum        `xml:"enums>enum"`
	Commands     []command     `xml:"commands>command"`
	Versions     []provider    `xml:"feature"`
	Extensions   []provider    `xml:"extensions>extension"`
	Capabilities []spirvEnable `xml:"spirvcapabilities>spirvcapability>enable"`
	SPIRV        []spirvEnable `xml:"spirvextensions>spirvextension>enable"`

	types    map[string]*typeEntry
	commands map[string]*command
	enums    map[string]enum // by the name in lower case, without underscores
}

type typeEntry struct {
	API       string        `xml:"api,attr"`
	Category  string        `xml:"category,attr"`
	Name      string        `xml:"name,attr"`
	Alias     string        `xml:"alias,attr"`
	Extends   string        `xml:"structextends,attr"`
	InnerName string        `xml:"name"`
	Base      string        `xml:"type"`
	Text      string        `xml:",chardata"`
	Members   []declaration `xml:"member"`
}

// declaration is a member, a parameter or a prototype. Text has what is left of
// its C syntax: "const", stars and brackets.
type declaration struct {
	API    string `xml:"api,attr"`
	Values string `xml:"values,attr"`
	Len    string `xml:"len,attr"`
	Unsure string `xml:"noautovalidity,attr"` // whether it is valid depends on other members
	Type   string `xml:"type"`
	Name   string `xml:"name"`
	Size   string `xml:"enum"`
	Text   string `xml:",chardata"`
}

type enum struct {
	API       string `xml:"api,attr"`
	Name      string `xml:"name,attr"`
	Alias     string `xml:"alias,attr"`
	Value     string `xml:"value,attr"`
	BitPos    string `xml:"bitpos,attr"`
	Offset    *int   `xml:"offset,attr"`
	Extension int    `xml:"extnumber,attr"`
	Dir       string `xml:"dir,attr"`
}

type command struct {
	API    string        `xml:"api,attr"`
	Name   string        `xml:"name,attr"`
	Alias  string        `xml:"alias,attr"`
	Proto  declaration   `xml:"proto"`
	Params []declaration `xml:"param"`
}

// provider is a version of Vulkan or an extension.
type provider struct {
	API       string      `xml:"api,attr"`
	Name      string      `xml:"name,attr"`
	Number    string      `xml:"number,attr"`
	Supported string      `xml:"supported,attr"`
	Kind      string      `xml:"type,attr"` // "instance" or "device"
	Enums     []enum      `xml:"require>enum"`
	Types     []typeEntry `xml:"require>type"`
	Commands  []command   `xml:"require>command"`
}

// title returns the name of an extension or a whole version, which the registry splits into parts.
func (p *provider) title() string {
	if _, number, isVersion := strings.Cut(p.Name, "_VERSION_"); isVersion {
		return "VK_VERSION_" + number
	}
	return p.Name
}

func (d declaration) isPointer() bool { return strings.Contains(d.Text, "*") }

// spirvEnable names the versions and extensions that let a module use something.
type spirvEnable struct {
	Extension string `xml:"extension,attr"`
	Requires  string `xml:"requires,attr"`
}

// forVulkan leaves out what belongs only to Vulkan SC.
func forVulkan(api string) bool {
	return api == "" || slices.Contains(strings.Split(api, ","), "vulkan")
}

func onlyVulkan(all []declaration) []declaration {
	return slices.DeleteFunc(all, func(d declaration) bool { return !forVulkan(d.API) })
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func load(path string) (*registry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &registry{types: map[string]*typeEntry{}, commands: map[string]*command{}, enums: map[string]enum{}}
	if err := xml.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, t := range r.Types {
		if t.Name += t.InnerName; forVulkan(t.API) {
			t.Members = onlyVulkan(t.Members)
			r.types[t.Name] = &t
		}
	}
	for _, c := range r.Commands {
		if c.Name += c.Proto.Name; forVulkan(c.API) {
			c.Params = onlyVulkan(c.Params)
			r.commands[c.Name] = &c
		}
	}
	foreign := func(p provider) bool { return !forVulkan(p.API + p.Supported) }
	r.Versions, r.Extensions = slices.DeleteFunc(r.Versions, foreign), slices.DeleteFunc(r.Extensions, foreign)
	for _, p := range slices.Concat([]provider{{Enums: r.Enums}}, r.Versions, r.Extensions) {
		for _, e := range p.Enums {
			if e.Extension == 0 {
				e.Extension, _ = strconv.Atoi(p.Number) // a version names the extension wherever it matters
			}
			respelt := fold(e.Alias) == fold(e.Name)
			if forVulkan(e.API) && !respelt && (e.Alias+e.Value+e.BitPos != "" || e.Offset != nil) {
				r.enums[fold(e.Name)] = e
			}
		}
	}
	return r, nil
}

// value returns a constant's value in Go's syntax, by "Assigning Extension
// Token Values" in Khronos's style guide.
func (r *registry) value(name string) string {
	switch e := r.enums[fold(name)]; {
	case e.Alias != "":
		return r.value(e.Alias)
	case e.BitPos != "":
		return "1 << " + e.BitPos
	case e.Offset != nil:
		return e.Dir + strconv.Itoa(1_000_000_000+1000*(e.Extension-1)+*e.Offset)
	default:
		return strings.NewReplacer("(~0U)", "1<<32 - 1", "(~0ULL)", "1<<64 - 1", ".0F", ".0").Replace(e.Value)
	}
}

// canonical follows a type's aliases.
func (r *registry) canonical(name string) string {
	if t := r.types[name]; t != nil && t.Alias != "" {
		return r.canonical(t.Alias)
	}
	return name
}

// providers returns the extensions, and then the versions, that have a type.
func (r *registry) providers(name string) (names []string) {
	for _, p := range slices.Concat(r.Extensions, r.Versions) {
		if slices.ContainsFunc(p.Types, func(t typeEntry) bool { return r.canonical(t.Name) == name }) {
			names = append(names, p.title())
		}
	}
	return names
}
