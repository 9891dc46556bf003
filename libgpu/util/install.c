// SPDX-License-Identifier: MIT
#include "libgpu/util/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/util/diag.h"

/* The program or library that this code is linked into. */
static bool own_file(char file[PATH_MAX])
{
	char origin[PATH_MAX], path[2 * PATH_MAX];
	struct link_map *map;
	const char *slash;
	Dl_info info;

	if (!dladdr1(own_file, &info, (void **)&map, RTLD_DL_LINKMAP) || !*map->l_name)
		return realpath("/proc/self/exe", file);
	/* The library's name may be relative to a folder that the program has since left. */
	if (dlinfo(map, RTLD_DI_ORIGIN, origin))
		return false;
	slash = strrchr(map->l_name, '/');
	snprintf(path, sizeof(path), "%s/%s", origin, slash ? slash + 1 : map->l_name);
	return realpath(path, file);
}

int install_path(const char *name, char path[PATH_MAX])
{
	char file[PATH_MAX], *folder;
	const char *last, *top;

	if (!own_file(file))
		return diag(-ENOENT, "cannot tell where Heddle is installed: %m");
	folder = dirname(file);
	last = strrchr(folder, '/');
	if (strcmp(last, "/bin") != 0 && strcmp(last, "/lib") != 0)
		folder = dirname(folder);
	top = dirname(folder);
	if (snprintf(path, PATH_MAX, "%s/lib/heddle%s%s", top[1] ? top : "", *name ? "/" : "",
		     name) >= PATH_MAX)
		return diag(-ENAMETOOLONG, "the path to Heddle's %s is too long", name);
	return 0;
}
