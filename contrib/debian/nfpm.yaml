# dist.sh runs nfpm on this file, inside an unpacked archive.
name: nsq
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: NSQ maintainers
description: |-
  durable message queue that speaks NSQ's protocols
  The daemons nsqd, nsqlookupd and nsqadmin, and six command-line tools.
depends:
  - adduser
scripts:
  postinstall: contrib/debian/postinst
  preremove: contrib/debian/prerm
  postremove: contrib/debian/postrm
contents:
  - { src: bin/*, dst: /usr/bin/ }
  - { src: contrib/systemd/*.service, dst: /lib/systemd/system/ }
  - { src: contrib/systemd/*.cfg, dst: /etc/nsq/, type: config|noreplace }
  - { src: README.md, dst: /usr/share/doc/nsq/README.md }
  - { src: docs, dst: /usr/share/doc/nsq/docs, type: tree }
  - { src: contrib, dst: /usr/share/doc/nsq/contrib, type: tree }
  - { src: licenses, dst: /usr/share/doc/nsq/licenses, type: tree }
