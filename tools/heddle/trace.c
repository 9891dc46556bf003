// SPDX-License-Identifier: MIT
/* Runs a program with memory to record in, waits for it, and writes out what it recorded. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/util/io.h"
#include "tools/heddle/heddle.h"
#include "tools/heddle/timeline.h"
#include "tools/heddle/tracepoints.h"

static const char usage[] =
	"Usage: heddle trace [-o FILE] [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"Run a program as `heddle run` does, and write a timeline that Perfetto opens.\n\n"
	"  -o, --output FILE   the default is trace.json; with -, the program's own output\n"
	"                      goes to stderr\n"
	"  --buffer MIB        the most memory to record in; the default is 1024\n"
	"  --device D          nvidia, drm or cpu; the default is the best one present\n"
	"  --force             run a program even if it seems to need NVIDIA's own driver\n";

struct session {
	const char *path;
	bool force, to_stdout, created;
	int output;
	u64 size;
	struct trace_header *header;
};

/* Before the run, so that a bad path wastes none. An old trace stays until there is a new one. */
static void open_output(struct session *session)
{
	session->to_stdout = !strcmp(session->path, "-");
	session->created = !session->to_stdout && access(session->path, F_OK);
	session->output = session->to_stdout ?
				  STDOUT_FILENO :
				  open(session->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (session->output < 0 || (session->to_stdout && write(STDOUT_FILENO, "", 0) < 0))
		err(EXIT_CANNOT_PREPARE, "cannot write %s", session->path);
}

static void create_buffer(struct session *session)
{
	int fd = memfd_create_fixed("heddle-trace", session->size);

	if (fd < 0)
		err(EXIT_CANNOT_PREPARE, "cannot make memory to record in");
	session->header = mmap(NULL, session->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (session->header == MAP_FAILED)
		err(EXIT_CANNOT_PREPARE, "cannot map memory to record in (see --buffer)");
	*session->header = (struct trace_header){ TRACE_MAGIC, session->size, TRACE_PAGE, 0 };
	publish_descriptor(TRACE_VARIABLE, fd);
}

static void write_trace(const struct session *session, u64 start, struct tracepoints *tracepoints)
{
	u64 used = session->header->used;
	FILE *to = need(fdopen(session->output, "w"));
	struct timeline timeline;
	struct stat status;

	timeline_load(&timeline, session->header,
		      align_down(min_u64(used, session->size), TRACE_PAGE), start, now_ns());
	if (!session->to_stdout && !fstat(session->output, &status) && S_ISREG(status.st_mode) &&
	    ftruncate(session->output, 0))
		err(EXIT_CANNOT_PREPARE, "cannot write %s", session->path);
	timeline_write(&timeline, tracepoints, to);
	timeline_summarize(&timeline, stderr);
	if (used > session->size)
		warnx("the buffer filled up, so the trace ends early: see --buffer");
	else if (timeline.untimed)
		warnx("%zu kernels and copies have no times, for lack of memory to pin: see ulimit -l",
		      timeline.untimed);
	timeline_free(&timeline);
	if (ferror(to) || fclose(to))
		err(EXIT_CANNOT_PREPARE, "cannot write %s", session->path);
}

static int trace(struct session *session, char **argv)
{
	struct tracepoints tracepoints;
	bool has_tracepoints;
	int status;
	u64 start;

	create_buffer(session);
	open_output(session);
	start = now_ns();
	has_tracepoints = tracepoints_start(&tracepoints);
	status = run_and_wait(argv, session->force, session->to_stdout);
	if (has_tracepoints)
		tracepoints_stop(&tracepoints);

	if (session->header->processes || status < EXIT_CANNOT_PREPARE || status > EXIT_NOT_FOUND)
		write_trace(session, start, has_tracepoints ? &tracepoints : NULL);
	else if (session->created)
		unlink(session->path);
	return status;
}

int trace_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "buffer", required_argument, NULL, 'b' },
		{ "device", required_argument, NULL, 'd' },
		{ "force", no_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	struct session session = { .path = "trace.json", .size = GiB };

	for (int option; (option = getopt_long(argc, argv, "+d:fho:", options, NULL)) != -1;) {
		if (option == 'b')
			session.size = MiB * (u64)parse_number("--buffer", optarg, 1,
							       TRACE_MAX_SIZE >> 20);
		else if (option == 'd')
			choose_device(optarg);
		else if (option == 'f')
			session.force = true;
		else if (option == 'o')
			session.path = optarg;
		else
			return show_usage(usage, option == 'h');
	}
	return optind < argc ? trace(&session, argv + optind) : show_usage(usage, false);
}
