// SPDX-License-Identifier: MIT
/* What the subcommands share. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/heddle/heddle.h"

int show_usage(const char *usage, bool asked)
{
	fputs(usage, asked ? stdout : stderr);
	return asked ? EXIT_SUCCESS : EXIT_USAGE;
}

double parse_number(const char *option, const char *text, double least, double most)
{
	char *end;
	double number = strtod(text, &end);

	if (*end || !(number >= least && number <= most))
		errx(EXIT_USAGE, "%s takes a number from %g to %g, not \"%s\"", option, least, most,
		     text);
	return number;
}

void flush_output(const char *what)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write %s", what);
}

void *need(void *pointer)
{
	if (!pointer)
		errx(EXIT_FAILURE, "out of memory");
	return pointer;
}

void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : need(reallocarray(array, count ? 2 * count : 1, size));
}
