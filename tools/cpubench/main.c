// SPDX-License-Identifier: MIT
/*
 * The software GPU beside OpenCL runtimes for the CPU. Each contender is a process of its own that
 * times what it is asked to. They take turns, so that other load on the machine falls on all alike,
 * and each figure is the least of its turns. Every result is checked first.
 *
 * With -g, it is Heddle's OpenCL beside other OpenCL drivers on a real GPU. Each grid is then
 * repeated in its third dimension, so that the kernel outweighs its launch.
 */
#include <err.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "tools/cpubench/cpubench.h"

#define USAGE "usage: heddle-cpubench [-g] [-r ROUNDS] [-k KERNEL] [NAME=OPENCL_LIBRARY]..."
#define MAX_CONTENDERS 8
#define TURN_NS 20000000
/* Long enough for the last contender's threads to stop spinning. */
#define PAUSE_US 10000
#define SAMPLES 256
#define COLD_ROUNDS 3
#define GPU_REPEATS 512
#define MAX_OWN 2

struct contender {
	const char *name, *library;
	int socket;
	pid_t pid;
	double best, worst; /* of its turns at the current task */
	double log_ratios[MAX_OWN], least_ratio[MAX_OWN]; /* to each of Heddle's own */
};

struct request {
	enum {
		TIME_KERNEL,
		TIME_START,
		TIME_COMPILE
	} task;
	u32 workload;
};

struct loaded {
	const struct workload *workload;
	union word *inputs[MAX_INPUTS];
	void *buffers[MAX_INPUTS + 1];
	u32 count;
};

static struct contender contenders[MAX_CONTENDERS]; /* Heddle's own come first */
static u32 contender_count, own_count, rounds = 10;
static bool on_gpu;
static char scratch[] = "/tmp/heddle-cpubench-XXXXXX";

char *read_installed(const char *name)
{
	char path[PATH_MAX], *text = NULL;
	FILE *file = install_path(name, path) ? NULL : fopen(path, "r");
	size_t size;

	if (!file || getdelim(&text, &size, 0, file) < 0)
		err(1, "cannot read %s", name);
	fclose(file);
	return text;
}

static union word *words(u32 count)
{
	union word *array = calloc(count, sizeof(*array));

	if (!array)
		err(1, "calloc");
	return array;
}

static void load(const struct runtime *runtime, struct loaded *loaded,
		 const struct workload *workload)
{
	union word *zeros = words(workload->outputs);

	for (u32 i = 0; i < loaded->count; i++) {
		runtime->release(loaded->buffers[i]);
		if (i + 1 < loaded->count)
			free(loaded->inputs[i]);
	}
	*loaded = (struct loaded){ .workload = workload };
	for (u32 i = 0; i < MAX_INPUTS && workload->inputs[i].count; i++) {
		const struct input *input = &workload->inputs[i];

		loaded->inputs[i] = words(input->count);
		for (u32 j = 0; j < input->count; j++)
			loaded->inputs[i][j] = input->make(j);
		loaded->buffers[loaded->count++] =
			runtime->buffer(loaded->inputs[i], input->count * sizeof(*zeros));
	}
	loaded->buffers[loaded->count++] =
		runtime->buffer(zeros, workload->outputs * sizeof(*zeros));
	runtime->select(workload, loaded->buffers, loaded->count);
	free(zeros);
}

static void check_results(const struct runtime *runtime, const struct loaded *loaded)
{
	const struct workload *workload = loaded->workload;
	union word *out = words(workload->outputs);

	runtime->run(workload->grid, 1);
	runtime->read(out, loaded->buffers[loaded->count - 1], workload->outputs * sizeof(*out));
	for (u64 i = 0; workload->expect && i < min_u64(SAMPLES, workload->outputs); i++) {
		u32 at = workload->outputs - 1 - i * 2654435761u % workload->outputs;
		double want = workload->expect(loaded->inputs, workload->n, at);
		double got = workload->integers ? (double)out[at].i : out[at].f;

		if (!isnan(want) &&
		    !(fabs(got - want) <= (workload->integers ? 0 : 1e-4 * (1 + fabs(want)))))
			errx(1, "%s: output %u is %g, not %g", workload->name, at, got, want);
	}
	free(out);
}

static double time_run(const struct runtime *runtime, const u32 grid[2])
{
	u64 start = now_ns();

	runtime->run(grid, on_gpu ? GPU_REPEATS : 1);
	return now_ns() - start;
}

static double time_kernel(const struct runtime *runtime, const struct workload *workload)
{
	static struct loaded loaded;
	double best = INFINITY;
	u32 runs = 0;

	if (!loaded.workload)
		runtime->open();
	if (loaded.workload != workload) {
		load(runtime, &loaded, workload);
		check_results(runtime, &loaded);
	}
	for (u64 end = now_ns() + TURN_NS; runs < 2 || now_ns() < end; runs++)
		best = fmin(best, time_run(runtime, workload->grid));
	return best;
}

/* From a new process to one block of each of the first @count kernels, less making their data. */
static double time_start(const struct runtime *runtime, u32 count)
{
	struct loaded loaded = {};
	u64 start = now_ns();
	double total;

	runtime->open();
	total = now_ns() - start;
	for (u32 i = 0; i < count; i++) {
		load(runtime, &loaded, &workloads[i]);
		total += time_run(runtime, (u32[]){ 1, 1 });
	}
	return total;
}

static void serve(const struct contender *contender, int socket)
{
	const struct runtime *runtime = contender->library ? &opencl_runtime : &heddle_runtime;
	struct request request;

	while (read(socket, &request, sizeof(request)) == sizeof(request)) {
		double ns = request.task == TIME_KERNEL ?
				    time_kernel(runtime, &workloads[request.workload]) :
				    time_start(runtime,
					       request.task == TIME_START ? 1 : workload_count);

		if (write(socket, &ns, sizeof(ns)) != sizeof(ns))
			break;
	}
	_exit(0);
}

/* Processes with the same @cache share their compiled code. */
static void start(struct contender *contender, u32 cache)
{
	char path[sizeof(scratch) + 32];
	int sockets[2];

	fflush(stdout);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		err(1, "socketpair");
	contender->pid = fork();
	if (contender->pid < 0)
		err(1, "cannot start %s", contender->name);
	contender->socket = sockets[!contender->pid];
	close(sockets[!!contender->pid]);
	if (contender->pid)
		return;
	snprintf(path, sizeof(path), "%s/%td-%u", scratch, contender - contenders, cache);
	if (!on_gpu) {
		setenv("XDG_CACHE_HOME", path, 1);
		setenv("HEDDLE_DEVICE", "cpu", 1);
	}
	if (contender->library)
		setenv("OCL_ICD_VENDORS", contender->library, 1);
	program_invocation_short_name = (char *)contender->name;
	serve(contender, contender->socket);
}

static void stop(struct contender *contender)
{
	shutdown(contender->socket, SHUT_RDWR);
	close(contender->socket);
	waitpid(contender->pid, NULL, 0);
}

static void measure(struct request request, u32 count)
{
	for (u32 turn = 0; turn < count * contender_count; turn++) {
		struct contender *c = &contenders[turn % contender_count];
		double ns;

		if (request.task != TIME_KERNEL)
			start(c, request.task == TIME_COMPILE ? 1 + turn : 0);
		usleep(PAUSE_US);
		if (write(c->socket, &request, sizeof(request)) != sizeof(request) ||
		    read(c->socket, &ns, sizeof(ns)) != sizeof(ns))
			errx(1, "%s failed", c->name);
		if (request.task != TIME_KERNEL)
			stop(c);
		c->best = turn < contender_count ? ns : fmin(c->best, ns);
		c->worst = turn < contender_count ? ns : fmax(c->worst, ns);
	}
}

#define for_each_pair(own, peer)                  \
	for (u32 own = 0; own < own_count; own++) \
		for (u32 peer = own_count; peer < contender_count; peer++)

static void print_row(const char *name, const char *kind, double unit)
{
	double spread = 1;

	printf("%-14s %-15s", name, kind);
	for (u32 i = 0; i < contender_count; i++) {
		printf(" %9.3f", contenders[i].best / unit);
		spread = fmax(spread, contenders[i].worst / contenders[i].best);
	}
	for_each_pair(own, peer)
		printf(" %12.2fx", contenders[peer].best / contenders[own].best);
	printf(" %8.2fx\n", spread);
}

static void compare_kernels(const char *only)
{
	u32 count = 0;

	printf("%-30s", "ms, then Heddle's speed-up");
	for (u32 i = 0; i < contender_count; i++)
		printf(" %9s", contenders[i].name);
	for_each_pair(own, peer)
		printf(" %6.6s:%-6.6s", contenders[own].name, contenders[peer].name);
	printf(" %9s\n", "spread");
	for (u32 i = 1; i < workload_count; i++) {
		if (only && strcmp(only, workloads[i].name) != 0)
			continue;
		measure((struct request){ TIME_KERNEL, i }, rounds);
		print_row(workloads[i].name, workloads[i].kind, 1e6);
		for_each_pair(own, peer) {
			struct contender *c = &contenders[peer];
			double ratio = c->best / contenders[own].best;

			c->log_ratios[own] += log(ratio);
			c->least_ratio[own] = count ? fmin(c->least_ratio[own], ratio) : ratio;
		}
		count++;
	}
	if (!count)
		errx(2, "no kernel is named %s", only);
	for_each_pair(own, peer)
		printf("%s against %s: geometric mean %.2fx, least %.2fx\n", contenders[own].name,
		       contenders[peer].name, exp(contenders[peer].log_ratios[own] / count),
		       contenders[peer].least_ratio[own]);
}

static int remove_one(const char *path, __unused const struct stat *status, __unused int type,
		      __unused struct FTW *walk)
{
	return remove(path);
}

static pid_t parent;

static void remove_scratch(void)
{
	if (getpid() == parent)
		nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void add_contender(const char *name, const char *library)
{
	if (contender_count == MAX_CONTENDERS)
		errx(2, USAGE);
	contenders[contender_count++] = (struct contender){ .name = name, .library = library };
}

int main(int argc, char **argv)
{
	static char own_library[PATH_MAX];
	const char *only = NULL;

	for (int option; (option = getopt(argc, argv, "gr:k:")) != -1;) {
		if (option == 'g')
			on_gpu = true;
		else if (option == 'k')
			only = optarg;
		else if (option == 'r')
			rounds = strtoul(optarg, NULL, 10);
		else
			errx(2, USAGE);
	}
	if (!rounds || rounds > 10000)
		errx(2, USAGE);
	if (install_path("libheddle-opencl.so.1", own_library))
		errx(1, "%s", diag_get());
	if (!on_gpu)
		add_contender("CUDA", NULL);
	add_contender("OpenCL", own_library);
	own_count = contender_count;
	for (; optind < argc; optind++) {
		char *library = argv[optind], *name = strsep(&library, "=");

		if (!library)
			errx(2, USAGE);
		add_contender(name, library);
	}
	if (!mkdtemp(scratch))
		err(1, "cannot make a folder in /tmp");
	parent = getpid();
	atexit(remove_scratch);

	for (u32 i = 0; i < contender_count; i++)
		start(&contenders[i], 0);
	compare_kernels(only);
	if (!only && !on_gpu) {
		measure((struct request){ TIME_KERNEL, 0 }, rounds);
		print_row("launch, wait", "microseconds", 1e3);
	}
	for (u32 i = 0; i < contender_count; i++)
		stop(&contenders[i]);
	if (only || on_gpu)
		return 0;
	measure((struct request){ TIME_COMPILE, 0 }, min_u64(rounds, COLD_ROUNDS));
	print_row("cold compile", "all kernels", 1e6);
	measure((struct request){ TIME_START, 0 }, rounds);
	print_row("cached start", "first result", 1e6);
	return 0;
}
