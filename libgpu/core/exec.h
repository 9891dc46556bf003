/* SPDX-License-Identifier: MIT */
/*
 * An exec is a plan, and a stream of its own for each lane but the first. A launch records the
 * steps on those streams as ordinary commands, which refer to nothing of the exec's but replays.
 * So only replays and the user's objects have to outlast a change, or the exec itself.
 *
 * An exec's lock comes before all others.
 */
#ifndef LIBGPU_CORE_EXEC_H
#define LIBGPU_CORE_EXEC_H

#include "libgpu/core/plan.h"
#include "libgpu/util/list.h"

struct gpu_exec {
	struct handle handle;
	pthread_mutex_t lock;
	gpu_context *context; /* NULL once that is destroyed */
	struct list link; /* in the context's list, under its lock */
	unsigned int tag;
	u64 graph_id;
	bool frees_at_launch;
	bool is_body, has_bodies; /* see exec_branch.c */
	struct plan plan;
	struct step **by_node; /* sorted by node_id, once a node has been looked up */
	gpu_stream *lanes[MAX_LANES];
	struct ticket last; /* the end of its last launch */
	u64 launches;
	unsigned int priority; /* of that launch's stream, and so of the lanes and replays */
	bool kernels_checked;
	u64 code_version; /* the context's, when they were */
	u64 texture_facts; /* the address that its replays hold */
};

extern struct handle_pool exec_pool;

/* Takes the exec's lock, unless it fails. */
gpu_status exec_enter(gpu_exec *exec);

static inline gpu_status exec_leave(gpu_exec *exec, gpu_status status)
{
	pthread_mutex_unlock(&exec->lock);
	return status;
}

/* For a context that has no work. The caller holds its lock. */
void execs_orphan_all(gpu_context *context);

/* Make an exec of the body that @entry enters. */
gpu_status exec_create_body(const gpu_exec *exec, const struct step *entry, gpu_exec **body);

/* From exec_branch.c. The caller holds the exec's lock, and no other. */
gpu_status exec_reset_conditions(const gpu_exec *exec, gpu_stream *stream);
gpu_status exec_record_branch(gpu_exec *exec, struct step *step, gpu_stream *stream);
void exec_drop_branches(gpu_exec *exec);

/* From exec_launch.c. The caller holds the context's lock. */
void exec_drop_replay(gpu_exec *exec, struct step *step);
void exec_drop_replays(gpu_exec *exec);

#endif
