// SPDX-License-Identifier: MIT
/*
 * The kernels and variables that nvcc's constructors register, by their host addresses.
 *
 * Registration only fills a hash table. libgpu first hears of a binary when it is used.
 *
 * Readers take no lock. A slot's key never changes once it is set, and an unregistered symbol
 * leaves its key behind. A table that has been outgrown is kept, since a reader may be in it; all
 * such tables together are smaller than the newest. The table is whole at every moment, so the
 * child of a fork() only needs a new lock.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "libgpu/cuda/runtime/runtime.h"

enum symbol_kind {
	KERNEL,
	HANDLE, /* a kernel's, once it has one; the name is its stub */
	VARIABLE,
	MANAGED_POINTER, /* the key is where host code looks for a __managed__ variable's address */
};

struct symbol {
	struct symbol *next;
	struct binary *binary;
	const void *key;
	const char *name;
	enum symbol_kind kind;
	gpu_kernel *_Atomic kernel;
};

struct binary {
	const void *wrapper; /* nvcc's, around the fat binary */
	gpu_module *_Atomic module;
	struct symbol *symbols;
};

struct table {
	struct table *outgrown;
	size_t size, used;
	struct slot {
		const void *_Atomic key;
		struct symbol *_Atomic symbol;
	} slots[];
};

enum {
	FIRST_TABLE_SIZE = 128
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table *_Atomic symbols;
static atomic_bool exiting;

static void renew_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, renew_lock);
}

/* The slot that has @key, or else the empty one where it belongs. */
static struct slot *probe(struct table *table, const void *key)
{
	for (size_t at = (uintptr_t)key * 0x9e3779b97f4a7c15 >> 32;; at++) {
		struct slot *slot = &table->slots[at & (table->size - 1)];
		const void *found = slot->key;

		if (found == key || !found)
			return slot;
	}
}

static struct symbol *find(const void *key)
{
	struct table *table = symbols;
	struct slot *slot = table ? probe(table, key) : NULL;

	return slot && slot->key == key && key ? slot->symbol : NULL;
}

/* Each file that uses a template kernel registers the same stub. The first one stays. */
static void insert_locked(struct table *table, struct symbol *symbol)
{
	struct slot *slot = probe(table, symbol->key);

	if (slot->symbol)
		return;
	table->used += !slot->key;
	atomic_store_explicit(&slot->symbol, symbol, memory_order_release);
	atomic_store_explicit(&slot->key, symbol->key, memory_order_release);
}

static bool make_room_locked(void)
{
	struct table *old = symbols, *table;
	size_t size = old ? 2 * old->size : FIRST_TABLE_SIZE;

	if (old && old->used < old->size / 2)
		return true;
	table = calloc(1, sizeof(*table) + size * sizeof(table->slots[0]));
	if (!table)
		return false;
	table->outgrown = old;
	table->size = size;
	for (size_t i = 0; old && i < old->size; i++)
		if (old->slots[i].symbol)
			insert_locked(table, old->slots[i].symbol);
	symbols = table;
	return true;
}

static void add_symbol(void **handle, const void *key, const char *name, enum symbol_kind kind)
{
	struct binary *binary = (struct binary *)handle;
	struct symbol *symbol = malloc(sizeof(*symbol));

	pthread_mutex_lock(&lock);
	if (binary && symbol && make_room_locked()) {
		*symbol = (struct symbol){ binary->symbols, binary, key, name, kind, NULL };
		binary->symbols = symbol;
		insert_locked(symbols, symbol);
	} else {
		free(symbol);
		set_error(cudaErrorMemoryAllocation);
	}
	pthread_mutex_unlock(&lock);
}

void **__cudaRegisterFatBinary(void *wrapper)
{
	struct binary *binary = calloc(1, sizeof(*binary));

	if (binary)
		binary->wrapper = wrapper;
	return (void **)binary;
}

void __cudaRegisterFatBinaryEnd(__unused void **handle)
{
}

void __cudaRegisterFunction(void **handle, const char *stub, __unused char *device_function,
			    const char *name, __unused int thread_limit, __unused uint3 *thread,
			    __unused uint3 *block, __unused dim3 *block_size,
			    __unused dim3 *grid_size, __unused int *warp_size)
{
	add_symbol(handle, stub, name, KERNEL);
}

void __cudaRegisterVar(void **handle, char *shadow, __unused char *device_address, const char *name,
		       __unused int external, __unused size_t size, __unused int constant,
		       __unused int global)
{
	add_symbol(handle, shadow, name, VARIABLE);
}

void __cudaRegisterManagedVar(void **handle, void **host_pointer, __unused char *device_address,
			      const char *name, __unused int external, __unused size_t size,
			      __unused int constant, __unused int global)
{
	add_symbol(handle, host_pointer, name, MANAGED_POINTER);
}

/* Called by dlclose() and by exit(). At exit, other threads may still be launching. */
void __cudaUnregisterFatBinary(void **handle)
{
	struct binary *binary = (struct binary *)handle;

	if (!binary || exiting)
		return;
	for (const struct symbol *symbol = binary->symbols; symbol; symbol = symbol->next)
		if (symbol->kind == MANAGED_POINTER)
			managed_stop((CUdeviceptr *)symbol->key);
	pthread_mutex_lock(&lock);
	while (binary->symbols) {
		struct symbol *symbol = binary->symbols;
		struct slot *slot = probe(symbols, symbol->key);

		if (slot->symbol == symbol)
			slot->symbol = NULL;
		binary->symbols = symbol->next;
		free(symbol);
	}
	pthread_mutex_unlock(&lock);
	if (binary->module)
		gpu_module_destroy(binary->module);
	free(binary);
}

static void note_exit(void)
{
	exiting = true;
}

static CUresult get_module(struct binary *binary, gpu_module **module)
{
	gpu_module *first = NULL;
	gpu_status status;

	*module = binary->module;
	if (*module)
		return CUDA_SUCCESS;
	status = gpu_module_register(binary->wrapper, 0, module);
	if (status)
		return heddle_error(status);
	if (atomic_compare_exchange_strong(&binary->module, &first, *module)) {
		/* This follows the binary's own atexit(), so it runs before that unregisters it. */
		atexit(note_exit);
	} else {
		gpu_module_destroy(*module);
		*module = first;
	}
	return CUDA_SUCCESS;
}

static CUresult resolve_kernel(struct symbol *symbol, CUfunction *kernel)
{
	gpu_module *module;
	CUresult result = get_module(symbol->binary, &module);

	result = result ?: cuModuleGetFunction(kernel, (CUmodule)module, symbol->name);
	if (result)
		return result;
	add_symbol((void **)symbol->binary, *kernel, symbol->key, HANDLE);
	symbol->kernel = (gpu_kernel *)*kernel;
	return CUDA_SUCCESS;
}

CUresult registry_kernel(const void *function, CUfunction *kernel)
{
	struct symbol *symbol = find(function);

	if (!symbol || symbol->kind != KERNEL) {
		*kernel = (CUfunction)function;
		return CUDA_SUCCESS;
	}
	*kernel = (CUfunction)symbol->kernel;
	return *kernel ? CUDA_SUCCESS : resolve_kernel(symbol, kernel);
}

const void *registry_stub(const void *kernel)
{
	const struct symbol *symbol = find(kernel);

	return symbol && symbol->kind == HANDLE ? symbol->name : kernel;
}

CUresult registry_variable(const void *shadow, CUdeviceptr *address, size_t *size)
{
	struct symbol *symbol = find(shadow) ?: find(managed_key(shadow));
	gpu_module *module;
	CUresult result;

	if (!symbol || symbol->kind == KERNEL || symbol->kind == HANDLE)
		return (CUresult)cudaErrorInvalidSymbol;
	result = get_module(symbol->binary, &module);
	result = result ?: cuModuleGetGlobal_v2(address, size, (CUmodule)module, symbol->name);
	return result == CUDA_ERROR_NOT_FOUND ? (CUresult)cudaErrorInvalidSymbol : result;
}

/* Host code calls this before it first touches a __managed__ variable. */
char __cudaInitModule(void **handle)
{
	struct binary *binary = (struct binary *)handle;

	for (struct symbol *symbol = binary ? binary->symbols : NULL; symbol; symbol = symbol->next)
		if (symbol->kind == MANAGED_POINTER &&
		    CALL(managed_start((CUdeviceptr *)symbol->key)))
			return false;
	return true;
}
