package qpa

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// Status is one of dEQP's verdicts.
type Status string

// The verdicts that lockstep gives.
const (
	Pass          Status = "Pass"
	Fail          Status = "Fail"
	NotSupported  Status = "NotSupported"
	InternalError Status = "InternalError"
)

// Result is the outcome of one case.
type Result struct {
	Name     string
	Status   Status
	Summary  string
	Details  string
	Duration time.Duration
}

// The elements of a case, as qpTestLog.c writes them.
type (
	caseElement struct {
		XMLName  xml.Name      `xml:"TestCaseResult"`
		Version  string        `xml:",attr"`
		CasePath string        `xml:",attr"`
		CaseType string        `xml:",attr"`
		Text     string        `xml:",omitempty"`
		Number   numberElement `xml:"Number"`
		Result   resultElement `xml:"Result"`
	}
	numberElement struct {
		Name        string `xml:",attr"`
		Description string `xml:",attr"`
		Tag         string `xml:",attr"`
		Unit        string `xml:",attr"`
		Value       int64  `xml:",chardata"`
	}
	resultElement struct {
		StatusCode Status `xml:",attr"`
		Summary    string `xml:",chardata"`
	}
)

// Write writes a log of one session.
func Write(w io.Writer, release string, results []Result) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "#sessionInfo releaseName %s\n#sessionInfo targetName \"lockstep\"\n#beginSession\n", word(release))
	for _, r := range results {
		name := word(r.Name)
		body, err := xml.MarshalIndent(caseElement{
			Version: "0.3.4", CasePath: name, CaseType: "SelfValidate", Text: r.Details,
			Number: numberElement{"TestDuration", "Test case duration in microseconds", "Time", "us", r.Duration.Microseconds()},
			Result: resultElement{r.Status, r.Summary},
		}, "", " ")
		if err != nil {
			return err
		}
		// A line of text that began with '#' would be taken for a boundary.
		text := strings.ReplaceAll(string(body), "\n#", "\n&#35;")
		fmt.Fprintf(out, "\n#beginTestCaseResult %s\n%s%s\n\n#endTestCaseResult\n", name, xml.Header, text)
	}
	out.WriteString("\n#endSession\n")
	return out.Flush()
}

// word makes s one word of a '#' line, which readers split as a shell would.
func word(s string) string {
	if s == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune(`"'\`, r) {
			return '_'
		}
		return r
	}, s)
}
