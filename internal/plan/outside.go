package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/outside"
)

// Outside says where the plan puts what a command writes outside the project.
func (p Plan) Outside(in Input) outside.Layout {
	h := in.host()
	b := &builder{in: in, host: h, home: usableHome(h, in.Home)}
	layout := outside.Layout{
		Folders: []outside.Folder{{Kind: outside.Home, Own: "home", Host: cmp.Or(b.home, spareHome)}},
		Closed:  findSecrets(h, in).outermost(),
	}
	if !p.OwnPaths {
		layout.Folders = append(layout.Folders,
			outside.Folder{Kind: outside.Temporary, Own: "tmp", Host: "/tmp"},
			outside.Folder{Kind: outside.Temporary, Own: "var-tmp", Host: "/var/tmp"})
	}
	for _, cache := range p.Overlays {
		layout.Folders = append(layout.Folders, outside.Folder{Kind: outside.Cache, Own: "caches/" + cache.Name + "/upper", Host: cache.Lower[0]})
	}
	if b.home != "" {
		layout.Tools = b.toolFolders()
	}
	return layout
}

// toolFolders returns the tools' folders in the home that no leading dot gives away.
func (b *builder) toolFolders() (folders []string) {
	add := func(folder string) {
		if folder != "" && folder[0] != '.' {
			folders = append(folders, folder)
		}
	}
	for _, place := range slices.Concat(xdgFolders, redirects) {
		add(b.inHome(b.in.Getenv(place.variable)))
	}
	for _, tool := range toolchains {
		folder := b.folderOf(tool)
		add(folder)
		if folder != "" && folder[0] != '.' {
			// By name too, for a tool whose folder also holds the project.
			for part := range strings.FieldsSeq(tool.caches) {
				add(filepath.Join(folder, part))
			}
		}
	}
	return folders
}
