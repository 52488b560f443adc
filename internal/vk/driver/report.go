package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// origin tells where the queue stands, in the application's words.
func (q *Queue) origin(p *Pipeline, number uint64) journal.Origin {
	return journal.Origin{Dispatch: number, Pipeline: cmp.Or(p.debugName(), p.module.debugName()), Labels: q.openLabels()}
}

func (q *Queue) openLabels() []string {
	return slices.DeleteFunc(slices.Concat(q.current.labels, q.commandLabels), func(label string) bool { return label == "" })
}

// keepInputs returns the inputs of the dispatch that is about to run, or nil if it will not be captured.
func (q *Queue) keepInputs(p *Pipeline, number uint64) *data.Saved {
	d := q.device
	if d.journal.Capture == "" || !d.journal.MayCapture(q.origin(p, number), p.module.fileName()) {
		return nil
	}
	inputs := data.Save(p.program.Interface(), p.options, &q.dispatch, d.addressed.reach)
	if timeout := d.journal.Timeout; timeout != 0 {
		inputs.Flags = append(inputs.Flags, []string{"--timeout", fmt.Sprint(timeout)})
	}
	return inputs
}

// report records the findings of a dispatch, and saves its inputs if they are wanted.
// Even without a check there may be some, such as a barrier that ended it early.
func (q *Queue) report(p *Pipeline, number uint64, found []diag.Diagnostic, inputs *data.Saved) {
	if len(found) == 0 && inputs == nil {
		return
	}
	j, origin := q.device.journal, q.origin(p, number)
	findings := j.Judge(p.module.place(found))
	if inputs != nil && j.ShouldCapture(findings) {
		origin.Capture = j.Save(origin, p.module.code, inputs)
	}
	j.Record(origin, findings)
}

// place names the module in lines whose file has no name, as wgpu leaves it without a label.
func (m *ShaderModule) place(findings []diag.Diagnostic) []diag.Diagnostic {
	for i := range findings {
		m.nameFile(&findings[i].Note)
		for j := range findings[i].Related {
			m.nameFile(&findings[i].Related[j])
		}
	}
	return findings
}

func (m *ShaderModule) nameFile(n *diag.Note) {
	if n.File == "" && n.Line > 0 {
		n.File = m.fileName()
	}
}
