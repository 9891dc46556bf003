// SPDX-License-Identifier: MIT
#include "libgpu/util/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool number_parse(const char *text, bool sized, u64 least, u64 most, u64 *value)
{
	static const char units[] = "KMG";
	char *end;
	u64 number = strtoull(text, &end, 10);
	const char *unit = sized && *end ? strchr(units, toupper((u8)*end)) : NULL;
	int shift = unit ? 10 * (unit - units + 1) : 0;

	if (!isdigit((u8)*text) || end[!!unit] || number > most >> shift || number << shift < least)
		return false;
	*value = number << shift;
	return true;
}
