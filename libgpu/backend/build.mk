# SPDX-License-Identifier: MIT

PACKAGES += libdrm-dev

CPPFLAGS_libgpu/backend/drm = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libdrm))
# Static, so that a program outside a guest loads no library for it.
BACKEND_LIBS += -l:libdrm.a -Wl,--exclude-libs,libdrm.a
