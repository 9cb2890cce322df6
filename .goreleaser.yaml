version: 2
project_name: parcai

before:
  hooks:
    - rm -rf .share
    - go run ./packaging/manuals .share

builds:
  - &program
    id: parcaictl
    binary: parcaictl
    main: ./cmd/parcaictl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [grpcnotrace] # Leaves out the web pages of gRPC's tracing, which slow every start.
    ldflags: ["-s -w -X github.com/parcai/parcai/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: parcaid
    binary: parcaid
    main: ./cmd/parcaid

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs/*.md
      - deploy/*/*parcaid*
      - src: .share
        dst: share

nfpms:
  - formats: [deb]
    maintainer: The parcai project
    section: devel
    priority: optional
    description: |-
      sandbox for a coding agent's shell commands
      Each command runs in a kernel sandbox, on a clone of the project. Its changes
      reach the project only when they are applied, and that can be undone.
    suggests: [bubblewrap, git]
    bindir: /usr/bin
    umask: 0o022
    contents:
      - src: parcaictl
        dst: /usr/bin/parcai
        type: symlink
        file_info: {mode: 0o777}
      - src: deploy/systemd/parcaid.*
        dst: /usr/lib/systemd/user/
      - src: deploy/apparmor/parcaid
        dst: /usr/share/parcai/apparmor/parcaid
      - src: .share
        dst: /usr/share
        type: tree
      - src: README.md
        dst: /usr/share/doc/parcai/README.md
      - src: docs/*.md
        dst: /usr/share/doc/parcai/docs/
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
    deb:
      triggers:
        interest_noawait: [/sbin/apparmor_parser, /usr/sbin/apparmor_parser]

checksum:
  name_template: checksums.txt

release:
  github:
    owner: parcai
    name: parcai
  draft: true
