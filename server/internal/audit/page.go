package audit

import (
	"bytes"
	_ "embed"
	"html/template"
	"time"

	"github.com/parcai/parcai/internal/text/termsafe"
)

//go:embed page.html
var pageSource string

var pageFuncs = template.FuncMap{
	"line": termsafe.Line,
	"path": func(path []byte) string { return shown(string(path)) },
	"when": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
}

type countTable struct {
	Title string
	Ranking
}

type effectList struct {
	Title string
	Latest
}

// Page shows a summary as one HTML page that needs no other file. The project "" means all.
func Page(summary Summary, project string) ([]byte, error) {
	page, err := template.New("page").Funcs(pageFuncs).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		Summary
		Project string
		Effects []effectList
		Tables  []countTable
	}{summary, project, []effectList{
		{"Pushed", summary.Pushed}, {"Published", summary.Published}, {"Deleted", summary.Deleted}, {"Not sent", summary.NotSent},
	}, []countTable{
		{"Commands by project", summary.Projects},
		{"Model reviews", summary.Reviews},
		{"Hosts reached", summary.AllowedHosts},
		{"Hosts refused", summary.RefusedHosts},
		{"Secrets sent", summary.Secrets},
	}})
	return out.Bytes(), err
}
