/* SPDX-License-Identifier: MIT */
/* What makes an event shared between processes. The caller holds no lock, unless a call says so. */
#ifndef LIBGPU_CORE_BEACON_H
#define LIBGPU_CORE_BEACON_H

#include <gpu/memory.h>

struct beacon;

/* A new one, or with @pass, another process's. */
gpu_status beacon_open(const gpu_pass *pass, struct beacon **beacon);
/* Under the context's lock too. Streams that still use it keep it. */
void beacon_close(struct beacon *beacon);
/* Under the context's lock. */
gpu_status beacon_export(struct beacon *beacon, gpu_pass *pass);

gpu_status beacon_record(struct beacon *beacon, gpu_stream *stream);

/* Whether the last record was made through another handle. If not, the event's own ticket serves.
 */
bool beacon_is_foreign(const struct beacon *beacon);
gpu_status beacon_wait(struct beacon *beacon, gpu_context *context, bool query);
gpu_status beacon_after(struct beacon *beacon, gpu_stream *stream);

void beacons_disown(void);

#endif
