// SPDX-License-Identifier: MIT
/*
 * An entry is a file named for its key, which holds a checksum of the key and the data, and then
 * the data. It is written under a name of its own and renamed, so there are no locks. Nothing is
 * synced: a file that a crash has cut short fails its checksum. A file's modification time is
 * that of its last use, and what a killed writer left behind ages out like an entry.
 */
#include "libgpu/util/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	KEY_DIGITS = BASE16_ENCODE_LENGTH(sizeof(struct cache_key)),
	NAME_SIZE = KEY_DIGITS + 32,
	MAX_ENTRY_BYTES = CACHE_MAX_BYTES / 4,
	SLACK_SHARE = 64,
};

struct cache_file {
	char name[NAME_SIZE];
	u64 used_ns, size;
};

/*
 * A look at every file takes longer than a small kernel takes to compile. So a process adds a share
 * of what it last found before it looks again.
 */
static _Atomic s64 spare_entries, spare_bytes;

void cache_key_add(struct cache_key *key, const void *part, size_t size)
{
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, sizeof(key->bytes), key->bytes);
	sha256_update(&hash, size, part);
	sha256_digest(&hash, sizeof(key->bytes), key->bytes);
}

static struct cache_key checksum(struct cache_key key, const void *data, size_t size)
{
	cache_key_add(&key, data, size);
	return key;
}

static void entry_name(const struct cache_key *key, char name[NAME_SIZE])
{
	base16_encode_update(name, sizeof(key->bytes), key->bytes);
	name[KEY_DIGITS] = '\0';
}

static void make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

/* Entries are code that will run, so only a folder that no one else can write is used. */
static int open_folder(bool create)
{
	const char *base = secure_getenv("XDG_CACHE_HOME"), *below = "";
	char path[PATH_MAX];
	struct stat status;
	int folder;

	if (!base || *base != '/') {
		base = secure_getenv("HOME");
		below = "/.cache";
	}
	if (!base || *base != '/' ||
	    snprintf(path, sizeof(path), "%s%s/heddle/", base, below) >= PATH_MAX)
		return -1;
	if (create)
		make_folders(path);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return -1;
	if (fstat(folder, &status) || status.st_uid != geteuid() ||
	    status.st_mode & (S_IWGRP | S_IWOTH)) {
		close(folder);
		return -1;
	}
	return folder;
}

static void *read_entry(int file, const struct cache_key *key, size_t *size)
{
	struct cache_key stored, computed;
	struct stat status;
	void *data;

	if (fstat(file, &status) || status.st_size < (off_t)sizeof(stored) ||
	    status.st_size - sizeof(stored) > MAX_ENTRY_BYTES)
		return NULL;
	*size = status.st_size - sizeof(stored);
	data = malloc(*size + 1);
	if (data && readv(file, (struct iovec[]){ { &stored, sizeof(stored) }, { data, *size } },
			  2) == status.st_size) {
		computed = checksum(*key, data, *size);
		if (!memcmp(&stored, &computed, sizeof(stored)))
			return data;
	}
	free(data);
	return NULL;
}

void *cache_get(const struct cache_key *key, size_t *size)
{
	int folder = open_folder(false), file;
	char name[NAME_SIZE];
	void *data;

	if (folder < 0)
		return NULL;
	entry_name(key, name);
	file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	close(folder);
	if (file < 0)
		return NULL;
	data = read_entry(file, key, size);
	if (data)
		futimens(file, NULL);
	close(file);
	return data;
}

static int is_ours(const struct dirent *entry)
{
	return strspn(entry->d_name, "0123456789abcdef") == KEY_DIGITS &&
	       strlen(entry->d_name) < NAME_SIZE;
}

static int newest_first(const void *left, const void *right)
{
	const struct cache_file *a = left, *b = right;

	return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

static void trim(int folder)
{
	struct dirent **entries;
	int found = scandirat(folder, ".", &entries, is_ours, NULL);
	struct cache_file *files;
	u64 count = 0, total = 0;

	if (found < 0)
		return;
	files = calloc(found + 1, sizeof(*files));
	for (int i = 0; i < found; i++) {
		const char *name = entries[i]->d_name;
		struct stat status;

		if (files && !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) {
			memcpy(files[count].name, name, strlen(name));
			files[count].used_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) +
					       status.st_mtim.tv_nsec;
			files[count++].size = status.st_size;
		}
		free(entries[i]);
	}
	free(entries);
	if (!files)
		return;
	qsort(files, count, sizeof(*files), newest_first);
	for (u64 i = 0; i < count; i++) {
		total += files[i].size;
		if (total > CACHE_MAX_BYTES || i >= CACHE_MAX_ENTRIES)
			unlinkat(folder, files[i].name, 0);
	}
	spare_entries = min_u64(count, CACHE_MAX_ENTRIES) / SLACK_SHARE;
	spare_bytes = CACHE_MAX_BYTES / SLACK_SHARE;
	free(files);
}

static bool write_entry(int file, const struct cache_key *key, const void *data, size_t size)
{
	struct cache_key sum = checksum(*key, data, size);
	struct iovec parts[] = { { &sum, sizeof(sum) }, { (void *)data, size } };
	struct rlimit limit;

	/* A write beyond this limit would kill the program with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(sum) + size)
		return false;
	return writev(file, parts, ARRAY_SIZE(parts)) == (ssize_t)(sizeof(sum) + size);
}

void cache_put(const struct cache_key *key, const void *data, size_t size)
{
	char name[NAME_SIZE], draft[NAME_SIZE];
	int folder = size <= MAX_ENTRY_BYTES ? open_folder(true) : -1, file;

	if (folder < 0)
		return;
	entry_name(key, name);
	snprintf(draft, sizeof(draft), "%.*s.%x.%lx", KEY_DIGITS, name, gettid(), now_ns());
	file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file >= 0) {
		bool written = write_entry(file, key, data, size);

		if (close(file) || !written || renameat(folder, draft, folder, name))
			unlinkat(folder, draft, 0);
		if (atomic_fetch_sub(&spare_entries, 1) < 1 ||
		    atomic_fetch_sub(&spare_bytes, size) < (s64)size)
			trim(folder);
	}
	close(folder);
}
