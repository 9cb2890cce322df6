package clone

import (
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// activity is what an area knows of the processes on either side. None of it is stored.
type activity struct {
	// ownNews is what commands did since the last scan.
	ownNews watch.Report
	// databases is those that commands have opened, and that do not follow the host yet.
	databases map[string]*databaseUse
	// shared counts the sandboxes that work on each real database.
	shared map[string]int
	// hostEdits is all that the host wrote since heardSince.
	hostEdits  map[string]hostEdit
	heardSince int64
	// unannounced is the host's large files that watchers will hear of once they are closed.
	unannounced relpath.Set
}

// hostEdit says when a change was heard of, and whether a whole folder came.
type hostEdit struct {
	heard int64
	whole bool
}

// databaseUse is what commands have done to a database since it last followed the host.
type databaseUse struct {
	// written says that they may have changed it, and watched that the watcher hears of such writes.
	written, watched bool
	// checkpointed says that the watcher heard of a write to the database's own file.
	checkpointed bool
	// differs is the clone's files when they last turned out to hold something else than the host's.
	differs [3]stamp
}
