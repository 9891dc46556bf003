/* SPDX-License-Identifier: MIT */
/* Devices are opened at first use, and stay open for the life of the process. */
#ifndef LIBGPU_CORE_DEVICE_H
#define LIBGPU_CORE_DEVICE_H

#include <gpu/gpu.h>
#include <gpu/graph.h>
#include <stdatomic.h>

#include "libgpu/backend/backend.h"

struct device {
	struct backend_device *backend;
	atomic_bool open; /* the rest is set, and can be read with no lock */
	unsigned int index;
	u32 capabilities; /* the backend's, less those in HEDDLE_DISABLE */
	gpu_device_info info;
	gpu_graph_usage graph_usage; /* under LOCK_GRAPHS */
};

gpu_status device_get(unsigned int index, struct device **device);
void devices_disown(void);

#endif
