// Package journal is what "lockstep exec" and the Vulkan driver share. Settings go
// from the command to the driver as environment variables. Findings come back
// through files that every process of the run adds to as they arise, since a
// process may end without running any exit handler.
package journal

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Settings say how the driver runs shaders, and what it reports.
type Settings struct {
	Check, Strict bool
	Covers        bool   // whether the journal is to say what has run
	Engine        string // "jit" or "interp"; empty for the fastest
	ISA           string // empty for the best
	SubgroupSize  int    // zero for the default
	Threads       int    // zero for all cores
	CheckMemory   int    // in MiB; zero for the default
	// Timeout is for each dispatch; zero means never.
	Timeout time.Duration
	Ignore  []diag.Ignore

	// Capture is the folder for saved dispatches. Filter picks them; if it is
	// nil, they are those with a finding.
	Capture string
	Filter  *regexp.Regexp

	// Folder holds the run's journal. Without one, the driver prints findings itself.
	Folder string
}

// The timeouts that apply unless one is set.
const (
	DefaultTimeout        = time.Minute
	DefaultCheckedTimeout = 10 * time.Minute
)

// The environment variables. Each but the last two is named after a flag of exec.
const (
	CheckVariable         = "LOCKSTEP_CHECK"
	StrictVariable        = "LOCKSTEP_STRICT"
	CheckMemoryVariable   = "LOCKSTEP_CHECK_MEMORY"
	EngineVariable        = "LOCKSTEP_ENGINE"
	ISAVariable           = "LOCKSTEP_ISA"
	SubgroupSizeVariable  = "LOCKSTEP_SUBGROUP_SIZE"
	ThreadsVariable       = "LOCKSTEP_THREADS"
	TimeoutVariable       = "LOCKSTEP_TIMEOUT"
	IgnoreVariable        = "LOCKSTEP_IGNORE"
	CaptureVariable       = "LOCKSTEP_CAPTURE"
	CaptureFilterVariable = "LOCKSTEP_CAPTURE_FILTER"
	CoverageVariable      = "LOCKSTEP_JOURNAL_COVERAGE"
	FolderVariable        = "LOCKSTEP_JOURNAL"
)

// SettingError is a variable whose value makes no sense.
type SettingError struct {
	Variable, Value string
	Reason          error
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("%s=%q: %v", e.Variable, e.Value, e.Reason)
}

// ReadSettings reads the variables through getenv; an empty one is unset. Its
// error is a *SettingError.
func ReadSettings(getenv func(name string) string) (Settings, error) {
	r := settingsReader{getenv: getenv}
	s := Settings{
		Check:        read(&r, CheckVariable, false, parseSwitch),
		Strict:       read(&r, StrictVariable, false, parseSwitch),
		CheckMemory:  read(&r, CheckMemoryVariable, 0, parseCount),
		Engine:       read(&r, EngineVariable, "", oneOf("auto", "jit", "interp")),
		ISA:          read(&r, ISAVariable, "", oneOf("avx512", "avx2", "neon")),
		SubgroupSize: read(&r, SubgroupSizeVariable, 0, parseSubgroupSize),
		Threads:      read(&r, ThreadsVariable, 0, parseCount),
		Ignore:       read(&r, IgnoreVariable, nil, parseIgnores),
		Capture:      getenv(CaptureVariable),
		Filter:       read(&r, CaptureFilterVariable, nil, parseFilter),
		Covers:       getenv(CoverageVariable) != "",
		Folder:       getenv(FolderVariable),
	}
	if s.Engine == "auto" {
		s.Engine = ""
	}
	timeout := DefaultTimeout
	if s.Check {
		timeout = DefaultCheckedTimeout
	}
	s.Timeout = read(&r, TimeoutVariable, timeout, parseTimeout)
	return s, r.err
}

// settingsReader keeps the first error.
type settingsReader struct {
	getenv func(string) string
	err    error
}

func read[T any](r *settingsReader, variable string, unset T, parse func(string) (T, error)) T {
	text := r.getenv(variable)
	if text == "" {
		return unset
	}
	value, err := parse(text)
	if err != nil && r.err == nil {
		r.err = &SettingError{variable, text, err}
	}
	return value
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("it is 1 or 0")
	}
	return on, nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("it is one of %s", strings.Join(choices, ", "))
		}
		return text, nil
	}
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, errors.New("it is a count, or 0 for the default")
	}
	return n, nil
}

func parseSubgroupSize(text string) (int, error) {
	n, _ := strconv.Atoi(text)
	if n < 4 || n > 128 || bits.OnesCount(uint(n)) != 1 {
		return 0, errors.New("it is a power of two from 4 to 128")
	}
	return n, nil
}

func parseTimeout(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("it is a duration such as 10s, or 0 for never")
	}
	return d, nil
}

// parseFilter matches whole names, so that 7 does not pick dispatch 17.
func parseFilter(text string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(text); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + text + ")$")
}

// parseIgnores reads a row of CSV, since the name of a file may hold a comma.
func parseIgnores(text string) ([]diag.Ignore, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	fields, err := reader.Read()
	rules := make([]diag.Ignore, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		rules[i], err = diag.ParseIgnore(fields[i])
	}
	return rules, err
}

// JoinIgnores returns the value of IgnoreVariable for a list of rules.
func JoinIgnores(rules []string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll([][]string{rules}) // a Builder does not fail
	return strings.TrimSuffix(text.String(), "\n")
}
