/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM heddle

#if !defined(HEDDLE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define HEDDLE_TRACE_H

#include <linux/tracepoint.h>

#include "gem.h"
#include "group.h"
#include "vm.h"

/* In every event, "dev" is the minor number of the render node. */

/* clang-format off */
DECLARE_EVENT_CLASS(heddle_gem,
		    TP_PROTO(struct heddle_bo *bo),
		    TP_ARGS(bo),
		    TP_STRUCT__entry(__field(u64, object)
				     __field(u64, size)
				     __field(u32, dev)
				     __string(place, heddle_place_name(bo->place))),
		    TP_fast_assign(__entry->dev = bo->base.dev->render->index;
				   __entry->object = bo->id;
				   __entry->size = bo->base.size;
				   __assign_str(place);),
		    TP_printk("dev=%u object=%llu place=%s size=%llu",
			      __entry->dev, __entry->object, __get_str(place), __entry->size)
);

DEFINE_EVENT(heddle_gem, heddle_gem_create,
	     TP_PROTO(struct heddle_bo *bo),
	     TP_ARGS(bo)
);

DEFINE_EVENT(heddle_gem, heddle_gem_free,
	     TP_PROTO(struct heddle_bo *bo),
	     TP_ARGS(bo)
);

DECLARE_EVENT_CLASS(heddle_binding,
		    TP_PROTO(struct heddle_vm *vm, struct drm_gpuva *binding),
		    TP_ARGS(vm, binding),
		    TP_STRUCT__entry(__field(u32, dev)
				     __field(u32, vm)
				     __field(u64, address)
				     __field(u64, size)
				     __field(u64, object)
				     __field(u64, offset)),
		    TP_fast_assign(__entry->dev = vm->base.drm->render->index;
				   __entry->vm = vm->id;
				   __entry->address = binding->va.addr;
				   __entry->size = binding->va.range;
				   __entry->object = to_heddle_bo(binding->gem.obj)->id;
				   __entry->offset = binding->gem.offset;),
		    TP_printk("dev=%u vm=%u address=0x%llx size=%llu object=%llu offset=%llu",
			      __entry->dev, __entry->vm, __entry->address, __entry->size,
			      __entry->object, __entry->offset)
);

DEFINE_EVENT(heddle_binding, heddle_vm_bind,
	     TP_PROTO(struct heddle_vm *vm, struct drm_gpuva *binding),
	     TP_ARGS(vm, binding)
);

DEFINE_EVENT(heddle_binding, heddle_vm_unbind,
	     TP_PROTO(struct heddle_vm *vm, struct drm_gpuva *binding),
	     TP_ARGS(vm, binding)
);

DECLARE_EVENT_CLASS(heddle_group,
		    TP_PROTO(struct heddle_group *group),
		    TP_ARGS(group),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u32, dev)
				     __field(u32, group)
				     __field(u32, vm)),
		    TP_fast_assign(__entry->dev = group->hdev->drm.render->index;
				   __entry->group = group->id;
				   __entry->vm = group->vm->id;
				   __entry->client = group->client_id;),
		    TP_printk("dev=%u group=%u vm=%u client=%llu",
			      __entry->dev, __entry->group, __entry->vm, __entry->client)
);

DEFINE_EVENT(heddle_group, heddle_group_create,
	     TP_PROTO(struct heddle_group *group),
	     TP_ARGS(group)
);

DEFINE_EVENT(heddle_group, heddle_group_destroy,
	     TP_PROTO(struct heddle_group *group),
	     TP_ARGS(group)
);

DECLARE_EVENT_CLASS(heddle_channel,
		    TP_PROTO(struct heddle_group *group, struct heddle_channel *channel,
			     u64 entries),
		    TP_ARGS(group, channel, entries),
		    TP_STRUCT__entry(__field(u64, entries)
				     __field(u32, dev)
				     __field(u32, group)
				     __field(u32, channel)),
		    TP_fast_assign(__entry->dev = group->hdev->drm.render->index;
				   __entry->group = group->id;
				   __entry->channel = channel->id;
				   __entry->entries = entries;),
		    TP_printk("dev=%u group=%u channel=%u entries=%llu",
			      __entry->dev, __entry->group, __entry->channel, __entry->entries)
);

DEFINE_EVENT(heddle_channel, heddle_submit,
	     TP_PROTO(struct heddle_group *group, struct heddle_channel *channel, u64 entries),
	     TP_ARGS(group, channel, entries)
);

DEFINE_EVENT(heddle_channel, heddle_complete,
	     TP_PROTO(struct heddle_group *group, struct heddle_channel *channel, u64 entries),
	     TP_ARGS(group, channel, entries)
);

TRACE_EVENT(heddle_wait,
	    TP_PROTO(struct heddle_group *group, u64 value, int result),
	    TP_ARGS(group, value, result),
	    TP_STRUCT__entry(__field(u64, value)
			     __field(u32, dev)
			     __field(u32, group)
			     __field(int, result)),
	    TP_fast_assign(__entry->dev = group->hdev->drm.render->index;
			   __entry->group = group->id;
			   __entry->value = value;
			   __entry->result = result;),
	    TP_printk("dev=%u group=%u value=%llu result=%d",
		      __entry->dev, __entry->group, __entry->value, __entry->result)
);

TRACE_EVENT(heddle_fault,
	    TP_PROTO(struct heddle_group *group, const struct heddle_fault *fault),
	    TP_ARGS(group, fault),
	    TP_STRUCT__entry(__field(u64, address)
			     __field(u64, program)
			     __field(u32, dev)
			     __field(u32, group)
			     __field(u32, code)
			     __string(kind, heddle_fault_name(fault->kind))),
	    TP_fast_assign(__entry->dev = group->hdev->drm.render->index;
			   __entry->group = group->id;
			   __entry->code = fault->code;
			   __entry->address = fault->address;
			   __entry->program = fault->program;
			   __assign_str(kind);),
	    TP_printk("dev=%u group=%u kind=%s code=0x%x address=0x%llx program=0x%llx",
		      __entry->dev, __entry->group, __get_str(kind), __entry->code,
		      __entry->address, __entry->program)
);

TRACE_EVENT(heddle_command,
	    TP_PROTO(struct heddle_device *hdev, const struct heddle_pci_command *command,
		     u32 result),
	    TP_ARGS(hdev, command, result),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, opcode)
			     __field(u32, extents)
			     __field(u32, result)),
	    TP_fast_assign(__entry->dev = hdev->drm.render->index;
			   __entry->opcode = command->opcode;
			   __entry->extents = command->extent_count;
			   __entry->result = result;),
	    TP_printk("dev=%u opcode=%u extents=%u result=%u",
		      __entry->dev, __entry->opcode, __entry->extents, __entry->result)
);

TRACE_EVENT(heddle_doorbell,
	    TP_PROTO(struct heddle_device *hdev),
	    TP_ARGS(hdev),
	    TP_STRUCT__entry(__field(u32, dev)),
	    TP_fast_assign(__entry->dev = hdev->drm.render->index;),
	    TP_printk("dev=%u", __entry->dev)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH kmod
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
