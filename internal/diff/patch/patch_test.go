package patch

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

type file struct {
	mode    uint32
	content string
}

func (f file) version() Version {
	return Version{Mode: f.mode, Size: int64(len(f.content)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(f.content)), nil
	}}
}

func TestOutput(t *testing.T) {
	const header = "diff --git a/f b/f\n"
	for _, test := range []struct {
		before, after Version
		want          string
	}{
		{Version{}, Version{}, ""},
		{file{modeFile, "a"}.version(), file{modeFile, "a"}.version(), ""},
		{file{modeFile, "a"}.version(), file{modeExecutable, "a"}.version(), header + "old mode 100644\nnew mode 100755\n"},
		{Version{}, file{modeFile, ""}.version(), header + "new file mode 100644\nindex 00000000..e69de29b\n"},
		{
			file{modeFile, "a\n"}.version(), file{modeFile, "a\nb"}.version(),
			header + "index 78981922..0a207c06 100644\n--- a/f\n+++ b/f\n@@ -1,1 +1,2 @@\n a\n+b\n\\ No newline at end of file\n",
		},
		{
			Version{}, Version{Mode: modeFile, Size: maxPatchSize, Open: func() (io.ReadCloser, error) { return nil, errors.New("needless") }},
			header + "new file mode 100644\nBinary files /dev/null and b/f differ\n",
		},
	} {
		var got strings.Builder
		if err := Write(&got, File{Path: "f"}, test.before, test.after); err != nil || got.String() != test.want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, test.want)
		}
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestLargeFileNeedsLittleMemory(t *testing.T) {
	const size = 32 << 20
	large := Version{Mode: modeFile, Size: size, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.LimitReader(zeros{}, size)), nil
	}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := Write(io.Discard, File{Path: "f"}, Version{}, large)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > size/8 {
		t.Errorf("allocated %d bytes, error %v", used, err)
	}
}

func TestFailures(t *testing.T) {
	var opened byte
	unsteady := Version{Mode: modeFile, Size: MaxTextSize + 1, Open: func() (io.ReadCloser, error) {
		opened++
		return io.NopCloser(bytes.NewReader(bytes.Repeat([]byte{opened}, MaxTextSize+1))), nil
	}}
	grown := file{modeFile, "ab"}.version()
	grown.Size--
	for _, changing := range []Version{unsteady, grown} {
		if err := Write(io.Discard, File{Path: "f"}, Version{}, changing); !errors.Is(err, errChanged) {
			t.Errorf("a changing file gave %v", err)
		}
	}
	if err := Write(io.Discard, File{Path: "f"}, Version{}, file{0o40000, ""}.version()); err == nil {
		t.Error("a folder was accepted")
	}
	reader, closed := io.Pipe()
	reader.Close()
	if err := Write(closed, File{Path: "f"}, Version{}, file{modeFile, "a"}.version()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a closed pipe gave %v", err)
	}
}
