package data

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// Extensions are those of the data files.
var Extensions = []string{".bin", ".npy", ".npz", ".csv", ".tsv", ".txt", ".json", ".png"}

// spec is a DATA argument, or the FILE of --out, taken apart. It has one of a
// generator, a file, values, an alias and fields.
type spec struct {
	generator string
	fill      string
	file      string
	values    []string
	alias     string
	variable  *lockstep.Resource // that the ID names, if several share its binding
	fields    string             // NAME=DATA,..., which only the type can take apart

	size                    []int // as written: a length, or width, height and depth
	format                  texel.Format
	levels, layers, samples int
	bits                    int    // of a PNG to write
	least, most             string // of random numbers
	array                   string // of an .npz file
	sampler                 *lockstep.Sampler
	tableOptions
}

// tableOptions settle how a CSV, TSV or TXT file is read.
type tableOptions struct {
	decimal, thousands string // the marks; the second may be noMark
	skip               int    // lines before the data
	skipsEmpty         bool   // empty lines in a single column are not missing values
}

const noMark = "none"

func (s *spec) isTable() bool { return separators[s.extension()] != 0 }

// separators are those with which tables are written.
var separators = map[string]rune{".csv": ',', ".tsv": '\t', ".txt": ' '}

func (s *spec) extension() string { return strings.ToLower(filepath.Ext(s.file)) }

func isDataFile(path string) bool {
	return slices.Contains(Extensions, strings.ToLower(filepath.Ext(path)))
}

func parseSpec(text string) (*spec, error) {
	if namesFields(text) {
		return &spec{fields: text}, nil
	}
	return parseData(text)
}

// parseData reads every form but fields.
func parseData(text string) (*spec, error) {
	s := new(spec)
	head, options := splitOptions(text)
	name, argument, _ := strings.Cut(head, ":")
	var err error
	switch {
	case isDataFile(head):
		s.file = head
	case name == "sampler":
		s.generator, s.sampler = name, defaultSampler()
		if argument != "" {
			options = append([]string{argument}, options...)
		}
	case name == "fill" || name == "zeros" || name == "unset" || name == "iota" || name == "random":
		if s.generator = name; name == "fill" {
			s.fill, argument, _ = strings.Cut(argument, ":")
		}
		if argument != "" {
			s.size, err = parseSize(argument)
		}
	case strings.HasPrefix(head, "@") && len(head) > 1:
		s.alias = head[1:]
	default:
		s.values, err = parseValues(head)
	}
	for i := 0; i < len(options) && err == nil; i++ {
		err = s.setOption(options[i])
	}
	return s, err
}

// splitOptions cuts off the words and KEY=VALUE pairs that end a list. They
// are found from the end, so that a file's name may hold commas.
func splitOptions(text string) (head string, options []string) {
	parts := strings.Split(text, ",")
	n := len(parts)
	for n > 1 && !isDataFile(parts[n-1]) {
		part := strings.TrimSpace(parts[n-1])
		if part == "" || part[0] < 'a' || part[0] > 'z' || isNumber(part) {
			break
		}
		parts[n-1] = part
		n--
	}
	return strings.Join(parts[:n], ","), parts[n:]
}

func parseValues(text string) ([]string, error) {
	values := strings.Split(text, ",")
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
	}
	if first := values[0]; !isNumber(first) && (first == "" || strings.Trim(first, "0123456789+-.eE") != "") {
		return nil, usagef("%.60q is not a list of values, a generator or a data file", text).
			WithHelp("generators are zeros:N, unset:N, iota:N, random:N and fill:V:N; files end in %s", strings.Join(Extensions, ", "))
	}
	return values, nil
}

func parseSize(text string) ([]int, error) {
	var size []int
	for part := range strings.SplitSeq(text, "x") {
		n, err := parseCount(part)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a length such as 1024, or a size such as 64x64", text)
		}
		size = append(size, n)
	}
	return size, nil
}

// parseCount stops at layout.Huge, which every limit then refuses.
func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.40q is not a count", text)
	}
	return int(min(n, types.Huge)), nil
}

func (s *spec) setOption(option string) (err error) {
	switch key, value, _ := strings.Cut(option, "="); key {
	case "format":
		var ok bool
		if s.format, ok = texel.ParseFormat(value); !ok {
			return usagef("there is no format %.40q", value).WithHelp("formats have GLSL's names (rgba8, r32f), WebGPU's or Vulkan's")
		}
	case "size":
		s.size, err = parseSize(value)
	case "mips":
		s.levels, err = parseCount(value)
	case "layers":
		s.layers, err = parseCount(value)
	case "samples":
		s.samples, err = parseCount(value)
	case "skip":
		s.skip, err = parseCount(value)
	case "min":
		s.least = value
	case "max":
		s.most = value
	case "bits":
		var i int
		i, err = oneOf(key, value, "8", "16")
		s.bits = 8 << max(i, 0)
	case "decimal":
		var i int
		i, err = oneOf(key, value, "point", "comma")
		s.decimal = [...]string{".", ","}[max(i, 0)]
	case "thousands":
		var i int
		i, err = oneOf(key, value, noMark, "comma", "point", "space")
		s.thousands = [...]string{noMark, ",", ".", " "}[max(i, 0)]
	case "empty":
		_, err = oneOf(key, value, "skip")
		s.skipsEmpty = true
	case "array":
		s.array = value
	default:
		if s.sampler == nil {
			s.sampler = defaultSampler()
		}
		return setSamplerOption(s.sampler, key, value)
	}
	return err
}

func oneOf(key, value string, names ...string) (int, error) {
	i := slices.Index(names, value)
	if i < 0 {
		return i, fmt.Errorf("%s is one of %s, not %.40q", key, strings.Join(names, ", "), value)
	}
	return i, nil
}

// defaultSampler is nearest and clamping, and reaches every level.
func defaultSampler() *lockstep.Sampler {
	return &lockstep.Sampler{
		Address:   [3]lockstep.AddressMode{lockstep.ClampToEdge, lockstep.ClampToEdge, lockstep.ClampToEdge},
		MaxLOD:    lockstep.NoLODClamp,
		CompareOp: lockstep.LessOrEqual,
	}
}

// These names are in the order of Vulkan's values.
var (
	filterNames  = []string{"nearest", "linear"}
	addressNames = []string{"repeat", "mirror", "clamp", "border", "mirror-clamp"}
	borderNames  = []string{"transparent", "black", "white"}
	compareNames = []string{"never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always"}
)

func setSamplerOption(s *lockstep.Sampler, key, value string) (err error) {
	var i int
	switch filter, mode := slices.Index(filterNames, key), slices.Index(addressNames, key); {
	case filter >= 0 && value == "":
		s.MagFilter, s.MinFilter, s.MipFilter = lockstep.Filter(filter), lockstep.Filter(filter), lockstep.Filter(filter)
	case mode >= 0 && value == "":
		s.Address = [3]lockstep.AddressMode{lockstep.AddressMode(mode), lockstep.AddressMode(mode), lockstep.AddressMode(mode)}
	case key == "unnormalized" && value == "":
		s.Unnormalized, s.MaxLOD = true, 0
	case key == "mip":
		i, err = oneOf(key, value, filterNames...)
		s.MipFilter = lockstep.Filter(i)
	case key == "u" || key == "v" || key == "w":
		i, err = oneOf(key, value, addressNames...)
		s.Address[key[0]-'u'] = lockstep.AddressMode(i)
	case key == "border":
		i, err = oneOf(key, value, borderNames...)
		s.Border = lockstep.BorderColor(2 * i)
	case key == "compare":
		i, err = oneOf(key, value, compareNames...)
		s.Compare, s.CompareOp = true, lockstep.CompareOp(i)
	default:
		return usagef("%.40q is not a value or an option", key).WithHelp(
			"images take format=, size=, mips=, layers= and samples=; samplers take %s, %s, unnormalized, mip=, u=, v=, w=, border= and compare=",
			strings.Join(filterNames, ", "), strings.Join(addressNames, ", "))
	}
	return err
}

// ParseSpecialization reads ID=VALUE arguments, where ID is a constant's number or name.
func ParseSpecialization(constants []lockstep.Constant, arguments []string) (lockstep.Specialization, error) {
	values := lockstep.Specialization{}
	for _, argument := range arguments {
		id, text, ok := strings.Cut(argument, "=")
		if !ok {
			return nil, usagef("--spec takes ID=VALUE, not %q", argument)
		}
		i := slices.IndexFunc(constants, func(c lockstep.Constant) bool { return id != "" && c.Name == id || fmt.Sprint(c.ID) == id })
		if i < 0 {
			return nil, usagef("the shader has no specialisation constant or override %q", id).WithHelp("'lockstep info' lists them")
		}
		s, err := parseScalar(constants[i].Type, text)
		if errors.Is(err, errRounded) {
			err = errRange(text, constants[i].Type)
		}
		if err != nil {
			return nil, usagef("--spec %s: %v", id, err)
		}
		values[constants[i].ID] = s.bits
	}
	return values, nil
}
