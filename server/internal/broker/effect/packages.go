package effect

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/parcai/parcai/store"
)

func publishes(r *Request, action, name string, versions []string) []Effect {
	if name == "" || len(versions) == 0 {
		// The client's own yes covers it all the same, as it is a publication.
		return []Effect{{Kind: store.Publish, What: "publishes " + cmp.Or(name, "a package") + " to " + r.site() + ", in a request that cannot be read in full", action: action, targets: []string{name}}}
	}
	return []Effect{{
		Kind: store.Publish, What: "publishes " + name + " " + listed(versions) + " to " + r.site(), Scope: "publishing any version of " + name + " to " + r.site(),
		Identity: strings.Join(slices.Concat([]string{action, r.site(), r.URL.Path, name}, versions), "\x00"), action: action, targets: []string{name},
		several: len(versions) > 1,
	}}
}

// readNpmPackage has to tell a package's document from whatever else is PUT to any server.
func readNpmPackage(r *Request, name string) []Effect {
	document, err := jsonFields(r.body())
	listsVersions := document.has("versions") || document.has("dist-tags")
	names := []string{document.first("_id"), document.first("name")}
	namesPackage := slices.Contains(names, name)
	hasTarball := slices.ContainsFunc(document.keys("_attachments"), func(file string) bool { return strings.HasSuffix(file, ".tgz") })
	toRegistry := at("registry.npmjs.org registry.yarnpkg.com npm.*")(r) || r.Header.Get("Npm-Command") != "" || strings.HasPrefix(name, "@")
	malformedAtTop := !errors.Is(err, ErrTooLong) && r.Length != 0 && r.URL.Path == "/"+name && r.mediaType() == "application/json"
	switch {
	case hasTarball, listsVersions && len(document.keys("_attachments")) > 0:
		return publishes(r, npmPublish, name, document.keys("versions"))
	case err != nil && (listsVersions && namesPackage || slices.Equal(names, []string{name, name}) || toRegistry || malformedAtTop):
		return publishes(r, npmPublish, name, nil)
	case document.has("versions") && (toRegistry || namesPackage && document.has("dist-tags")):
		return []Effect{{Kind: store.Publish, What: "deprecates or changes published versions of " + name + " at " + r.site(), action: npmChange, targets: []string{name}}}
	}
	return nil
}

func readNpmRevision(r *Request, name string) []Effect {
	document, err := jsonFields(r.body())
	if err == nil && !document.has("versions") {
		return nil // It changes the owners.
	}
	what := "unpublishes a version of " + name + " from " + r.site()
	if kept := document.keys("versions"); err == nil && len(kept) > 0 {
		what += ", and keeps only " + listed(kept)
	}
	return []Effect{{What: what, action: npmUnlist, followedBy: npmUnpublish, targets: []string{name}}}
}

// readCrate reads the length of the metadata, and then that.
func readCrate(r *Request, _ string) []Effect {
	var length uint32
	body := bufio.NewReader(r.body())
	if binary.Read(body, binary.LittleEndian, &length) != nil {
		return publishes(r, cargoPublish, "", nil)
	}
	metadata, _ := jsonFields(io.LimitReader(body, int64(length)))
	return publishes(r, cargoPublish, strings.Join(metadata.values("name"), " or "), metadata.values("vers"))
}

func isPyPI(r *Request) bool {
	return at("upload.pypi.org")(r) && !strings.HasPrefix(r.URL.Path, "/_/") || strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), "/legacy") || r.URL.Query().Has(":action")
}

func readDistribution(r *Request, _ string) []Effect {
	form, _ := r.multipartFields()
	hasArchive := slices.ContainsFunc([]string{".whl", ".tar.gz", ".egg"}, func(ending string) bool { return strings.HasSuffix(form.first("content"), ending) })
	if !isPyPI(r) && !hasArchive && !form.has(":action") && !form.has("metadata_version") {
		return nil
	}
	name := strings.Join(form.values("name"), " or ")
	if action := cmp.Or(form.first(":action"), r.URL.Query().Get(":action")); strings.HasPrefix(action, "remove") {
		return []Effect{{What: "deletes " + strings.TrimSpace(cmp.Or(name, "a package")+" "+form.first("version")) + " from " + r.site()}}
	}
	return publishes(r, pyPIPublish, name, form.values("version"))
}
