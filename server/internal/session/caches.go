package session

import (
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// refreshCaches shows what the host has newly put at the top of a copy-on-write
// folder, such as a program in ~/.local/bin. Deeper changes only cost a download.
func (p *pool) refreshCaches(overlays []plan.Overlay) {
	for _, overlay := range overlays {
		info, err := os.Stat(overlay.Lower[0])
		if err != nil {
			continue
		}
		if seen, mounted := p.cacheTimes[overlay.Name]; mounted && p.holder != nil && !seen.Equal(info.ModTime()) {
			_ = p.holder.Refresh(overlay.Name) // One that fell back to read-only needs none.
		}
		p.cacheTimes[overlay.Name] = info.ModTime()
	}
}

// undeleteCaches shows again what commands deleted from the host's caches. They
// lie in the home, so an `rm -rf ~` empties them, but no checkpoint copies them.
func (p *pool) undeleteCaches() error {
	caches, err := nofollow.Open(filepath.Join(p.dir, "caches"))
	if nofollow.IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer caches.Force().Close()
	names, err := caches.Names()
	for _, name := range names {
		if err == nil {
			err = caches.Walk(name+"/upper", func(path string, found nofollow.Stamp) error {
				if found.Type == nofollow.Whiteout {
					return caches.Unlink(path)
				}
				return nil
			})
		}
		if p.holder != nil {
			_ = p.holder.Refresh(name) // One that is not mounted needs none.
		}
	}
	return err
}
