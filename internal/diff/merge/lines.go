package merge

import "bytes"

// A line stands for its text, line end included. Equal texts have equal numbers.
type line int32

// lineTable numbers the lines of the versions that are compared.
type lineTable struct {
	numbers map[string]line
	texts   []string
}

func (t *lineTable) add(content []byte) []line {
	if t.numbers == nil {
		t.numbers = map[string]line{}
	}
	lines := make([]line, 0, bytes.Count(content, []byte("\n"))+1)
	for text := range bytes.Lines(content) {
		number, known := t.numbers[string(text)]
		if !known {
			number = line(len(t.texts))
			t.texts = append(t.texts, string(text))
			t.numbers[t.texts[number]] = number
		}
		lines = append(lines, number)
	}
	return lines
}

func (t *lineTable) appendText(content []byte, lines []line) []byte {
	for _, number := range lines {
		content = append(content, t.texts[number]...)
	}
	return content
}

// size is len in the type of positions, which MaxSize keeps small.
func size(lines []line) int32 { return int32(len(lines)) }

// commonEnds counts the lines that a and b start with, and of the rest, end with.
func commonEnds(a, b []line) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

func tally(lines []line) map[line]int {
	counts := map[line]int{}
	for _, l := range lines {
		counts[l]++
	}
	return counts
}
