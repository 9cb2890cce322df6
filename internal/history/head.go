package history

import (
	"iter"
	"strings"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Head has the newest recorded version of each staged path. A command's step is what differs from it.
// It is stored now and then, and later steps are replayed on it.
type Head struct {
	Roots map[string]*Node
	// Step is the last one that it has taken in.
	Step  uint64
	Usage Usage
	// Moving says that Step is an undo or a redo that the view may not have followed to its end.
	Moving bool

	dirty bool
}

// Node is one path of a Head.
type Node struct {
	Version *Version
	Kids    map[string]*Node
}

func (h *Head) find(root, name string) *Node {
	node := h.Roots[root]
	for part := range strings.SplitSeq(name, "/") {
		if node == nil || part == "." {
			break
		}
		node = node.Kids[part]
	}
	return node
}

// Get returns nil for a path that followed the host.
func (h *Head) Get(root, name string) *Version {
	if node := h.find(root, name); node != nil {
		return node.Version
	}
	return nil
}

// Set records a path's version, or forgets the path if that is not staged.
func (h *Head) Set(root, name string, version Version) {
	if version.Base == nil && h.Get(root, name) == nil {
		return
	}
	if h.Roots == nil {
		h.Roots = map[string]*Node{}
	}
	h.dirty = true
	set(h.Roots, append([]string{root}, strings.Split(name, "/")...), version)
}

func set(nodes map[string]*Node, parts []string, version Version) {
	node := nodes[parts[0]]
	if node == nil {
		node = &Node{}
		nodes[parts[0]] = node
	}
	switch {
	case len(parts) > 1 && node.Kids == nil:
		node.Kids = map[string]*Node{}
		fallthrough
	case len(parts) > 1:
		set(node.Kids, parts[1:], version)
	case version.Base == nil:
		node.Version = nil
	default:
		node.Version = &version
	}
	if node.Version == nil && len(node.Kids) == 0 {
		delete(nodes, parts[0])
	}
}

// Below yields the staged paths at and below one, in no order.
func (h *Head) Below(root, name string) iter.Seq2[string, *Version] {
	return func(yield func(string, *Version) bool) { h.find(root, name).walk(name, yield) }
}

func (n *Node) walk(name string, yield func(string, *Version) bool) bool {
	if n == nil {
		return true
	}
	if n.Version != nil && !yield(name, n.Version) {
		return false
	}
	for part, kid := range n.Kids {
		if !kid.walk(relpath.Join(name, part), yield) {
			return false
		}
	}
	return true
}

// advance takes in a step.
func (h *Head) advance(step timeline.Step, view []Change) {
	bytes := step.Bytes
	for _, change := range view {
		if change.Before.Base != nil && change.Before.Stamp.Size >= large {
			bytes += change.Before.Stamp.Size // It did not count while it was staged.
		}
		if !change.Outside {
			h.Set(change.Root, change.Path, change.After)
		}
	}
	h.Step, h.Usage.Bytes, h.dirty = step.ID, h.Usage.Bytes+bytes, true
	h.Moving = len(view) > 0 && (step.Kind == timeline.Undo || step.Kind == timeline.Redo)
}

// Moved says that the view has followed the newest step.
func (h *Head) Moved() { h.Moving, h.dirty = false, true }
