package rules

import (
	"path"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
)

var (
	// sqlInclude is how psql, mysql, sqlite3 and sqlcmd name a file to run.
	sqlInclude = lazy.Regexp(`(?i)^\s*(\\ir?|\\include(?:_relative)?|\\\.|source|\.read|:r)[ \t]+([^;\n]+)`)
	// looksLikeSQL tells a statement that may destroy from a sentence.
	looksLikeSQL = lazy.Regexp(`(?i)(^|;)\s*(drop\s+(table|database|schema|view|index|keyspace|user)\s+(if\s+exists\s+)?\S+\s*(;|$|cascade)|` +
		`truncate\s+(table\s+)?\S+\s*(;|$|cascade)|delete\s+from\s+\S+\s*(;|$|where)|alter\s+table\s+\S+\s+drop\s|update\s+\S+\s+set\s)`)
)

// sqlScan looks for the first statement that destroys, in texts and in the files that they name.
type sqlScan struct {
	call      script.Call
	likeMySQL bool
	// statement is the one found, and file holds it. Cut is a file that was not read to its end.
	statement, file, cut string
}

// scanSQL reads a client's statements, its files and its input.
func scanSQL(call script.Call, texts, files []script.Word, likeMySQL bool) sqlScan {
	s := sqlScan{call: call, likeMySQL: likeMySQL}
	for _, text := range texts {
		s.text(text.Text, "", 0)
	}
	for _, name := range files {
		if full, readable := call.Folder(&name); readable {
			s.read(full, 0)
		}
	}
	if text, _ := input(call); text != nil {
		s.text(text.Text, "", 0)
	}
	for _, name := range inputFiles(call) {
		s.read(name, 0)
	}
	return s
}

func (s *sqlScan) read(name string, depth int) {
	if s.statement != "" || depth > mostIncludes {
		return
	}
	for _, name := range matching(s.call.Files, name) {
		content, _ := s.call.Files.Read(name)
		if content.Cut {
			// Half of a statement may lack its WHERE.
			s.cut, content.Text = name, content.Text[:strings.LastIndex(content.Text, ";")+1]
		}
		s.text(content.Text, name, depth)
	}
}

func (s *sqlScan) text(text, file string, depth int) {
	var code strings.Builder
	inData := false
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case inData:
			inData = trimmed != `\.`
		case oneOf(trimmed, "*FROM stdin;|*from stdin;|*FROM STDIN;"):
			inData = true
		case !oneOf(trimmed, `\*|.*|:*|source*|SOURCE*`) || !s.include(line, file, depth):
			code.WriteString(line)
		}
	}
	if s.statement == "" {
		s.statement, s.file = destructiveSQL(code.String(), s.likeMySQL), file
	}
}

// include follows a line of a file that names another, and reports whether it was one.
func (s *sqlScan) include(line, file string, depth int) bool {
	match := sqlInclude().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name := strings.Trim(match[2], " \t'\"")
	if file != "" && oneOf(match[1], `\ir|\include_relative`) {
		name = pathFrom(path.Dir(file), name)
	}
	if full, readable := s.call.Folder(new(script.Literal(name))); readable {
		s.read(full, depth+1)
	}
	return true
}

// effects is what the scan found, given what a statement does.
func (s sqlScan) effects(of func(statement string) []script.Effect) []script.Effect {
	if s.statement == "" && s.cut != "" {
		return []script.Effect{{Harm: script.Opaque, Does: "runs more SQL than can be read beforehand", In: s.cut}}
	}
	if s.statement == "" {
		return nil
	}
	effects := of(s.statement)
	for i := range effects {
		effects[i].In = s.file
	}
	return effects
}

// inputFiles returns the files that a call gets as its input, by a redirection or through cat.
func inputFiles(call script.Call) (paths []string) {
	if call.Files == nil {
		return nil
	}
	var names []script.Word
	for from := producer(call); from != nil && oneOf(family(*from), "cat|tee|pv|envsubst|sed|grep"); from = producer(call) {
		call = *from
		if operands := (syntax{}).read(call.Argv[1:]).operands; oneOf(family(call), "cat|pv") && len(operands) > 0 {
			names = operands
			break
		}
	}
	if call.InputFile != nil {
		names = append(names, *call.InputFile)
	}
	for _, name := range names {
		if full, known := call.Path(name); known {
			paths = append(paths, full)
		}
	}
	return paths
}

// matching returns the files that a path names, whose last part may have wildcards.
func matching(files script.Files, name string) (paths []string) {
	dir, pattern := path.Split(name)
	if !strings.ContainsAny(pattern, "*?") {
		return []string{name}
	}
	for _, entry := range files.List(dir) {
		if matched, _ := path.Match(pattern, entry); matched {
			paths = append(paths, dir+entry)
		}
	}
	return paths
}
