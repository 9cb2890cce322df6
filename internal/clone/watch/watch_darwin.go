package watch

// Watcher is always blind on macOS, so its user polls. FSEvents needs cgo and
// reports late, and kqueue needs a descriptor for every file.
type Watcher struct{}

// Start returns a blind Watcher.
func Start(string, func(folder string) bool, func()) *Watcher { return Blind() }

// Blind returns a Watcher whose every report is incomplete.
func Blind() *Watcher { return &Watcher{} }

// IsBlind reports that the watcher's user has to poll.
func (*Watcher) IsBlind() bool { return true }

// Take says that anything may have happened.
func (*Watcher) Take() Report { return Report{Incomplete: true} }

// Peek says that anything may have happened.
func (*Watcher) Peek([]string) Report { return Report{Incomplete: true} }

// Add has nothing to watch with.
func (*Watcher) Add(string) {}

// HearsOverlays is false, since there are none.
func HearsOverlays() bool { return false }

// Close has nothing to free.
func (*Watcher) Close() {}
