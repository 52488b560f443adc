package diag

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
)

// The parts of SARIF 2.1.0 that code review tools show.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Title       sarifText `json:"shortDescription"`
		Description sarifText `json:"fullDescription"`
		Help        sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region,omitzero"`
		} `json:"physicalLocation"`
		Message sarifText `json:"message,omitzero"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn,omitempty"`
	}
)

// WriteSARIF writes findings as a SARIF 2.1.0 log.
func WriteSARIF(w io.Writer, toolVersion string, findings []Diagnostic) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{"lockstep", toolVersion, []sarifRule{}}
	for _, d := range findings {
		result := d.sarifResult()
		if driver := &run.Tool.Driver; !slices.ContainsFunc(driver.Rules, func(r sarifRule) bool { return r.ID == result.RuleID }) {
			r := ruleOf(d)
			driver.Rules = append(driver.Rules, sarifRule{result.RuleID, plainText(r.title), plainText(r.description), plainText(r.help)})
		}
		run.Results = append(run.Results, result)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifResult puts the notes that have no file in the message, since GitHub refuses
// a whole log for one location without a file.
func (d Diagnostic) sarifResult() sarifResult {
	result := sarifResult{RuleID: cmp.Or(d.ID, "error"), Level: d.severity()}
	if d.File != "" {
		result.Locations = []sarifLocation{d.sarifLocation()}
	}
	message := d.Message
	for _, note := range d.Related {
		if note.File == "" {
			message += "\n" + note.Message
			continue
		}
		location := note.sarifLocation()
		location.ID, location.Message = len(result.Related)+1, plainText(note.Message)
		result.Related = append(result.Related, location)
	}
	result.Message = plainText(strings.TrimSpace(message + "\n" + d.Help))
	return result
}

// plainText keeps a message from holding links (section 3.11.6) or placeholders
// (3.11.5). Brackets are left alone unless they could be a link's.
func plainText(message string) sarifText {
	message = strings.NewReplacer("{", "{{", "}", "}}").Replace(message)
	if strings.Contains(message, "](") {
		message = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(message)
	}
	return sarifText{message}
}

func (n Note) sarifLocation() (l sarifLocation) {
	uri := url.URL{Path: filepath.ToSlash(n.File)}
	if filepath.IsAbs(n.File) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	l.Physical.Artifact.URI, l.Physical.Region.StartLine = uri.String(), n.Line
	// SARIF's columns count UTF-16 code units.
	if n.Line > 0 && n.Column > 0 && n.Column <= len(n.Excerpt) {
		l.Physical.Region.StartColumn = 1 + len(utf16.Encode([]rune(n.Excerpt[:n.Column-1])))
	}
	return l
}
