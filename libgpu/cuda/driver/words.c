// SPDX-License-Identifier: MIT
/* Stream memory operations: writing words and waiting for them, also as a graph's node. */
#include "libgpu/cuda/driver/graph.h"

static_assert(GPU_WORD_EQUAL - GPU_WORD_AT_LEAST == CU_STREAM_WAIT_VALUE_EQ &&
		      GPU_WORD_ANY_CLEAR - GPU_WORD_AT_LEAST == CU_STREAM_WAIT_VALUE_NOR,
	      "the comparisons are in CUDA's order");

static const CUstreamBatchMemOpType operations[2][2] = {
	{ CU_STREAM_MEM_OP_WAIT_VALUE_32, CU_STREAM_MEM_OP_WAIT_VALUE_64 },
	{ CU_STREAM_MEM_OP_WRITE_VALUE_32, CU_STREAM_MEM_OP_WRITE_VALUE_64 },
};

/* A write has the layout of a wait. Each operation is a barrier already, so that adds no word. */
static CUresult read_operation(const CUstreamBatchMemOpParams *params, gpu_word *words,
			       size_t *count)
{
	const CUstreamBatchMemOpType type = params->operation;
	const bool writes = type == operations[1][0] || type == operations[1][1];
	const bool is_wide = type == operations[writes][1];
	const u32 flags = params->waitValue.flags;

	if (type == CU_STREAM_MEM_OP_BARRIER)
		return CUDA_SUCCESS;
	if (type == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
	    (type == operations[0][is_wide] && flags & CU_STREAM_WAIT_VALUE_FLUSH))
		return heddle_unsupported("flushing remote writes");
	if (type != operations[writes][is_wide] ||
	    flags > (writes ? CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER : CU_STREAM_WAIT_VALUE_NOR))
		return CUDA_ERROR_INVALID_VALUE;
	words[(*count)++] =
		(gpu_word){ writes ? GPU_WORD_WRITE : GPU_WORD_AT_LEAST + flags,
			    is_wide ? sizeof(u64) : sizeof(u32), (void *)params->waitValue.address,
			    is_wide ? params->waitValue.value64 : params->waitValue.value };
	return CUDA_SUCCESS;
}

CUresult graph_words_work(const CUDA_BATCH_MEM_OP_NODE_PARAMS *params, struct node_work *work)
{
	if (!params || params->flags || !params->count || params->count > MAX_WORDS ||
	    !params->paramArray)
		return CUDA_ERROR_INVALID_VALUE;
	work->what = (gpu_work){ GPU_WORK_WORDS, .words = { work->words, 0 } };
	for (u32 i = 0; i < params->count; i++)
		TRY(read_operation(&params->paramArray[i], work->words, &work->what.words.count));
	return CUDA_SUCCESS;
}

static CUresult add_batch(CUstream handle, unsigned int count, CUstreamBatchMemOpParams *array,
			  unsigned int flags)
{
	const CUDA_BATCH_MEM_OP_NODE_PARAMS params = { NULL, count, array, flags };
	struct node_work work;
	gpu_stream *stream;

	TRY(stream_get(handle, &stream) ?: graph_words_work(&params, &work));
	return result_of(gpu_stream_add(stream, &work.what));
}

#define VERSIONS(name, params, result)            \
	DRIVER_TWINS(name, _ptsz, params, result) \
	DRIVER_TWINS(name##_v2, _ptsz, params, result)

#define ONE_WORD(name, type, kind, member)                                                        \
	VERSIONS(name, (CUstream stream, CUdeviceptr address, type number, unsigned int flags),   \
		 add_batch(or_default(stream), 1,                                                 \
			   &(CUstreamBatchMemOpParams){ .waitValue = { CU_STREAM_MEM_OP_##kind,   \
								       address, .member = number, \
								       .flags = flags } },        \
			   0))

ONE_WORD(cuStreamWaitValue32, cuuint32_t, WAIT_VALUE_32, value)
ONE_WORD(cuStreamWaitValue64, cuuint64_t, WAIT_VALUE_64, value64)
ONE_WORD(cuStreamWriteValue32, cuuint32_t, WRITE_VALUE_32, value)
ONE_WORD(cuStreamWriteValue64, cuuint64_t, WRITE_VALUE_64, value64)
VERSIONS(cuStreamBatchMemOp,
	 (CUstream stream, unsigned int count, CUstreamBatchMemOpParams *array, unsigned int flags),
	 add_batch(or_default(stream), count, array, flags))

/* The array has to outlast the call, so it is kept as the node's note. */
CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
	CUstreamBatchMemOpParams array[MAX_WORDS] = { 0 };
	const void *note;
	gpu_work work;
	size_t size, old_size;

	TRY(graph_node_work(node, GPU_WORK_WORDS, &work));
	if (work.words.count > MAX_WORDS)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < work.words.count; i++) {
		const gpu_word *word = &work.words.at[i];
		bool writes = word->action == GPU_WORD_WRITE;

		array[i].operation = operations[writes][word->width == sizeof(u64)];
		array[i].waitValue.address = (CUdeviceptr)word->pointer;
		array[i].waitValue.value64 = word->value;
		array[i].waitValue.flags = writes ? 0 : word->action - GPU_WORD_AT_LEAST;
	}
	size = work.words.count * sizeof(*array);
	TRY(graph_result(gpu_node_note(NODE(node), &note, &old_size)));
	if (!note || size != old_size || memcmp((char *)array, note, size) != 0)
		TRY(graph_result(gpu_node_set_note(NODE(node), array, size) ?:
					 gpu_node_note(NODE(node), &note, &size)));
	return answer(params, ((CUDA_BATCH_MEM_OP_NODE_PARAMS){ current_context, work.words.count,
								(void *)note, 0 }));
}
