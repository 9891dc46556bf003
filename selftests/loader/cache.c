// SPDX-License-Identifier: MIT
#include "libgpu/util/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/loader/fake/host.h"

static struct cache_key key_of(const char *name)
{
	struct cache_key key = { 0 };

	cache_key_add(&key, name, strlen(name));
	return key;
}

static void put(const char *name, const char *text)
{
	struct cache_key key = key_of(name);

	cache_put(&key, text, strlen(text));
}

/* False for a miss. A hit with other contents fails the test. */
static bool has(const char *name, const char *text)
{
	struct cache_key key = key_of(name);
	size_t size;
	char *data = cache_get(&key, &size);

	if (!data)
		return false;
	CHECK(size == strlen(text) && !memcmp(data, text, size));
	free(data);
	return true;
}

static glob_t files;

static size_t list_files(void)
{
	globfree(&files);
	return glob("heddle/*", 0, NULL, &files) ? 0 : files.gl_pathc;
}

static void enter_cache(void)
{
	CHECK(!chdir(fake_cache()));
}

TEST(entries_come_back_and_are_private)
{
	struct stat status;

	enter_cache();
	umask(0);
	CHECK(!has("a", ""));
	put("a", "first");
	put("b", "");
	CHECK(has("a", "first") && has("b", ""));
	put("a", "second");
	CHECK(has("a", "second"));
	CHECK_EQ(list_files(), 2);
	CHECK(!stat("heddle", &status) && (status.st_mode & 0777) == 0700);
	CHECK(!stat(files.gl_pathv[0], &status) && (status.st_mode & 0777) == 0600);
}

TEST(the_parts_of_a_key_stay_apart)
{
	struct cache_key one = key_of("ab"), other = key_of("a");

	cache_key_add(&one, "c", 1);
	cache_key_add(&other, "bc", 2);
	CHECK(memcmp(&one, &other, sizeof(one)) != 0);
}

TEST(any_damage_is_a_miss)
{
	struct stat status;
	int fd;

	enter_cache();
	put("a", "contents");
	CHECK(list_files() == 1 && !stat(files.gl_pathv[0], &status));
	for (off_t at = 0; at < status.st_size; at++) {
		u8 byte;

		fd = open(files.gl_pathv[0], O_RDWR);
		CHECK(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(u8){ byte ^ 1 }, 1, at) == 1);
		CHECK(!has("a", ""));
		CHECK(!ftruncate(fd, at) && !has("a", ""));
		close(fd);
		put("a", "contents");
		CHECK(has("a", "contents"));
	}
}

TEST(an_entry_under_another_name_is_a_miss)
{
	enter_cache();
	put("a", "one");
	put("b", "two");
	CHECK(list_files() == 2 && !rename(files.gl_pathv[0], files.gl_pathv[1]));
	CHECK(!has("a", "") && !has("b", ""));
}

TEST(a_folder_that_others_can_write_is_not_used)
{
	enter_cache();
	put("a", "one");
	CHECK(!chmod("heddle", 0777));
	put("b", "two");
	CHECK(!has("a", "") && list_files() == 1);
}

TEST(a_folder_that_cannot_be_written_does_no_harm)
{
	enter_cache();
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, RLIM_INFINITY }));
	put("a", "one");
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
	CHECK(!has("a", "") && !list_files());
	setenv("XDG_CACHE_HOME", "/dev/null", 1);
	put("a", "one");
	CHECK(!has("a", ""));
}

TEST(the_default_is_below_home)
{
	char home[PATH_MAX];

	enter_cache();
	CHECK(getcwd(home, sizeof(home)) && !setenv("HOME", home, 1));
	setenv("XDG_CACHE_HOME", "relative", 1);
	put("a", "one");
	CHECK(has("a", "one") && !access(".cache/heddle", F_OK) && access("relative", F_OK));
}

/* A sparse file that looks like an entry last used at @seconds. */
static const char *plant(unsigned int seconds, off_t size)
{
	static char path[128];
	int fd;

	snprintf(path, sizeof(path), "heddle/%064x", seconds);
	fd = open(path, O_WRONLY | O_CREAT, 0600);
	CHECK(fd >= 0 && !ftruncate(fd, size));
	CHECK(!futimens(fd, (struct timespec[]){ { seconds, 0 }, { seconds, 0 } }));
	close(fd);
	return path;
}

TEST(what_was_used_longest_ago_makes_room)
{
	const char *newest = NULL;

	enter_cache();
	put("used", "one");
	CHECK(list_files() == 1 &&
	      !utimensat(AT_FDCWD, files.gl_pathv[0], (struct timespec[2]){ 0 }, 0));
	CHECK(has("used", "one"));
	close(creat("heddle/notes", 0600));
	for (unsigned int i = 1; i <= 8; i++)
		newest = plant(i, CACHE_MAX_BYTES / 4);
	put("new", "two");
	CHECK(has("used", "one") && has("new", "two") && !access(newest, F_OK));
	CHECK(!unlink("heddle/notes"));
	CHECK_EQ(list_files(), 2 + 3);

	for (unsigned int i = 0; i < CACHE_MAX_ENTRIES; i++)
		plant(100 + i, 1);
	put("new", "three");
	CHECK(has("used", "one") && has("new", "three"));
	CHECK_EQ(list_files(), CACHE_MAX_ENTRIES);

	/* A full folder is not read again for each entry, but it is before long. */
	for (unsigned int i = 0; i <= CACHE_MAX_ENTRIES / 64; i++) {
		char name[16];

		CHECK_EQ(list_files(), CACHE_MAX_ENTRIES + i);
		snprintf(name, sizeof(name), "%u", i);
		put(name, "four");
	}
	CHECK_EQ(list_files(), CACHE_MAX_ENTRIES);
}

/* Each writer's entry has a size and a byte of its own, so a mixture or a gap would show. */
static void race(u8 writer)
{
	static u8 entry[8 * 4096];
	struct cache_key key = key_of("shared");

	memset(entry, writer, sizeof(entry));
	for (int round = 0; round < 100; round++) {
		size_t size;
		u8 *data;

		cache_put(&key, entry, writer * 4096);
		data = cache_get(&key, &size);
		CHECK(data && size == data[0] * 4096u && !memcmp(data, data + 1, size - 1));
		free(data);
	}
}

TEST(racing_writers_always_leave_a_whole_entry)
{
	int status;

	enter_cache();
	for (u8 writer = 1; writer <= 8; writer++) {
		if (!fork()) {
			race(writer);
			_exit(0);
		}
	}
	for (int i = 0; i < 8; i++)
		CHECK(wait(&status) > 0 && !status);
	CHECK_EQ(list_files(), 1);
}
