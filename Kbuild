# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := heddle.o
ccflags-y := -I$(src)

heddle-y := \
	kmod/channel.o \
	kmod/coredump.o \
	kmod/debugfs.o \
	kmod/device.o \
	kmod/dma.o \
	kmod/driver.o \
	kmod/event.o \
	kmod/fdinfo.o \
	kmod/gem.o \
	kmod/group.o \
	kmod/mailbox.o \
	kmod/pages.o \
	kmod/sysfs.o \
	kmod/trace.o \
	kmod/vm.o \
	kmod/vram.o
