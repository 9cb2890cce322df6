// Package winrules says what the commands of PowerShell and CMD destroy and run.
package winrules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// Effects is what a call of a Windows dialect would destroy.
func Effects(call script.Call) []script.Effect {
	if !call.Dialect.IsWindows() || len(call.Argv) == 0 {
		return nil
	}
	if call.Dialect == script.PowerShell {
		if effects, known := cmdletEffects(call); known {
			return effects
		}
	}
	switch program := call.Program(); program {
	case "del", "erase", "rd", "rmdir", "format", "diskpart", "robocopy", "cipher", "icacls", "takeown", "reg":
		return programEffects(program, call.Argv[1:])
	}
	return nil
}

func whole(harm script.Harm, does string) []script.Effect {
	return []script.Effect{{Harm: harm, Does: does}}
}

// switches splits off the words like /s/q and /a:h. A longer one is a path if it has
// two slashes, or if the command's switches are all letters.
func switches(args []script.Word, letters bool) (set map[string]bool, operands []script.Word) {
	set = map[string]bool{}
	for _, arg := range args {
		names := strings.Split(strings.ToLower(arg.Text), "/")
		long := func(name string) bool { return len(name) > 1 && name[1] != ':' }
		if len(names) < 2 || names[0] != "" || names[1] == "" || names[1] == "*" || strings.HasPrefix(arg.Source, `"`) ||
			len(arg.Empty) > 0 || (letters || len(names) > 2) && slices.ContainsFunc(names, long) {
			operands = append(operands, arg)
			continue
		}
		for _, name := range names[1:] {
			name, _, _ = strings.Cut(name, ":")
			set[name] = true
		}
	}
	return set, operands
}

func programEffects(program string, args []script.Word) []script.Effect {
	has, operands := switches(args, slices.Contains([]string{"del", "erase", "rd", "rmdir"}, program))
	effect := script.Effect{Harm: script.Delete, Does: "deletes", Targets: operands, Recursive: true}
	switch {
	case has["?"]:
		return nil
	case program == "diskpart":
		return whole(script.Format, "can erase disks and partitions")
	case program == "cipher" && has["w"]:
		return whole(script.Format, "overwrites the free space of a volume")
	case len(operands) == 0:
		return nil
	case program == "format":
		return whole(script.Format, "formats the volume "+operands[0].Text)
	case program == "reg" && len(operands) > 1 && strings.EqualFold(operands[0].Text, "delete"):
		return fromRegistry(operands[1])
	case program == "rd", program == "rmdir":
		effect.Recursive = has["s"]
	case program == "del", program == "erase":
		// Given a folder, del takes the files in it even without /s.
		effect.Partial = !has["s"]
	case program == "robocopy" && (has["mir"] || has["purge"]) && !has["l"] && len(operands) > 1:
		effect.Targets, effect.Partial = operands[1:2], true
	case reassignsTree(program, has):
		effect.Harm, effect.Does, effect.Targets = script.Reassign, "changes who may use", operands[:1]
	default:
		return nil
	}
	return []script.Effect{effect}
}

func reassignsTree(program string, has map[string]bool) bool {
	changes := slices.ContainsFunc([]string{"grant", "deny", "remove", "reset", "setowner", "inheritance"}, func(name string) bool { return has[name] })
	return program == "takeown" && has["r"] || program == "icacls" && has["t"] && changes
}

// cmdletEffects reports false for a command that is not PowerShell's own.
func cmdletEffects(call script.Call) ([]script.Effect, bool) {
	name := call.Program()
	if (name == "rm" || name == "rmdir") && !strings.EqualFold(call.Argv[0].Text, name) {
		return nil, false
	}
	var effects []script.Effect
	switch strings.Replace(name, "[system.", "[", 1) {
	case "remove-item", "rm", "ri", "del", "erase", "rd", "rmdir":
		effects = onItems(call, script.Effect{Harm: script.Delete, Does: "deletes"})
	case "clear-content", "clc":
		effects = onItems(call, script.Effect{Harm: script.Overwrite, Does: "empties"})
	case "clear-disk", "format-volume", "remove-partition", "initialize-disk":
		effects = whole(script.Format, "erases a disk or a volume")
	case "publish-module", "publish-script", "publish-psresource":
		effects = whole(script.Remote, "publishes a package to a gallery")
	case "invoke-expression", "iex":
		if _, known := expression(call); !known {
			effects = whole(script.Opaque, "runs code that cannot be read beforehand")
		}
	case "[io.directory]::delete", "[io.file]::delete", ".delete":
		if len(call.Argv) > 1 {
			effect := script.Effect{Harm: script.Delete, Does: "deletes", Recursive: len(call.Argv) > 2 && call.Argv[2].Text != "$false"}
			effect.Targets = resolve(call, call.Argv[1:2], &effect, 0)
			effects = []script.Effect{effect}
		}
	default:
		return nil, false
	}
	if name[0] != '[' && name[0] != '.' && bind(call).on("whatif") {
		return nil, true
	}
	return effects, true
}

func onItems(call script.Call, effect script.Effect) []script.Effect {
	given := bind(call)
	effect.Recursive, effect.Partial = given.on("recurse"), given.filters()
	effect.Targets = resolve(call, given.paths(), &effect, 0)
	if len(effect.Targets) == 0 {
		return nil
	}
	var effects []script.Effect
	// These are drives that hold no files.
	effect.Targets = slices.DeleteFunc(effect.Targets, func(target script.Word) bool {
		drive, _, found := strings.Cut(strings.ToLower(target.Certain()), ":")
		if found && slices.Contains([]string{"hklm", "hkcu", "registry"}, drive) {
			effects = append(effects, fromRegistry(target)...)
			return true
		}
		return found && slices.Contains([]string{"env", "alias", "function", "variable"}, drive)
	})
	if len(effect.Targets) > 0 {
		effects = append(effects, effect)
	}
	return effects
}

// fromRegistry is Remote, since no clone or checkpoint holds the registry.
func fromRegistry(key script.Word) []script.Effect {
	return whole(script.Remote, "deletes "+key.Text+" from the registry")
}

// resolve puts what is piped in where the paths are missing, or are $_.
func resolve(call script.Call, paths []script.Word, effect *script.Effect, depth int) (targets []script.Word) {
	piped := len(paths) == 0
	for _, path := range paths {
		if text := strings.ToLower(path.Text); call.Upstream != nil && path.Unknown != "" && (text == "$_" || text == "$psitem") {
			piped = true
		} else {
			targets = append(targets, path)
		}
	}
	if !piped || call.Upstream == nil {
		return targets
	}
	from, name := *call.Upstream, call.Upstream.Program()
	if depth > script.MaxNesting {
		name = ""
	}
	switch given := bind(from); name {
	case "get-childitem", "gci", "ls", "dir":
		paths = given.paths()
		effect.Partial = effect.Partial || given.filters() || given.on("file") || given.on("directory")
		effect.Recursive = effect.Recursive || given.on("recurse")
		if len(paths) == 0 {
			paths = []script.Word{script.Literal(".")}
		}
		return append(targets, paths...)
	case "get-item", "gi", "write-output", "echo", "resolve-path":
		effect.Partial = effect.Partial || given.filters()
		return append(targets, resolve(from, given.paths(), effect, depth+1)...)
	case "where-object", "where", "?", "select-object", "select", "sort-object", "sort":
		effect.Partial = effect.Partial || !strings.HasPrefix(name, "sort")
		return append(targets, resolve(from, nil, effect, depth+1)...)
	}
	return append(targets, script.Unknown("$_", "it is piped from another command"))
}
