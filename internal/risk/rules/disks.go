package rules

import "github.com/parcai/parcai/internal/risk/script"

func erases(disks []script.Word, does string) []script.Effect {
	return on(disks, script.Effect{Harm: script.Format, Does: does, FollowsLinks: true})
}

// disk picks the device among operands that may hold options' values and a size too.
func disk(args arguments) []script.Word {
	if devices := keep(args.operands, isDevice); len(devices) > 0 {
		return devices
	}
	for i := range args.operands {
		if !args.doubtful[i] {
			return args.operands[i : i+1]
		}
	}
	return args.operands[max(len(args.operands)-1, 0):]
}

func mkfs(call script.Call) []script.Effect {
	args := syntax{values: "t L U b E O type label"}.read(call.Argv[1:])
	// Elsewhere -n gives a name or a size.
	pretends := args.has("n") && oneOf(call.Program(), "mke2fs|mkfs.ext*")
	if args.idle() || pretends {
		return nil
	}
	return erases(disk(args), "formats")
}

func wipefs(call script.Call) []script.Effect {
	args := gnu(call, "o t O offset types output")
	if !args.has("a o all offset") || args.has("n no-act") {
		return nil
	}
	return erases(args.operands, "erases the filesystem on")
}

func blkdiscard(call script.Call) []script.Effect {
	return erases(gnu(call, "o l p offset length step").operands, "erases")
}

func fdisk(call script.Call) []script.Effect {
	args := syntax{}.read(call.Argv[1:])
	if args.idle() || args.has("l x s d J F V n h list list-details getsz show-size dump json list-free verify no-act") {
		return nil
	}
	return erases(disk(args), "repartitions")
}

func parted(call script.Call) []script.Effect {
	args := gnu(call, "a align")
	writes := len(args.operands) == 1 || mentions(args.operands, "mk*|rm|rm *|resize*")
	if !writes || args.has("l list") {
		return nil
	}
	return erases(args.operands[:1], "repartitions")
}

func sgdisk(call script.Call) []script.Effect {
	args := syntax{values: "n d t c l R b i N new delete typecode load-backup replicate backup info"}.read(call.Argv[1:])
	if args.idle() || args.has("P pretend") {
		return nil
	}
	if args.has("R replicate") {
		return erases(args.values("R replicate"), "repartitions")
	}
	if !args.has("z Z o n N d t l g m zap zap-all clear new largest-new delete typecode load-backup mbrtogpt gpttombr") {
		return nil
	}
	return erases(disk(args), "repartitions")
}

func diskutil(call script.Call) []script.Effect {
	words := call.Argv[1:]
	if len(words) > 0 && oneOf(lower(words[0]), "apfs|ap") {
		words = words[1:]
	}
	if len(words) < 2 || !oneOf(lower(words[0]), "erase*|secureerase|zerodisk|randomdisk|reformat|partitiondisk|delete*") {
		return nil
	}
	disks := keep(words[1:], func(word script.Word) bool { return oneOf(word.Text, "disk*|/*") })
	if len(disks) == 0 {
		disks = []script.Word{words[len(words)-1]}
	}
	for i, word := range disks {
		if oneOf(word.Text, "disk*") {
			disks[i] = under(new(script.Literal("/dev")), word)
		}
	}
	return erases(disks, "erases")
}

var (
	cryptsetup = tool{actions: []action{{path: "luksFormat|luksErase|erase", does: "erases an encrypted disk"}}}
	zfs        = tool{idle: "n", actions: []action{{path: "destroy|rollback", does: "destroys data in a ZFS pool"}}}
	lvm        = tool{idle: "t test", actions: []action{{path: "*", does: "removes LVM volumes"}}}
)
