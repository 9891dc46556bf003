/* SPDX-License-Identifier: MIT */
/*
 * How a device writes the records of printf() and assert(), which uapi/heddle_code.h describes.
 * This is both C and CUDA. The file that includes it first defines:
 *
 *	RECORD_FUNCTION		what to declare functions as
 *	struct record		with the @size so far
 *	record_put(record, byte)
 *	record_read(address)	a byte of GPU memory
 */
#ifndef LIBGPU_UTIL_PRINT_RECORD_H
#define LIBGPU_UTIL_PRINT_RECORD_H

#include "uapi/heddle_code.h"

/* Unrolled loops would need more registers than a GPU's routines have. */
#ifdef __CUDACC__
#define RECORD_LOOP _Pragma("unroll 1")
#else
#define RECORD_LOOP
#endif

#define RECORD_NULL 0x296c6c756e28 /* "(null)", from its low byte on */

RECORD_FUNCTION void record_number(struct record *record, __u64 value, __u32 size)
{
	RECORD_LOOP
	for (; size; size--, value >>= 8)
		record_put(record, value);
}

/* It stops when the record has @end bytes, since a precision lets a string go without a NUL. */
RECORD_FUNCTION void record_string(struct record *record, __u64 address, __u32 end)
{
	RECORD_LOOP
	for (__u8 byte; record->size < end && (byte = record_read(address)); address++)
		record_put(record, byte);
	record_put(record, 0);
}

/* Arguments are packed in order, each aligned to its size. */
RECORD_FUNCTION __u64 record_argument(__u64 *arguments, __u32 size)
{
	__u64 address = (*arguments + size - 1) & -(__u64)size, value = 0;

	*arguments = address + size;
	RECORD_LOOP
	while (size--)
		value = value << 8 | record_read(address + size);
	return value;
}

/* The bytes of the argument that this letter of a conversion takes. */
RECORD_FUNCTION __u32 record_argument_size(__u8 letter, bool wide)
{
	__u8 lower = letter | ('a' - 'A');

	if (letter == 'd' || letter == 'i' || letter == 'o' || letter == 'u' || lower == 'x')
		return wide ? 8 : 4;
	if (letter == 's' || letter == 'p' || lower == 'a' || (lower >= 'e' && lower <= 'g'))
		return 8;
	return letter == 'c' || letter == '*' ? 4 : 0;
}

RECORD_FUNCTION __u32 string_end(const struct record *record, int precision)
{
	__u32 end = record->size + precision;

	return precision >= 0 && end < HEDDLE_CONSOLE_MAX_TEXT ? end : HEDDLE_CONSOLE_MAX_TEXT;
}

/* Returns how many arguments there were. */
RECORD_FUNCTION int record_printf(struct record *record, __u64 format, __u64 arguments)
{
	bool converting = false, wide = false;
	int count = 0, precision = -1;

	for (__u8 letter; (letter = record_read(format)); format++) {
		__u32 size = converting ? record_argument_size(letter, wide) : 0;

		record_put(record, letter);
		if (size) {
			__u64 value = record_argument(&arguments, size);

			if (letter == 's' && !value)
				record_number(record, RECORD_NULL, sizeof("(null)"));
			else if (letter == 's')
				record_string(record, value, string_end(record, precision));
			else
				record_number(record, value, size);
			precision = precision ? precision : (int)value;
			converting = letter == '*';
			count++;
		} else if (!converting) {
			converting = letter == '%';
			wide = false;
			precision = -1;
		} else if (letter >= '0' && letter <= '9') {
			if ((__u32)precision < HEDDLE_CONSOLE_MAX_TEXT)
				precision = precision * 10 + letter - '0';
		} else if (letter == '.') {
			precision = 0;
		} else if (letter == 'l' || letter == 'L' || letter == 'j' || letter == 'z' ||
			   letter == 't') {
			wide = true;
		} else {
			converting = letter == '-' || letter == '+' || letter == ' ' ||
				     letter == '#' || letter == 'h';
		}
	}
	return count;
}

/* The caller follows this with the indexes of the block and of the thread. */
RECORD_FUNCTION void record_assertion(struct record *record, __u64 condition, __u64 file,
				      __u32 line, __u64 function)
{
	record_number(record, line, sizeof(line));
	record_string(record, file, HEDDLE_CONSOLE_MAX_FIELD);
	record_string(record, function, 2 * HEDDLE_CONSOLE_MAX_FIELD);
	record_string(record, condition, 3 * HEDDLE_CONSOLE_MAX_FIELD);
}

#endif
