// SPDX-License-Identifier: MIT
/*
 * Build options. They are split at white space. As in a shell, double quotes and backslashes keep
 * a word together. Single quotes do so only in an include path: -DC='a' defines a character.
 */
#include <ctype.h>

#include "libgpu/opencl/compiler/compiler.h"

enum use {
	COMPILES = 1 << 0,
	LINKS = 1 << 1,
	FOR_CLANG = 1 << 2 | COMPILES, /* which takes it as it is */
};

#define FUSE "-ffp-contract=fast-honor-pragmas"
#define RELAXED (OPTION_RELAXED_MATH | OPTION_FLUSH)

static const struct option {
	const char *name;
	enum use use;
	enum option_flags flags;
	const char *implies; /* for clang */
} options[] = {
	{ "-w", FOR_CLANG, 0, NULL },
	{ "-Werror", FOR_CLANG, 0, NULL },
	{ "-g", COMPILES, 0, "-debug-info-kind=line-directives-only" },
	{ "-cl-std=CL1.0", FOR_CLANG, 0, NULL },
	{ "-cl-std=CL1.1", FOR_CLANG, 0, NULL },
	{ "-cl-std=CL1.2", FOR_CLANG, 0, NULL },
	/* Devices do not list it, since pipes and enqueue_kernel() are missing. */
	{ "-cl-std=CL2.0", FOR_CLANG, 0, NULL },
	{ "-cl-std=CL3.0", FOR_CLANG, OPTION_VERSION_3, NULL },
	{ "-cl-kernel-arg-info", COMPILES, 0, NULL },
	{ "-cl-single-precision-constant", FOR_CLANG, 0, NULL },
	{ "-cl-fp32-correctly-rounded-divide-sqrt", FOR_CLANG, OPTION_EXACT_DIVISION, NULL },
	{ "-cl-opt-disable", COMPILES, OPTION_NO_OPTIMISING, NULL },
	{ "-cl-strict-aliasing", COMPILES, 0, NULL },
	{ "-cl-uniform-work-group-size", FOR_CLANG, OPTION_UNIFORM, NULL },
	{ "-cl-mad-enable", FOR_CLANG, 0, FUSE },
	{ "-cl-no-signed-zeros", FOR_CLANG | LINKS, 0, NULL },
	{ "-cl-no-signed-zeroes", COMPILES | LINKS, 0, "-cl-no-signed-zeros" },
	{ "-cl-finite-math-only", FOR_CLANG | LINKS, 0, NULL },
	{ "-cl-unsafe-math-optimizations", FOR_CLANG | LINKS, RELAXED, FUSE },
	{ "-cl-fast-relaxed-math", FOR_CLANG | LINKS, RELAXED, FUSE },
	{ "-cl-denorms-are-zero", COMPILES | LINKS, OPTION_FLUSH, NULL },
	{ "-cl-no-subgroup-ifp", COMPILES | LINKS, 0, NULL },
	{ "-create-library", LINKS, OPTION_LIBRARY, NULL },
	{ "-enable-link-options", LINKS, OPTION_LINK_OPTIONS, NULL },
};

static const char *skip_space(const char *text)
{
	while (isspace((u8)*text))
		text++;
	return text;
}

/* Add a word to the string that is growing in the job's memory. */
static bool grow_word(struct job *job, const char **text, bool is_path)
{
	const char *at = *text;
	char quote = 0;

	for (; *at && (quote || !isspace((u8)*at)); at++) {
		if (quote ? *at == quote : *at == '"' || (is_path && *at == '\'' && at == *text)) {
			quote = quote ? 0 : *at;
			continue;
		}
		if (*at == '\\' && quote != '\'' && (at[1] == '"' || (!quote && at[1] == ' ')))
			at++;
		obstack_1grow(&job->memory, *at);
	}
	*text = at;
	return !quote || job_error(job, "a quotation in the options has no end");
}

/* A path with spaces is often left unquoted, and what follows it cannot be anything else. */
static char *take_word(struct job *job, const char **text, bool is_path)
{
	bool whole = grow_word(job, text, is_path);
	const char *next;
	char *word;

	while (whole && is_path && *(next = skip_space(*text)) && *next != '-') {
		obstack_grow(&job->memory, *text, next - *text);
		*text = next;
		whole = grow_word(job, text, false);
	}
	obstack_1grow(&job->memory, '\0');
	word = job_finish(job);
	return whole ? word : NULL;
}

static bool take_valued(struct job *job, const char **text)
{
	char letter = (*text)[1], *value;

	*text = skip_space(*text + 2);
	value = take_word(job, text, letter == 'I');
	if (!value)
		return false;
	if (!*value)
		return job_error(job, "the option -%c needs a value", letter);
	obstack_ptr_grow(&job->arguments, job_print(job, "-%c", letter));
	obstack_ptr_grow(&job->arguments, value);
	return true;
}

static bool take_plain(struct job *job, const char **text, enum use use)
{
	char *word = take_word(job, text, false);

	if (!word)
		return false;
	for (const struct option *o = options; o < options + ARRAY_SIZE(options); o++) {
		if (strcmp(word, o->name) != 0 || !(o->use & use))
			continue;
		if (has_prefix(word, "-cl-std="))
			job->flags &= ~OPTION_VERSION_3;
		job->flags |= o->flags;
		if ((o->use & FOR_CLANG) == FOR_CLANG)
			obstack_ptr_grow(&job->arguments, o->name);
		if (o->implies)
			obstack_ptr_grow(&job->arguments, o->implies);
		return true;
	}
	return job_error(job, "'%s' is not an option for %s", word,
			 use == LINKS ? "linking" : "compiling");
}

bool options_parse(struct job *job, const char *text)
{
	enum use use = job->action == PART_LINK ? LINKS : COMPILES;

	while (*(text = skip_space(text))) {
		bool valued =
			use == COMPILES && text[0] == '-' && text[1] && strchr("DIU", text[1]);

		if (!(valued ? take_valued(job, &text) : take_plain(job, &text, use)))
			return false;
	}
	if (job->flags & OPTION_LINK_OPTIONS && !(job->flags & OPTION_LIBRARY))
		return job_error(job, "-enable-link-options needs -create-library");
	return true;
}
