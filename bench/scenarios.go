package main

import (
	"fmt"
	"slices"
)

// scenario is one row of the table.
type scenario struct {
	// name is what -only matches.
	name              string
	measured, against string
	subject, baseline setUp
	// target is the highest acceptable ratio of the subject's time to the baseline's. Zero: none.
	target                   float64
	needsPeers, needsRelease bool
	// onRequest keeps it out of a run without -only.
	onRequest bool
	pace
}

// setUp prepares one side, in a lab with a new home.
type setUp func(*lab) (side, error)

type pace struct{ warmUps, rounds int }

// size is that of the large inputs. The first three count files.
type size struct{ project, staged, unpacked, steps, mebibytes, connections int }

var (
	fullSize  = size{project: 100_000, staged: 50_000, unpacked: 30_000, steps: 10_000, mebibytes: 1024, connections: 100}
	quickSize = size{project: 2_000, staged: 1_000, unpacked: 1_500, steps: 20, mebibytes: 16, connections: 5}
)

const tinyProject = 20

func scenarios(n size) []scenario {
	large, tiny := fmt.Sprintf("%d files", n.project), fmt.Sprintf("the same among %d files", tinyProject)
	fast, medium, slow := pace{warmUps: 100, rounds: 500}, pace{warmUps: 10, rounds: 100}, pace{rounds: 9}
	tunnel := transfer{downloads: 1, mebibytes: n.mebibytes, cleartext: true}
	connect := transfer{downloads: n.connections}
	masked := transfer{downloads: 1, mebibytes: n.mebibytes, masked: true}
	const direct = "the same, direct"
	return append([]scenario{
		{
			name: "exec-empty", measured: "Warm `exec -- true`, empty project", against: "raw bubblewrap",
			subject: withIdleCost(warmExec(0)), baseline: bubblewrap(0), target: 1.25, pace: fast,
		},
		{
			name: "exec-large", measured: "Warm `exec -- true`, " + large, against: "raw bubblewrap",
			subject: warmExec(n.project), baseline: bubblewrap(n.project), target: 1.25, pace: fast,
		},
		{
			name: "exec-filtered", measured: "Warm `exec -- true`, empty project, with an allowlist", against: "raw bubblewrap",
			subject: filteredExec(0), baseline: bubblewrap(0), target: 1.25, pace: fast,
		},
		{
			name: "exec-filtered-large", measured: "Warm `exec -- true`, " + large + ", with an allowlist", against: "raw bubblewrap",
			subject: filteredExec(n.project), baseline: bubblewrap(n.project), target: 1.25, pace: fast,
		},
		{
			name: "exec-masked", measured: "Warm `exec -- true`, " + large + ", with 20 credentials masked", against: "the same with masking off",
			subject: inProject("masked", n.project, amongCredentials), baseline: inProject("unmasked", n.project, amongRealCredentials), target: 1.1, pace: fast,
		},
		{
			name: "exec-evicted", measured: "Warm `exec -- true`, empty project, parcaictl paged in as after a reboot", against: "raw bubblewrap",
			subject: inProject("project", 0, afterEviction), baseline: bubblewrap(0), target: 1.25, pace: fast,
		},
		{
			name: "start", measured: "`exec --version`, which only starts parcaictl", against: "raw bubblewrap",
			subject: startOnly, baseline: bubblewrap(0), pace: fast,
		},
		{
			name: "exec-codex", measured: "Warm `exec -- true`, " + large, against: "Codex's native binary",
			subject: warmExec(n.project), baseline: codex(n.project), target: 1.0 / 7, pace: medium, needsPeers: true,
		},
		{
			name: "exec-srt", measured: "Warm `exec -- true`, empty project", against: "sandbox-runtime",
			subject: warmExec(0), baseline: inProject("project", 0, sandboxRuntime), pace: pace{warmUps: 1, rounds: 9}, needsPeers: true,
		},
		{
			name: "exec-connected", measured: "`true` over an open gRPC connection", against: "raw bubblewrap",
			subject: inProject("project", 0, overOpenConnection), baseline: bubblewrap(0), target: 0.5, pace: fast,
		},
		{
			name: "exec-first", measured: "The first command of a new session, " + large, against: "one Codex command",
			subject: firstOfASession(n.project), baseline: codex(n.project), target: 1, pace: pace{warmUps: 2, rounds: 25}, needsPeers: true,
		},
		{
			name: "exec-apply", measured: "`exec --apply` that changes one file", against: "a warm `exec`",
			subject: inProject("applying", tinyProject, applyOfOne), baseline: warmExec(tinyProject), target: 3, pace: medium,
		},
		{
			// Five times the time is a fifth of the rate.
			name: "stdout", measured: fmt.Sprintf("%d MiB of stdout", n.mebibytes), against: "a bare pipe",
			subject: confinedFlood(n.mebibytes), baseline: bareFlood(n.mebibytes), target: 5, pace: pace{warmUps: 1, rounds: 9},
		},
		{
			name: "exec-staged", measured: fmt.Sprintf("Warm `exec -- true`, %d staged files", n.staged), against: "the same with none",
			subject: execOverStaged(n.staged), baseline: warmExec(tinyProject), target: 1, pace: fast,
		},
		{
			name: "tenfold", measured: fmt.Sprintf("Warm `exec -- true`, %d files and a full audit trail", 10*n.project), against: large + " and a new trail",
			subject: withFullTrail(n.project, warmExec(10*n.project)), baseline: withOwnDaemon(warmExec(n.project)),
			target: 1, pace: pace{warmUps: 500, rounds: 1000}, onRequest: true,
		},
		{
			name: "status", measured: "`status` of 10 changes among " + large, against: tiny,
			subject: statusOfTen(n.project), baseline: statusOfTen(tinyProject), target: 2, pace: medium,
		},
		{
			name: "apply", measured: "`apply` of 10 changes among " + large, against: tiny,
			subject: applyOfTen(n.project), baseline: applyOfTen(tinyProject), target: 2, pace: medium,
		},
		{
			name: "merge", measured: "`apply` that merges 10 files among " + large, against: "a plain `apply` of them",
			subject: applyOfTenEdits(n.project, true), baseline: applyOfTenEdits(n.project, false), target: 1.5, pace: medium,
		},
		{
			name: "build", measured: "`go build`, cold cache", against: "the same, bare",
			subject: inProject("confined", tinyProject, confinedBuild), baseline: inProject("bare", tinyProject, bareBuild), target: 1.05, pace: slow,
		},
		{
			// Twice the time is half the throughput.
			name: "net-tunnel", measured: fmt.Sprintf("%d MiB of cleartext through a tunnel", n.mebibytes), against: direct,
			subject: tunnel.throughProxy, baseline: tunnel.direct, target: 2, pace: pace{warmUps: 1, rounds: 9},
		},
		{
			name: "net-connect", measured: fmt.Sprintf("%d new TLS connections through the proxy", n.connections), against: direct,
			subject: connect.throughProxy, baseline: connect.direct, target: 1.6, pace: pace{warmUps: 1, rounds: 15},
		},
		{
			name: "net-masked", measured: fmt.Sprintf("%d MiB over TLS from a host with a secret", n.mebibytes), against: direct,
			subject: masked.withPeakMemory, baseline: masked.direct, pace: pace{rounds: 3},
		},
	}, slices.Concat(historyScenarios(n), fetchScenarios(n))...)
}
