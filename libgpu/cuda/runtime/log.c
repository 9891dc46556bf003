// SPDX-License-Identifier: MIT
/* The error log, which is the driver's. */
#include "libgpu/cuda/runtime/runtime.h"

#if CUDART_VERSION >= 13000
FORWARD(cudaLogsRegisterCallback,
	(cudaLogsCallback_t function, void *data, cudaLogsCallbackHandle *handle),
	cuLogsRegisterCallback((CUlogsCallback)function, data, handle))
FORWARD(cudaLogsUnregisterCallback, (cudaLogsCallbackHandle handle),
	cuLogsUnregisterCallback(handle))
FORWARD(cudaLogsCurrent, (cudaLogIterator * iterator, unsigned int flags),
	cuLogsCurrent(iterator, flags))
FORWARD(cudaLogsDumpToFile, (cudaLogIterator * iterator, const char *path, unsigned int flags),
	cuLogsDumpToFile(iterator, path, flags))
FORWARD(cudaLogsDumpToMemory,
	(cudaLogIterator * iterator, char *buffer, size_t *size, unsigned int flags),
	cuLogsDumpToMemory(iterator, buffer, size, flags))
#endif
