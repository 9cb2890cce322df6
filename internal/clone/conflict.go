package clone

import (
	"bytes"
	"fmt"
	"io"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/diff/patch"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/text/termsafe"
)

var markerLabels = merge.Labels{Base: "base", Ours: "host", Theirs: "clone"}

// origin is what both sides of a file came from, as commands saw it.
type origin struct {
	stamp   stamp
	content []byte
	known   bool
}

// originOf returns nil but for a conflict.
func (c *Clone) originOf(it *item) *origin {
	if !it.isFileInConflict() {
		return nil
	}
	content, known := it.baseContent()
	content = c.areas[0].masks.Conceal(content)
	return &origin{it.entry.Base, content, known || !it.entry.Doubt && !it.entry.Base.HasContent()}
}

// isFileInConflict reports a conflict that has sides to show.
func (it *item) isFileInConflict() bool {
	return it.state == track.Conflict && it.gitFolder == "" && it.area.outside == nil && (it.own.HasContent() || it.host.HasContent())
}

func (o *origin) version() patch.Version {
	if !o.known {
		return patch.Version{}
	}
	return withContent(patchVersion(o.stamp, nil), o.content)
}

func withContent(version patch.Version, content []byte) patch.Version {
	version.Size = int64(len(content))
	version.Open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return version
}

// textOf fails for a version that is binary or too large to merge.
func textOf(version patch.Version) (text []byte, ok bool) {
	var content bytes.Buffer
	ok = version.Size <= merge.MaxSize && streamVersion(&content, version) == nil
	return content.Bytes(), ok && merge.IsText(content.Bytes())
}

// writeConflict is for comments, since a patch from the host's version to the clone's would take the host's edit back.
func (d *Diff) writeConflict(w io.Writer, file diffFile) error {
	say := func(words string) { fmt.Fprintf(w, "conflict in %s: %s\n", termsafe.Name(file.Path), words) }
	base, host, own := file.origin.version(), d.concealed(file.before), d.concealed(file.after)
	hostText, hostIsText := textOf(host)
	ownText, ownIsText := textOf(own)
	baseText, baseIsText := textOf(base)
	switch {
	case !hostIsText || !ownIsText:
		say("a binary or large file is not merged; the clone " + deed(file.after.Stamp, ownIsText) + ", and the host " + deed(file.before.Stamp, hostIsText))
		return nil
	case file.before.Stamp.Type == nofollow.File && file.after.Stamp.Type == nofollow.File:
		style, words := merge.MarkersWithBase, "the host's file with the clone's edits, marked where they clash"
		if !file.origin.known || !baseIsText || file.origin.stamp.Type != nofollow.File {
			style, words, baseText = merge.Markers, "the two sides have no known base, so all that differs is marked", nil
		}
		say(words)
		marked, _ := merge.Clashing(baseText, hostText, ownText, style, markerLabels)
		return patch.Write(w, file.File, host, withContent(own, marked))
	case !file.origin.known || !baseIsText:
		say("the two sides have no known base; from the host's to the clone's")
		return patch.Write(w, file.File, host, own)
	}
	say("what the host did")
	if err := patch.Write(w, file.File, base, host); err != nil {
		return err
	}
	say("what the clone did")
	return patch.Write(w, file.File, base, own)
}

func deed(side stamp, isText bool) string {
	switch {
	case !side.HasContent():
		return "has no such file"
	case isText:
		return fmt.Sprintf("has %d bytes of text", side.Size)
	}
	return fmt.Sprintf("has %d bytes", side.Size)
}
