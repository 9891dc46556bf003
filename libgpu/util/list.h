/* SPDX-License-Identifier: MIT */
/* Circular, intrusive, doubly linked lists. A node that is in no list points to itself. */
#ifndef LIBGPU_UTIL_LIST_H
#define LIBGPU_UTIL_LIST_H

#include "libgpu/util/util.h"

struct list {
	struct list *prev, *next;
};

#define LIST_INIT(name) { &(name), &(name) }

static inline void list_init(struct list *node)
{
	node->prev = node->next = node;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

/* Put @node before @at: at the tail, if @at is the head. */
static inline void list_append(struct list *at, struct list *node)
{
	node->prev = at->prev;
	node->next = at;
	at->prev->next = node;
	at->prev = node;
}

static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

#define list_first(head, type, member) container_of((head)->next, type, member)
#define list_last(head, type, member) container_of((head)->prev, type, member)

/* Declares @item. The body may remove it, but no other node. */
#define list_for_each(type, item, head, member)                             \
	for (type *item = list_first(head, type, member), *item##_next;     \
	     &item->member != (head) &&                                     \
	     (item##_next = list_first(&item->member, type, member), true); \
	     item = item##_next)

#endif
