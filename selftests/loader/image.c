// SPDX-License-Identifier: MIT
/* Which code is taken from an image, and how PTX reaches a compiler. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/loader/fake/host.h"

#define HEAD(end) ".version 8.0" end ".target sm_75" end ".address_size 64" end
#define BODY ".visible .global .u32 answer = 42;"

static gpu_status load_text(const char *text)
{
	return fake_load(text, strlen(text));
}

static bool compiler_is_open(void)
{
	return dlopen("libnvJitLink.so.13", RTLD_LAZY | RTLD_NOLOAD);
}

TEST(the_best_cubin_is_chosen_with_no_compiler)
{
	CHECK_LOADS(fake_load_file("many.fatbin"));
	CHECK_EQ(fake_value("target"), 901);
	CHECK_LOADS(fake_load_file("machine.fatbin"));
	CHECK_EQ(fake_value("target"), 900);
	CHECK(!compiler_is_open());
}

TEST(without_a_cubin_the_best_ptx_is_compiled)
{
	CHECK_LOADS(fake_load_file("exact.fatbin"));
	CHECK_EQ(fake_value("target"), 901);
	CHECK_LOADS(fake_load_file("runnable.fatbin"));
	CHECK_EQ(fake_kernel("empty")->ptx_version, 75);
	fake.device.sm_version = 89;
	CHECK_LOADS(fake_load_file("many.fatbin"));
	CHECK_EQ(fake_value("target"), 800);
}

TEST(a_module_for_other_devices_says_what_it_has)
{
	fake.device.sm_version = 100;
	CHECK_EQ(fake_load_file("machine.fatbin"), GPU_ERROR_NO_CODE);
	CHECK_SAYS(diag_get(), "the module has sm_90: build it with nvcc -arch=sm_100");
	CHECK_EQ(fake_load_file("exact.fatbin"), GPU_ERROR_NO_CODE);
	CHECK_SAYS(diag_get(), "compute_90a");
}

TEST(the_software_gpu_gets_ptx_or_says_how_to_embed_it)
{
	static const char *const packings[] = { "none.fatbin", "speed.fatbin", "size.fatbin" };

	fake.device.code_format = BACKEND_CODE_PTX;
	CHECK_LOADS(fake_load_file("many.fatbin"));
	CHECK_SAYS(fake.ptx, ".target sm_80");
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++) {
		CHECK_LOADS(fake_load_file(packings[i]));
		CHECK_SAYS(fake.ptx, ".entry grows_its_stack");
	}
	CHECK_EQ(fake_load_file("machine.fatbin"), GPU_ERROR_NO_CODE);
	CHECK_SAYS(diag_get(), "-gencode arch=compute_90,code=compute_90");
	CHECK_EQ(fake_load_file("features.cubin"), GPU_ERROR_NO_CODE);
	CHECK_SAYS(diag_get(), "nvcc -ptx");
}

TEST(the_objects_of_an_rdc_program_are_linked_again)
{
	size_t size;
	void *objects[] = { fake_file("caller.fatbin", &size), fake_file("callee.fatbin", &size),
			    NULL };
	struct fatbin_wrapper wrapper = { FATBIN_WRAPPER_MAGIC, FATBIN_LINKED,
					  fake_file("pair.fatbin", &size), (void *)objects };

	fake.device.sm_version = 90;
	CHECK_LOADS(fake_load(&wrapper, 0));
	CHECK(!fake_kernel("caller")->unsupported);
	CHECK(!memcmp(fake_kernel("caller")->required_block, (u32[]){ 1, 2, 3 }, 3 * sizeof(u32)));
	CHECK_EQ(fake_value("factor"), 3);

	fake.device.code_format = BACKEND_CODE_PTX;
	CHECK_LOADS(fake_load(&wrapper, 0));
	CHECK_EQ(fake.unit_count, 2);
	CHECK(strstr(fake.ptx, ".entry caller") && strstr(fake.ptx, "factor = 3"));

	fake.device.code_format = BACKEND_CODE_CUBIN;
	objects[1] = NULL;
	CHECK_EQ(fake_load(&wrapper, 0), GPU_ERROR_INVALID_PTX);
	CHECK_SAYS(diag_get(), "scale");
}

TEST(a_wrapper_from_a_file_is_not_followed)
{
	struct fatbin_wrapper wrapper = { FATBIN_WRAPPER_MAGIC, 1, (void *)8, NULL };

	CHECK_EQ(fake_load(&wrapper, sizeof(wrapper)), GPU_ERROR_INVALID_IMAGE);
}

TEST(an_image_tells_its_own_size)
{
	static const char *const names[] = { "features.cubin", "linked.cubin", "size.fatbin",
					     "features.ptx" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t size, told;
		void *image = fake_file(names[i], &size);

		CHECK_EQ(program_image_size(image, &told), GPU_OK);
		CHECK_EQ(told, size + !!strstr(names[i], ".ptx"));
		CHECK_LOADS(fake_load(image, 0));
		CHECK_EQ(fake_value("counter"), 7);
		free(image);
	}
}

TEST(ptx_loads_as_people_save_it)
{
	static const char *const texts[] = {
		HEAD("\n") BODY,
		HEAD("\r\n") BODY "\r\n",
		HEAD("\r") BODY "\r",
		"\xef\xbb\xbf" HEAD("\r\n") BODY,
		"// Ответ, 答案\n/* réponse\n*/" HEAD("\n") BODY " // \xff\xfe",
	};
	const char *clean = HEAD("\n") BODY "\n";
	u16 wide[128] = { 0xfeff };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CHECK_LOADS(load_text(texts[i]));
		CHECK_EQ(fake_value("answer"), 42);
	}
	fake.device.code_format = BACKEND_CODE_PTX;
	for (size_t i = 0; i < ARRAY_SIZE(texts) - 1; i++) {
		CHECK_LOADS(load_text(texts[i]));
		CHECK(!strcmp(fake.ptx, clean));
	}
	for (size_t i = 0; texts[1][i]; i++)
		wide[i + 1] = (u8)texts[1][i];
	CHECK_LOADS(fake_load(wide, 2 + 2 * strlen(texts[1])));
	CHECK(!strcmp(fake.ptx, clean));
}

TEST(an_error_in_ptx_comes_with_its_line)
{
	CHECK_EQ(load_text(HEAD("\r\n") ".entry k() {\r\nfrobnicate;\r\n}"), GPU_ERROR_INVALID_PTX);
	CHECK_SAYS(diag_get(), "line 5");
	CHECK_SAYS(diag_get(), "frobnicate");
}

TEST(ptx_from_a_later_toolkit_says_how_to_compile_it)
{
	CHECK_EQ(load_text(".version 9.9\n.target sm_90\n.address_size 64\n" BODY),
		 GPU_ERROR_INVALID_PTX);
	CHECK_SAYS(diag_get(), "Set CUDA_HOME");
}

TEST(a_foreign_file_is_refused_with_no_compiler)
{
	static const char *const texts[] = { "\n", "__global__ void k() {}", "/* .version",
					     "\x7f"
					     "ELF" };
	size_t size;
	void *program = test_data("../loader/image", &size);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		CHECK_EQ(load_text(texts[i]), GPU_ERROR_INVALID_IMAGE);
	CHECK_EQ(fake_load("", 0), GPU_ERROR_INVALID_IMAGE);
	CHECK_EQ(fake_load(program, size), GPU_ERROR_INVALID_IMAGE);
	fake.device.code_format = BACKEND_CODE_PTX;
	CHECK_EQ(fake_load(program, size), GPU_ERROR_INVALID_IMAGE);
	CHECK(!compiler_is_open());
	free(program);
}

/* In a process of its own, since the compiler stays open. */
static bool load_opens_compiler(const char *text)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK_LOADS(load_text(text));
		CHECK_EQ(fake_value("answer"), 42);
		_exit(compiler_is_open() ? 2 : 0);
	}
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 1);
	return WEXITSTATUS(status);
}

TEST(the_compiler_is_opened_only_for_a_miss)
{
	char pattern[64];
	glob_t files;

	snprintf(pattern, sizeof(pattern), "%s/heddle/*", fake_cache());
	CHECK(load_opens_compiler(HEAD("\n") BODY));
	CHECK(!load_opens_compiler(HEAD("\n") BODY));
	CHECK(!load_opens_compiler(HEAD("\r\n") BODY));

	CHECK(!glob(pattern, 0, NULL, &files) && files.gl_pathc == 1);
	CHECK(!truncate(files.gl_pathv[0], 100));
	CHECK(load_opens_compiler(HEAD("\n") BODY));
	CHECK(!load_opens_compiler(HEAD("\n") BODY));

	CHECK(load_opens_compiler(HEAD("\n") BODY ".global .u8 more;"));
	fake.device.sm_version = 80;
	CHECK(load_opens_compiler(HEAD("\n") BODY));
	globfree(&files);
}
