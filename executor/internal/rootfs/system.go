package rootfs

import (
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/plan"
)

// System shows the folders that ordinary programs need, read-only.
func System() (mounts []plan.Mount) {
	for _, path := range []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"} {
		if text, err := os.Readlink(path); err == nil {
			mounts = append(mounts, plan.Mount{Kind: plan.Link, Target: path, Source: text})
		} else if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, plan.Mount{Kind: plan.ReadOnly, Target: path, Source: path})
		}
	}
	return mounts
}

// RealScratch returns the scratch folder's absolute path, without links.
func RealScratch(scratch string) (string, error) {
	scratch, err := filepath.Abs(scratch)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(scratch)
}
