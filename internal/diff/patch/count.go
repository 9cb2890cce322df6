package patch

import "bytes"

// Count returns how many lines Write's patch adds and removes, as `git diff --numstat`
// counts them. Content that differs and is written as binary has no lines.
func Count(before, after Version) (added, removed int, binary bool, err error) {
	from, to := &blob{Version: before}, &blob{Version: after}
	for _, b := range []*blob{from, to} {
		if err := b.check(); err != nil {
			return 0, 0, false, err
		}
	}
	if from.Size != to.Size && (!from.small() || !to.small()) {
		return 0, 0, true, nil
	}
	differ, err := compare(from, to)
	replaced := changesKind(from, to)
	switch {
	case err != nil || !differ && !replaced:
		return 0, 0, false, err
	case !from.isText() || !to.isText():
		return 0, 0, true, nil
	case replaced:
		return countLines(hunks(nil, to.content), '+'), countLines(hunks(from.content, nil), '-'), false, nil
	}
	lines := hunks(from.content, to.content)
	return countLines(lines, '+'), countLines(lines, '-'), false, nil
}

// The first line of the hunks is a header, so each other one follows a newline.
func countLines(hunks []byte, sign byte) int { return bytes.Count(hunks, []byte{'\n', sign}) }
