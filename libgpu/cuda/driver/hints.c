// SPDX-License-Identifier: MIT
/*
 * The attributes of kernel nodes and of streams. A node's cluster, and whether it is cooperative,
 * are in its shape. The rest can only change speed, so they are kept just to be read back.
 */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "libgpu/cuda/driver/graph.h"

enum owner {
	OF_NODE = 1 << 0,
	OF_STREAM = 1 << 1,
};

#define HINT(id, member, owners) \
	{ CU_LAUNCH_ATTRIBUTE_##id, sizeof(((CUlaunchAttributeValue *)0)->member), owners }

static const struct {
	u8 id, size, owners;
} kinds[] = {
	HINT(ACCESS_POLICY_WINDOW, accessPolicyWindow, OF_NODE | OF_STREAM),
	HINT(SYNCHRONIZATION_POLICY, syncPolicy, OF_STREAM),
	HINT(CLUSTER_SCHEDULING_POLICY_PREFERENCE, clusterSchedulingPolicyPreference, OF_NODE),
	HINT(PRIORITY, priority, OF_NODE),
	HINT(MEM_SYNC_DOMAIN_MAP, memSyncDomainMap, OF_NODE | OF_STREAM),
	HINT(MEM_SYNC_DOMAIN, memSyncDomain, OF_NODE | OF_STREAM),
	HINT(PREFERRED_CLUSTER_DIMENSION, preferredClusterDim, OF_NODE),
	HINT(PREFERRED_SHARED_MEMORY_CARVEOUT, sharedMemCarveout, OF_NODE),
	HINT(NVLINK_UTIL_CENTRIC_SCHEDULING, nvlinkUtilCentricScheduling, OF_NODE | OF_STREAM),
};

struct hints {
	CUlaunchAttributeValue values[ARRAY_SIZE(kinds)];
};

static const struct hints defaults = { .values[1].syncPolicy = CU_SYNC_POLICY_AUTO };

static CUresult find_kind(CUlaunchAttributeID id, enum owner owner, size_t *at)
{
	for (*at = 0; *at < ARRAY_SIZE(kinds); ++*at)
		if (kinds[*at].id == id && kinds[*at].owners & owner)
			return CUDA_SUCCESS;
	return CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_hint(const struct hints *hints, enum owner owner, CUlaunchAttributeID id,
			 CUlaunchAttributeValue *value)
{
	size_t at;

	TRY(value ? find_kind(id, owner, &at) : CUDA_ERROR_INVALID_VALUE);
	memcpy(value, &hints->values[at], kinds[at].size);
	return CUDA_SUCCESS;
}

static CUresult set_hint(struct hints *hints, enum owner owner, CUlaunchAttributeID id,
			 const CUlaunchAttributeValue *value)
{
	size_t at;

	TRY(value ? find_kind(id, owner, &at) : CUDA_ERROR_INVALID_VALUE);
	memcpy(&hints->values[at], value, kinds[at].size);
	return CUDA_SUCCESS;
}

/* Kernel nodes */

static CUresult read_node(CUgraphNode node, gpu_work *work, struct hints *hints)
{
	const void *note;
	size_t size;

	TRY(graph_node_work(node, GPU_WORK_LAUNCH, work));
	TRY(graph_result(gpu_node_note(NODE(node), &note, &size)));
	*hints = size == sizeof(*hints) ? *(const struct hints *)note : defaults;
	return CUDA_SUCCESS;
}

static CUresult write_node(CUgraphNode node, const gpu_work *work, const struct hints *hints)
{
	return graph_result(gpu_node_set(NODE(node), work) ?:
				    gpu_node_set_note(NODE(node), hints, sizeof(*hints)));
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
				       CUkernelNodeAttrValue *value)
{
	const gpu_shape *shape;
	struct hints hints;
	gpu_work work;

	TRY(value ? read_node(node, &work, &hints) : CUDA_ERROR_INVALID_VALUE);
	shape = &work.launch.shape;
	switch (id) {
	case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
		return answer(&value->cooperative, !!(shape->flags & GPU_LAUNCH_COOPERATIVE));
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
		value->clusterDim.x = shape->cluster[0];
		value->clusterDim.y = shape->cluster[1];
		value->clusterDim.z = shape->cluster[2];
		return CUDA_SUCCESS;
	case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
		memset(&value->deviceUpdatableKernelNode, 0,
		       sizeof(value->deviceUpdatableKernelNode));
		return CUDA_SUCCESS;
	default:
		return get_hint(&hints, OF_NODE, id, value);
	}
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
				       const CUkernelNodeAttrValue *value)
{
	struct hints hints;
	gpu_work work;

	TRY(value ? read_node(node, &work, &hints) : CUDA_ERROR_INVALID_VALUE);
	if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE || id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
	    id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
		TRY(launch_read_attribute(id, value, &work.launch.shape));
	else
		TRY(set_hint(&hints, OF_NODE, id, value));
	return write_node(node, &work, &hints);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from)
{
	struct hints hints;
	gpu_work work, model;

	TRY(graph_node_work(to, GPU_WORK_LAUNCH, &work) ?: read_node(from, &model, &hints));
	if (work.launch.context != model.launch.context)
		return CUDA_ERROR_INVALID_VALUE;
	graph_copy_shape_attributes(&work.launch.shape, &model.launch.shape);
	return write_node(to, &work, &hints);
}

static CUresult make_edges_programmatic(CUgraphNode node)
{
	static const CUgraphEdgeData edge = { .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
					      .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC };
	gpu_node_info info;
	gpu_work work;

	TRY(graph_result(gpu_node_describe(NODE(node), &info)));
	for (size_t i = 0; i < info.after.count; i++) {
		CUgraphNode parent = (CUgraphNode)info.after.at[i];

		if (!graph_node_work(parent, GPU_WORK_LAUNCH, &work))
			TRY(graph_tag_edges(&parent, &node, 0, &edge, 1));
	}
	return CUDA_SUCCESS;
}

CUresult graph_note_launch(CUstream handle, const CUlaunchConfig *config)
{
	gpu_capture_info info;
	gpu_stream *stream;
	size_t at;

	TRY(stream_get(handle, &stream) ?: result_of(gpu_capture_describe(stream, &info)));
	for (u32 i = 0; info.after.count && i < config->numAttrs; i++) {
		const CUlaunchAttribute *attribute = &config->attrs[i];
		CUgraphNode node = (CUgraphNode)*info.after.at;

		if (!find_kind(attribute->id, OF_NODE, &at))
			TRY(cuGraphKernelNodeSetAttribute(node, attribute->id, &attribute->value));
		else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
			 attribute->value.programmaticStreamSerializationAllowed)
			TRY(make_edges_programmatic(node));
	}
	return CUDA_SUCCESS;
}

/* Streams. An entry goes with a handle, so there are never more of them than streams at once. */

struct stream_hints {
	gpu_stream *stream;
	u64 id; /* of the stream that had the handle when they were set */
	struct hints hints;
};

static void *by_stream;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void start_afresh(void)
{
	by_stream = NULL;
	pthread_mutex_init(&lock, NULL);
}

[[gnu::constructor]] static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh);
}

static int compare_streams(const void *left, const void *right)
{
	const struct stream_hints *a = left, *b = right;

	return (a->stream > b->stream) - (a->stream < b->stream);
}

static CUresult read_stream(CUstream handle, struct stream_hints *entry)
{
	struct stream_hints **found;
	gpu_stream_info info;

	TRY(stream_get(handle, &entry->stream) ?:
		    result_of(gpu_stream_describe(entry->stream, &info)));
	entry->id = info.id;
	pthread_mutex_lock(&lock);
	found = tfind(entry, &by_stream, compare_streams);
	entry->hints = found && (*found)->id == info.id ? (*found)->hints : defaults;
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

static CUresult write_stream(const struct stream_hints *entry)
{
	struct stream_hints *copy = malloc(sizeof(*copy)), **found;

	if (!copy)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*copy = *entry;
	pthread_mutex_lock(&lock);
	found = tsearch(copy, &by_stream, compare_streams);
	if (found)
		**found = *entry;
	if (!found || *found != copy)
		free(copy);
	pthread_mutex_unlock(&lock);
	return found ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult get_attribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value)
{
	struct stream_hints entry;

	if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY && value)
		return cuStreamGetPriority(stream, &value->priority);
	return read_stream(stream, &entry) ?: get_hint(&entry.hints, OF_STREAM, id, value);
}

static CUresult set_attribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value)
{
	struct stream_hints entry;

	if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY && value)
		return stream_get(stream, &entry.stream) ?:
			       result_of(gpu_stream_set_priority(entry.stream,
								 stream_priority(value->priority)));
	TRY(read_stream(stream, &entry) ?: set_hint(&entry.hints, OF_STREAM, id, value));
	return write_stream(&entry);
}

static CUresult copy_attributes(CUstream to, CUstream from)
{
	struct stream_hints entry, model;
	CUstreamAttrValue value;

	TRY(get_attribute(from, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
	TRY(set_attribute(to, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
	TRY(read_stream(to, &entry) ?: read_stream(from, &model));
	entry.hints = model.hints;
	return write_stream(&entry);
}

DRIVER_TWINS(cuStreamGetAttribute, _ptsz,
	     (CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value),
	     get_attribute(or_default(stream), id, value))
DRIVER_TWINS(cuStreamSetAttribute, _ptsz,
	     (CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value),
	     set_attribute(or_default(stream), id, value))
DRIVER_TWINS(cuStreamCopyAttributes, _ptsz, (CUstream to, CUstream from),
	     copy_attributes(or_default(to), or_default(from)))

/* No window keeps lines in the cache, so there are none to reset. */
CUresult cuCtxResetPersistingL2Cache(void)
{
	CUcontext context;

	return context_get(&context);
}
