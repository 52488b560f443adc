package diag

import "encoding/json"

type jsonNote struct {
	Message string `json:"message"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
}

func (n Note) json() jsonNote {
	return jsonNote{n.Message, n.File, n.Line, n.Column, n.Excerpt}
}

// MarshalJSON gives the form of a finding in the output of --json.
func (d Diagnostic) MarshalJSON() ([]byte, error) {
	related := make([]jsonNote, len(d.Related))
	for i, note := range d.Related {
		related[i] = note.json()
	}
	return json.Marshal(struct {
		Kind     string `json:"kind,omitempty"`
		Severity string `json:"severity"`
		jsonNote
		Related []jsonNote `json:"related"`
		Help    string     `json:"help,omitempty"`
	}{d.ID, d.severity(), d.json(), related, d.Help})
}
