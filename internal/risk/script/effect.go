package script

// Harm is a kind of damage.
type Harm uint8

// The kinds of Harm.
const (
	// Delete removes its targets.
	Delete Harm = iota + 1
	// Overwrite destroys their content: dd, shred, truncate.
	Overwrite
	// Reassign changes their modes or owners.
	Reassign
	// Format erases a disk or a filesystem.
	Format
	// DiscardEdits drops the uncommitted edits of tracked files below its targets.
	DiscardEdits
	// DiscardUntracked deletes the untracked files below its targets.
	DiscardUntracked
	// DiscardHistory drops branches, stashes or the reflog of the repository at its target.
	DiscardHistory
	// Remote changes something beyond any clone, for good. It has no Targets.
	Remote
	// Opaque runs code that cannot be read beforehand, such as a download piped into a shell.
	Opaque
)

// Effect is what one command would destroy.
type Effect struct {
	Harm Harm
	// Does completes "this ...". With Targets it is a verb that they follow: "deletes".
	// Without, it is the whole consequence: "replaces the branch main on origin".
	Does string
	// Targets are paths as the command gets them, so a relative one starts at Dir.
	Targets []Word
	// Dir replaces the call's folder, as with `git -C`. It may be relative to that.
	Dir *Word
	// Recursive says that it goes into folders.
	Recursive bool
	// Partial says that a filter picks only some of what lies below the targets.
	Partial bool
	// FollowsLinks says that a target that is a link is followed.
	FollowsLinks bool
	// Ignored extends DiscardUntracked to ignored files.
	Ignored bool
	// WholeTree says that it reaches all of the git working tree that holds its target,
	// as `git reset --hard` does from any folder.
	WholeTree bool
	// In is the file that asks for it, if the command's own words do not.
	In string
}

// Via is how a command came to be taken for part of another. A greater one is further from the text.
type Via uint8

// The ways.
const (
	// Direct is the text itself, a script file, or the rule of a program that runs another.
	Direct Via = iota
	// Indirect is an alias, or the words of a program that seems to run them.
	// What cannot be read there is passed over.
	Indirect
	// Recipe is Indirect for a package's script, or a recipe of make or just.
	Recipe
)

// Inner is a command or a script that a command runs.
type Inner struct {
	// One of Argv, Script and File is set. File is the path of a script.
	Argv         []Word
	Script, File *Word
	// Dialect is that of Script or File, or "" if File's first line says.
	Dialect Dialect
	// Args are the positional parameters of Script or File, from $0.
	Args []Word
	// Dir replaces the call's folder. It may be relative to that.
	Dir *Word
	// Env is laid over the call's variables, or over none with CleanEnv. Unset are taken away.
	Env      map[string]Word
	Unset    []string
	CleanEnv bool
	// Elsewhere names the other machine or container where it runs, if it does.
	Elsewhere string
	// Partial says that the paths in it stand for only some of what lies below them,
	// as when find fills them in.
	Partial bool
	// Below says that the folders in it stand for the files below them, so that even
	// a plain rm is Recursive.
	Below bool
	Via   Via
	// In is the file that holds it, and Part says where: "target clean". Both may be empty.
	In, Part string
	// MoreEnv says that it may get variables that are not known.
	MoreEnv bool
	// Apart says that it has files of its own, as in a new container, so only what is Remote counts.
	Apart bool
}
