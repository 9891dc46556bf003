// SPDX-License-Identifier: MIT
/*
 * The instruction forms under test. A row is PTX, with this notation:
 *
 *	<a/b/c>		a form for each choice
 *	<~a/b/c>	one of the choices, picked anew for each form, where all would be too many
 *	$K  =K		an input and an output of kind K; $K*4 is a list of four
 *
 * The kinds are in values.c. Besides those, T is the kind of the instruction's last type, S that
 * of the type before it, and W an integer twice as wide as T.
 */
#include "selftests/ptx/forms.h"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): rows are joined from parts. */

#define SIGNED "<s16/s32/s64>"
#define INT "<s16/u16/s32/u32/s64/u64>"
#define INT32 "<s32/u32>"
#define INT_WORD "<s32/u32/s64/u64>"
#define ANY_INT "<s8/u8/s16/u16/s32/u32/s64/u64>"
#define BITS "<b16/b32/b64>"
#define HALF "<f16/f16x2>"
#define BFLOAT "<bf16/bf16x2>"
#define ROUND "<.rn/.rz/.rm/.rp>"
#define ROUND_INT "<.rni/.rzi/.rmi/.rpi>"
#define FTZ "</.ftz>"
#define SAT "</.sat>"
#define COMPARE "<eq/ne/lt/le/gt/ge>"
#define FLOAT_COMPARE "<eq/ne/lt/le/gt/ge/equ/neu/ltu/leu/gtu/geu/num/nan>"
#define SOME_COMPARE "<~eq/ne/lt/le/gt/ge>"
#define SOME_FLOAT_COMPARE "<~eq/ne/lt/le/gt/ge/equ/neu/ltu/leu/gtu/geu/num/nan>"
#define MIN_MAX_MODES "</.NaN></.xorsign.abs>"

static const char *const integers[] = {
	"<add/sub/min/max/div/rem>." INT " =T, $T, $T",
	"<add/sub>.sat.s32 =T, $T, $T",
	"<add/min/max>.<s16x2/u16x2> =T, $T, $T",
	"<min/max>.relu.<s16x2/s32> =T, $T, $T",
	"<abs/neg>." SIGNED " =T, $T",
	"mul.<lo/hi>." INT " =T, $T, $T",
	"mad.<lo/hi>." INT " =T, $T, $T, $T",
	"mul.wide.<s16/u16/s32/u32> =W, $T, $T",
	"mad.wide.<s16/u16/s32/u32> =W, $T, $T, $W",
	"mul24.<lo/hi>." INT32 " =T, $T, $T",
	"mad24.<lo/hi>." INT32 " =T, $T, $T, $T",
	"<mad/mad24>.hi.sat.s32 =T, $T, $T, $T",
	"sad." INT " =T, $T, $T, $T",
	"<div/rem>." INT " =T, $T, <1/7/16/-1>",
	"mul.<wide.s32 =W/wide.u32 =W/hi.s32 =T/hi.u64 =T>, $T, <12/-5>",
	"<dp4a/dp2a.lo/dp2a.hi>." INT32 "." INT32 " =r, $v, $v, $r",
	"add.cc." INT_WORD " =T, $T, $T; addc.u32 =T, 0, 0",
	"sub.cc." INT_WORD " =T, $T, $T; subc.u32 =T, 0, 0",
	"add.cc.u32 =T, $T, $T; addc.cc." INT_WORD " =T, $T, $T; addc.u32 =T, $T, $T",
	"sub.cc.u32 =T, $T, $T; subc.cc." INT_WORD " =T, $T, $T; subc.u32 =T, $T, $T",
	"add.cc.u32 =T, $u, $u; addc.cc.<u32/u64> =T, $T, -1; addc.u32 =T, 0, 0",
	"sub.cc.u32 =T, $u, $u; subc.cc.<u32/u64> =T, $T, -1; subc.u32 =T, 0, 0",
	"<add/sub>.cc.u32 =T, $T, $T; <addc/subc>.u64 =T, $T, 5",
	"mad.<lo/hi>.cc." INT_WORD " =T, $T, $T, $T; addc.u32 =T, 0, 0",
	"add.cc.u32 =T, $u, $u; madc.<lo/hi></.cc>." INT_WORD " =T, $T, $T, $T; addc.u32 =T, 0, 0",
	NULL,
};

static const char *const bits[] = {
	"<and/or/xor>.<pred/b16/b32/b64> =T, $T, $T",
	"not.<pred/b16/b32/b64> =T, $T",
	"cnot." BITS " =T, $T",
	"<popc/clz>.<b32/b64> =r, $T",
	"brev.<b32/b64> =T, $T",
	"bfind</.shiftamt>." INT_WORD " =r, $T",
	"fns.b32 =T, $T, $k, $j",
	"bfe." INT_WORD " =T, $T, <$n, $n/5, 9/28, 8/3, 0/31, 4>",
	"bfi.<b32/b64> =T, $T, $T, <$n, $n/5, 9/28, 8/3, 0/70, 4>",
	"szext.<clamp/wrap>." INT32 " =T, $T, $n",
	"bmsk.<clamp/wrap>.b32 =T, $n, $n",
	"shl." BITS " =T, $T, <$n/3/64>",
	"shr.<b16/b32/b64/s16/u16/s32/u32/s64/u64> =T, $T, <$n/3/64>",
	"shf.<l/r>.<clamp/wrap>.b32 =T, $T, $T, <$n/7/32>",
	"lop3.b32 =T, $u, $u, $u, <0/1/0x1a/0x80/0x96/0xca/0xe8/0xf0/0x6d/0xfe/0xff>",
	"lop3.<and/or>.b32 =T|=p, $T, $T, $T, 0x80, $p",
	"prmt.b32</.f4e/.b4e/.rc8/.ecl/.ecr/.rc16> =T, $u, $u, <$u/0x3b62>",
	"prmt.b32 =T, $u, $u, <0x0123/0x5410/0x7632/0x8880>",
	NULL,
};

static const char *const comparisons[] = {
	"setp." COMPARE "." INT " =p, $T, $T",
	"setp.<lo/ls/hi/hs>.<u16/u32/u64> =p, $T, $T",
	"setp.<eq/ne>." BITS " =p|=p, $T, $T",
	"setp." FLOAT_COMPARE "<.f32/.ftz.f32/.f64/.f16/.bf16> =p, $T, $T",
	"setp." SOME_FLOAT_COMPARE "<.f16x2/.ftz.f16x2/.bf16x2> =p|=p, $T, $T",
	"setp.<and/or/xor>." SOME_COMPARE ".<s32/u64/f32/f16x2> =p|=p, $T, $T, </!>$p",
	"set." SOME_COMPARE ".<u32/s32/f32/f16/bf16>.<s16/u32/s64> =S, $T, $T",
	"set.<lt/neu/geu>.<u32/f32/f16/bf16>.<f32/f64> =S, $T, $T",
	"set.<lt/neu/geu>.<u32/f16/bf16>.f16 =S, $T, $T",
	"set.<eq/gtu>.ftz.<u32/f32/f16>.f32 =S, $T, $T",
	"set.<le/nan/ne><.u16.f16/.ftz.s32.f16/.s16.bf16/.u32.bf16> =S, $T, $T",
	"set.<gt/equ><.f16x2.f16x2/.ftz.u32.f16x2/.bf16x2.bf16x2/.s32.bf16x2> =S, $T, $T",
	"set.lt.<and/or/xor>.<u32.s32/f32.f32/f16x2.f16x2> =S, $T, $T, </!>$p",
	"selp.<b16/s32/u64/f32/f64> =T, $T, $T, $p",
	"slct.<u16/b32/s64/f32/f64>.<s32/f32> =S, $S, $S, $T",
	"slct.ftz.b32.f32 =S, $S, $S, $T",
	"testp.<finite/infinite/number/notanumber/normal/subnormal>.<f32/f64> =p, $T",
	NULL,
};

static const char *const floats[] = {
	"<add/sub/mul></.rn/.rz/.rm/.rp>" FTZ SAT ".f32 =T, $T, $T",
	"fma" ROUND FTZ SAT ".f32 =T, $T, $T, $T",
	"mad" ROUND "<.f32/.ftz.sat.f32/.f64> =T, $T, $T, $T",
	"<add/sub/mul></.rn/.rz/.rm/.rp>.f64 =T, $T, $T",
	"fma" ROUND ".f64 =T, $T, $T, $T",
	"div" ROUND "<.f32/.ftz.f32/.f64> =T, $T, $T",
	"<rcp/sqrt>" ROUND "<.f32/.ftz.f32/.f64> =T, $T",
	"rcp" ROUND ".ftz.f64 =T, $T",
	"<abs/neg><.f32/.ftz.f32/.f64> =T, $T",
	"copysign.<f32/f64> =T, $T, $T",
	"<min/max>" FTZ MIN_MAX_MODES ".f32 =T, $T, $T",
	"<min/max>.f64 =T, $T, $T",
	"<add/mul/min/max/div.rn>.f32 =T, $T, <0f00000000/0f80000000/0f40400000/0f7f800000>",
	"<min/max>.f64 =T, $T, <0d0000000000000000/0dc008000000000000>",
	/* The step of expf() that finds the exponent. */
	"cvt.sat.f32.f32 =T, $T; fma.rm.f32 =T, %or0, 0f437C0000, 0f4B400001",
	/* A NaN's bits as an integer instruction sees them, after each way of passing it on. */
	"mul.rn.f32 %t, $T, $T; <mov.b32 =T, %t/xor.b32 =T, %t, 1/copysign.f32 =T, %t, $T>",
	"add.rn.f32 %t, $T, $T; selp.f32 =T, %t, $T, $p",
	"mov.f32 =T, $T; setp.gt.f32 =p, $T, 0f00000000; @%op1 add.rn.f32 %or0, %or0, %r1",
	NULL,
};

/* Only such forms in a kernel, as with --use_fast_math, let the software GPU leave .ftz to the CPU.
 */
static const char *const fast_math[] = {
	"<add/sub/mul></.rz/.rm/.rp>.ftz" SAT ".f32 =T, $T, $T",
	"fma" ROUND ".ftz" SAT ".f32 =T, $T, $T, $T",
	"div" ROUND ".ftz.f32 =T, $T, $T",
	"<rcp/sqrt>" ROUND ".ftz.f32 =T, $T",
	"<add/mul>.ftz.f32 =T, $T, <0f80000000/0f3f800000/0f00000001>",
	"<rcp/sqrt/rsqrt/sin/cos/lg2/ex2>.approx.ftz.f32 =T, $T",
	"div.<approx/full>.ftz.f32 =T, $T, $T",
	"tanh.approx.f32 =T, $T",
	"<abs/neg>.ftz.f32 =T, $T",
	"<min/max>.ftz.f32 =T, $T, <$T/0f00000000>",
	"setp.<eq/lt/geu>.ftz.f32 =p, $T, <$T/0f00000000>",
	"setp.gt.ftz.f32 =p, $T, $T; selp.f32 =T, %r0, %r1, %op0",
	"slct.ftz.f32.f32 =S, $S, $S, $T",
	"selp.<f32/f64> =T, $T, $T, $p",
	"copysign.<f32/f64> =T, $T, $T",
	"cvt<.rmi/.rpi>.ftz.<s32/f32>.f32 =S, $T",
	"cvt<.ftz.f32.f32/.ftz.sat.f32.f32/.f32.f16/.f64.f16/.rn.f16.f32/.rn.f16.f64> =S, $T",
	"cvt<.rz.f32.s32/.rn.bf16.u32/.rp.f64.s64> =S, $T",
	"<mul.f16x2 =T/fma.rn.f16x2 =T, $T/min.f16 =T/setp.lt.f16 =p>, $T, $T",
	"st.global.f32 [%global], $T; red.global.add.f32 [%global], $T; ld.global.f32 =T, [%global]",
	"mul.ftz.f32 =T, $T, $T",
	NULL,
};

static const char *const halves[] = {
	"<add/sub/mul></.rn>" FTZ SAT "." HALF " =T, $T, $T",
	"<add/sub/mul></.rn>." BFLOAT " =T, $T, $T",
	"fma.rn" FTZ "</.sat/.relu>." HALF " =T, $T, $T, $T",
	"fma.rn</.relu>." BFLOAT " =T, $T, $T, $T",
	"fma.rn.oob</.relu>.<f16/f16x2/bf16/bf16x2> =T, $T, $T, $T",
	"mov.b32 %t, 0x7ff7fff7; fma.rn.oob.<f16x2/bf16x2> =T, <%t, $T, $T/$T, %t, $T/$T, $T, %t>",
	"<abs/neg>" FTZ "." HALF " =T, $T",
	"<abs/neg>." BFLOAT " =T, $T",
	"<min/max>" FTZ MIN_MAX_MODES "." HALF " =T, $T, $T",
	"<min/max>" MIN_MAX_MODES "." BFLOAT " =T, $T, $T",
	NULL,
};

static const char *const approximations[] = {
	"<rcp/sqrt/rsqrt/sin/cos/lg2/ex2>.approx" FTZ ".f32 =T, $T",
	"div.<approx/full>" FTZ ".f32 =T, $T, $T",
	"<rcp.approx.ftz/rsqrt.approx.ftz/rsqrt.approx>.f64 =T, $T",
	"tanh.approx.<f32/f16/f16x2/bf16/bf16x2> =T, $T",
	"ex2.approx<.f16/.f16x2/.ftz.bf16/.ftz.bf16x2> =T, $T",
	NULL,
};

static const char *const conversions[] = {
	"cvt." ANY_INT "." ANY_INT " =S, $T",
	"cvt.<s8/u8/s16/u16/s32/u32>.<s8/u16/s64> =l, $l",
	"cvt.sat.s8.<u8/s16/u16/s32/u32/s64/u64> =S, $T",
	"cvt.sat.u8.<s8/s16/u16/s32/u32/s64/u64> =S, $T",
	"cvt.sat.<s16.u16/u16.s8/u16.s16/s32.u32/u32.s8/u32.s16/u32.s32/s64.u64> =S, $T",
	"cvt.sat.<s16/u16>." INT_WORD " =S, $T",
	"cvt.sat." INT32 ".<s64/u64> =S, $T",
	"cvt.sat.u64.<s8/s16/s32/s64> =S, $T",
	"cvt" ROUND ".<f16/f32/f64>." ANY_INT " =S, $T",
	"cvt" ROUND ".bf16." INT " =S, $T",
	"cvt.rn<.sat.f16/.sat.f32/.ftz.f32/.sat.f64>.<s32/u64> =S, $T",
	"cvt" ROUND_INT "." ANY_INT ".<f16/f32/f64> =S, $T",
	"cvt" ROUND_INT "." INT ".bf16 =S, $T",
	"cvt<.rmi/.rpi>.ftz" SAT ".<s8/s32/u32/s64>.f32 =S, $T",
	"cvt.rzi.<s8/u8/s16/u16>.<f32/f64> =r, $T",
	"cvt</.rni/.rzi/.rmi/.rpi>" FTZ SAT ".f32.f32 =S, $T",
	"cvt</.rni/.rzi/.rmi/.rpi>" SAT ".<f16.f16/f64.f64> =S, $T",
	"cvt</.rni/.rzi/.rmi/.rpi>.bf16.bf16 =S, $T",
	"cvt" FTZ SAT ".<f32.f16/f64.f32> =S, $T",
	"cvt<.f64.f16/.sat.f64.f16/.f32.bf16/.ftz.f32.bf16/.f64.bf16> =S, $T",
	"cvt<.rn/.rp><.f32/.ftz.f32/.f64>.bf16 =S, $T",
	"cvt" ROUND FTZ SAT ".<f16.f32/f32.f64> =S, $T",
	"cvt" ROUND "<.f16.f64/.sat.f16.f64/.bf16.f32/.ftz.bf16.f32/.bf16.f64> =S, $T",
	"cvt</.rn/.rz/.rm/.rp>.<f16.bf16/bf16.f16> =S, $T",
	"cvt<.rn/.rz><.relu/.satfinite/.relu.satfinite>.<f16/bf16>.f32 =S, $T",
	"cvt<.rn/.rz></.relu></.satfinite>.<f16x2/bf16x2>.f32 =S, $T, $T",
	"cvt<.rna/.rna.satfinite/.rn/.rz/.rn.relu/.rz.relu>.tf32.f32 =S, $T",
	"cvt.rn.satfinite</.relu>.<e4m3x2/e5m2x2>.<f32 =S, $T, $T/f16x2 =S, $T>",
	"cvt.rn</.relu>.f16x2.<e4m3x2/e5m2x2> =S, $T",
	"cvt.pack.sat.<u16/s16>.s32 =r, $r, $r",
	"cvt.pack.sat.<u8/s8/u4/s4/u2/s2>.s32.b32 =r, $r, $r, $u",
	NULL,
};

#define TYPES2 INT32 "." INT32
#define SOME_TYPES2 "<~s32/u32>.<~s32/u32>"
#define PART "<~///.b0/.b1/.b2/.b3/.h0/.h1>"
#define MERGE "=r<~.b0/.b1/.b2/.b3/.h0/.h1>"
#define SCALAR_OP "<vadd/vsub/vabsdiff/vmin/vmax>." INT32
#define SOURCES ", $v" PART ", $v" PART
#define SHIFT "<vshl/vshr>." TYPES2 ".u32" SAT "<~.clamp/.wrap>"
#define HALVES " =r<~//.h0/.h1/.h10>, $v<~//.h01/.h23/.h30/.h11>, $v<~//.h10/.h02/.h33/.h21>, $v"
#define BYTES " =r<~//.b0/.b21/.b310/.b32>, $v<~//.b0123/.b7531/.b4400>, $v<~//.b3210/.b6247>, $v"

static const char *const video[] = {
	SCALAR_OP "." TYPES2 SAT " =r, $r, $r",
	SCALAR_OP "." SOME_TYPES2 SAT " " MERGE SOURCES ", $v",
	SCALAR_OP "." SOME_TYPES2 "<~/.sat><.add/.min/.max> =r" SOURCES ", $r",
	SHIFT " =r, $r" PART ", $n",
	SHIFT " " MERGE ", $r" PART ", $n.b0, $v",
	SHIFT "<~.add/.min/.max> =r, $r" PART ", $n, $r",
	SCALAR_OP "." SOME_TYPES2 SAT "<.min/.max> =r, $r, $r, $r",
	"<vshl/vshr>." TYPES2 ".u32" SAT ".wrap<.min/.max> =r, $r, $n, $r",
	"vset." TYPES2 ".ge.min =r, $r, $r, $r",
	"vset." TYPES2 "." SOME_COMPARE
	"< =r, $r, $r/.add =r, $v.h1, $v.b2, $r/.max =r, $r, $r, $r>",
	"vset." TYPES2 "." SOME_COMPARE " " MERGE SOURCES ", $v",
	"vmad.<~s32/u32>." TYPES2 "</.po>" SAT "</.shr7/.shr15> =r, $r" PART ", $r" PART ", $r",
	"vmad.s32." TYPES2 SAT "<~/.shr7/.shr15> =r, <-$r, $r.h0, $r/$r.b1, $r, -$r/-$r, -$r, $r>",
	"<vadd2/vsub2/vavrg2/vabsdiff2/vmin2/vmax2>." INT32 "." SOME_TYPES2 "</.sat/.add>" HALVES,
	"<vadd4/vsub4/vavrg4/vabsdiff4/vmin4/vmax4>." INT32 "." SOME_TYPES2 "</.sat/.add>" BYTES,
	"vset2." SOME_TYPES2 "." COMPARE "</.add>" HALVES,
	"vset4." SOME_TYPES2 "." COMPARE "</.add>" BYTES,
	"vabsdiff4.u32.u32.u32</.add> =r, $v, $v, $v",
	NULL,
};

/* clang-format off */
/* Store an operand, apply an atomic with more of them, and read the old and the new value. */
#define ATOMIC(space, operations, bits, K, more)			\
	"st." space ".b" #bits " [%" space "], $" K "; "		\
	"atom." space operations " =" K ", [%" space "], $" K more "; "	\
	"ld." space ".b" #bits " =" K ", [%" space "]"
#define ATOMICS(space)										\
	ATOMIC(space, ".<add.u32/min.s32/max.s32/min.u32/max.u32/inc.u32/dec.u32>", 32, "r", ""), \
	ATOMIC(space, ".<and/or/xor/exch>.b32", 32, "r", ""),					\
	ATOMIC(space, ".<add.u64/min.s64/max.s64/min.u64/max.u64>", 64, "l", ""),		\
	ATOMIC(space, ".<and/or/xor/exch>.b64", 64, "l", ""),					\
	ATOMIC(space, ".cas.b16", 16, "s", ", $s"),						\
	ATOMIC(space, ".cas.b32", 32, "r", ", $r"),						\
	ATOMIC(space, ".cas.b64", 64, "l", ", $l"),						\
	ATOMIC(space, ".add.f32", 32, "f", ""),							\
	ATOMIC(space, ".add.f64", 64, "d", ""),							\
	ATOMIC(space, ".add.noftz.f16", 16, "h", ""),						\
	ATOMIC(space, ".add.noftz.f16x2", 32, "H", ""),						\
	ATOMIC(space, ".add.noftz.bf16", 16, "b", ""),						\
	ATOMIC(space, ".add.noftz.bf16x2", 32, "B", "")
#define VECTOR_ATOMIC(operations, K)						\
	"st.global.v2.b32 [%global], {$" K "*2}; "				\
	"atom.global" operations " {=" K "*2}, [%global], {$" K "*2}; "		\
	"ld.global.v2.b32 {=" K "*2}, [%global]"
#define LOADS(space)										\
	"st." space ".v4.b32 [%" space "], {$u*4}; "						\
	"ld." space "<.s8 =r/.u8 =s/.s16 =l/.s32 =l/.u32 =l/.v4.s8 {=s*4}/.v2.u16 {=r*2}>, "	\
	"[%" space "+4]"
#define STORES(space)						\
	"st." space ".v2.b64 [%" space "], {$l*2}; "		\
	"st." space "<.u8/.u16/.u32> [%" space "+8], $l; "	\
	"ld." space ".v4.b32 {=r*4}, [%" space "]"
#define GENERIC(space)										\
	"cvta." space ".u64 %a, %" space "; st.f32 [%a], $f; ld." space ".f32 =f, [%" space "]; " \
	"isspacep.global =p, %a; isspacep.shared =p, %a; isspacep.local =p, %a"
#define EACH_SPACE(ROW) ROW("global"), ROW("shared"), ROW("local")

static const char *const memory[] = {
	ATOMICS("global"),
	ATOMICS("shared"),
	VECTOR_ATOMIC(".add.v2.f32", "f"),
	VECTOR_ATOMIC(".<add/min/max>.noftz.v2.f16x2", "H"),
	VECTOR_ATOMIC(".<add/min/max>.noftz.v2.bf16x2", "B"),
	"cvta.<global.u64 %a, %global/shared.u64 %a, %shared>; "
		"st.f32 [%a], $f; red.add.f32 [%a], $f; ld.f32 =f, [%a]",
	"mov.b128 %q0, {$l*2}; mov.b128 %q1, {$l*2}; st.global.b128 [%global], %q0; "
		"atom.global.<exch.b128 %q2, [%global]/cas.b128 %q2, [%global], %q0/"
		"cas.b128 %q2, [%global], %q1>, %q1; "
		"ld.global.v2.b64 {=l*2}, [%global]; mov.b128 {=l*2}, %q2",
	EACH_SPACE(LOADS),
	EACH_SPACE(STORES),
	EACH_SPACE(GENERIC),
	"mov.<b32 =r, {$s*2}/b64 =l, {$r*2}/b64 =l, {$s*4}>",
	"mov.<b32 {=s*2}, $r/b64 {=r*2}, $l/b64 {=s*4}, $l>",
	NULL,
};
/* clang-format on */

static const char *const warps[] = {
	"shfl.sync.<up/down/bfly/idx>.b32 =r|=p, $u, <$u/$n/3>, <$u/31/0/0x1807>, -1",
	"shfl.sync.<up/down/bfly/idx>.b32 =r, $u, 5, <0x181f/0x1800>, %group",
	"vote.sync.<any/all/uni>.pred =p, </!>$p, <-1/%group>",
	"vote.sync.ballot.b32 =r, </!>$p, <-1/%group>",
	"match.any.sync.<b32/b64> =r, $T, <-1/%group>",
	"add.u32 %t, $r, $r; shr.u32 %t, %t, 31; match.all.sync.b32 =r|=p, %t, <-1/%group>",
	"redux.sync.<add/min/max>." INT32 " =T, $T, <-1/%group>",
	"redux.sync.<and/or/xor>.b32 =T, $T, <-1/%group>",
	"elect.sync =r|=p, -1",
	NULL,
};

#define MMA(shape) "mma.sync.aligned." shape ".row.col"
#define SPARSE(shape) "mma.<~sp/sp::ordered_metadata>.sync.aligned." shape ".row.col"
/* The counts of registers in D and C, A and B, and the kinds of D and C, and of A and B. */
#define FRAGMENTS(d, a, b, C, A) \
	" {=" C "*" #d "}, {$" A "*" #a "}, {$" A "*" #b "}, {$" C "*" #d "}"
#define INT8 "</.satfinite>.s32.<s8/u8>.<s8/u8>.s32"
#define INT4 "</.satfinite>.s32.<s4/u4>.<s4/u4>.s32"
#define SOME_INT8 "</.satfinite>.s32.<~s8/u8>.<~s8/u8>.s32"
#define SOME_INT4 "</.satfinite>.s32.<~s4/u4>.<~s4/u4>.s32"
#define BIT ".s32.b1.b1.s32.<and/xor>.popc"

static const char *const mma[] = {
	"mma.sync.aligned.m8n8k4.<row/col>.<row/col>.f16.f16.f16.f16" FRAGMENTS(4, 2, 2, "x", "x"),
	"mma.sync.aligned.m8n8k4.<row/col>.<row/col>.f32.f16.f16.f32" FRAGMENTS(8, 2, 2, "z", "x"),
	MMA("m8n8k4") ".f32.f16.f16.f16 {=z*8}, {$x*2}, {$x*2}, {$x*4}",
	MMA("m16n8k8") ".f16.f16.f16.f16" FRAGMENTS(2, 2, 1, "x", "x"),
	MMA("m16n8k8") ".f32.f16.f16.f32" FRAGMENTS(4, 2, 1, "z", "x"),
	MMA("m16n8k16") ".f16.f16.f16.f16" FRAGMENTS(2, 4, 2, "x", "x"),
	MMA("m16n8k16") ".f32.f16.f16.f32" FRAGMENTS(4, 4, 2, "z", "x"),
	MMA("m16n8k8") ".f32.bf16.bf16.f32" FRAGMENTS(4, 2, 1, "z", "y"),
	MMA("m16n8k16") ".f32.bf16.bf16.f32" FRAGMENTS(4, 4, 2, "z", "y"),
	MMA("m16n8k4") ".f32.tf32.tf32.f32" FRAGMENTS(4, 2, 1, "z", "z"),
	MMA("m16n8k8") ".f32.tf32.tf32.f32" FRAGMENTS(4, 4, 2, "z", "z"),
	MMA("m16n8k16") ".f32.<e4m3/e5m2>.<e4m3/e5m2>.f32" FRAGMENTS(4, 2, 1, "z", "e"),
	MMA("m16n8k16") ".f16.<e4m3/e5m2>.<e4m3/e5m2>.f16" FRAGMENTS(2, 2, 1, "x", "g"),
	MMA("m16n8k32") ".f32.<e4m3/e5m2>.<e4m3/e5m2>.f32" FRAGMENTS(4, 4, 2, "z", "g"),
	MMA("m16n8k32") ".f16.<e4m3/e5m2>.<e4m3/e5m2>.f16" FRAGMENTS(2, 4, 2, "x", "e"),
	MMA("m8n8k4") ".f64.f64.f64.f64</.rn/.rz/.rm/.rp>" FRAGMENTS(2, 1, 1, "w", "w"),
	MMA("m16n8k4") ".f64.f64.f64.f64" FRAGMENTS(4, 2, 1, "w", "w"),
	MMA("m16n8k8") ".f64.f64.f64.f64" FRAGMENTS(4, 4, 2, "w", "w"),
	MMA("m16n8k16") ".f64.f64.f64.f64</.rz>" FRAGMENTS(4, 8, 4, "w", "w"),
	MMA("m8n8k16") SOME_INT8 FRAGMENTS(2, 1, 1, "r", "u"),
	MMA("m16n8k16") SOME_INT8 FRAGMENTS(4, 2, 1, "r", "u"),
	MMA("m16n8k32") INT8 FRAGMENTS(4, 4, 2, "v", "u"),
	MMA("m8n8k32") SOME_INT4 FRAGMENTS(2, 1, 1, "v", "u"),
	MMA("m16n8k32") SOME_INT4 FRAGMENTS(4, 2, 1, "v", "u"),
	MMA("m16n8k64") INT4 FRAGMENTS(4, 4, 2, "v", "u"),
	MMA("m8n8k128") BIT FRAGMENTS(2, 1, 1, "r", "u"),
	MMA("m16n8k128") BIT FRAGMENTS(4, 2, 1, "r", "u"),
	MMA("m16n8k256") BIT FRAGMENTS(4, 4, 2, "r", "u"),
	SPARSE("m16n8k16") ".f32.f16.f16.f32" FRAGMENTS(4, 2, 2, "z", "x") ", $m, <0/3>",
	SPARSE("m16n8k16") ".f16.f16.f16.f16" FRAGMENTS(2, 2, 2, "x", "x") ", $m, <~1/2>",
	SPARSE("m16n8k32") ".f32.f16.f16.f32" FRAGMENTS(4, 4, 4, "z", "x") ", $m, <0/1>",
	SPARSE("m16n8k32") ".f16.f16.f16.f16" FRAGMENTS(2, 4, 4, "x", "x") ", $m, <~0/1>",
	SPARSE("m16n8k16") ".f32.bf16.bf16.f32" FRAGMENTS(4, 2, 2, "z", "y") ", $m, <~1/2>",
	SPARSE("m16n8k32") ".f32.bf16.bf16.f32" FRAGMENTS(4, 4, 4, "z", "y") ", $m, <~0/1>",
	SPARSE("m16n8k8") ".f32.tf32.tf32.f32" FRAGMENTS(4, 2, 2, "z", "z") ", $t, <~0/1/2/3>",
	SPARSE("m16n8k16") ".f32.tf32.tf32.f32" FRAGMENTS(4, 4, 4, "z", "z") ", $t, <~0/1>",
	SPARSE("m16n8k32") SOME_INT8 FRAGMENTS(4, 2, 2, "v", "u") ", $m, <~0/1>",
	SPARSE("m16n8k64") SOME_INT8 FRAGMENTS(4, 4, 4, "v", "u") ", $m, 0",
	SPARSE("m16n8k64") SOME_INT4 FRAGMENTS(4, 2, 2, "v", "u") ", $m, <~0/1>",
	SPARSE("m16n8k128") SOME_INT4 FRAGMENTS(4, 4, 4, "v", "u") ", $m, 0",
	SPARSE("m16n8k64") ".f32.<~e4m3/e5m2>.<~e4m3/e5m2>.f32" FRAGMENTS(4, 4, 4, "z",
									  "e") ", $m, 0",
	NULL,
};

#define WMMA(shape) "wmma.mma.sync.aligned.<row/col>.<~row/col>." shape
#define WMMA_SHAPES "<m16n16k16/m8n32k16/m32n8k16>"

static const char *const wmma[] = {
	WMMA(WMMA_SHAPES) ".f16.f16" FRAGMENTS(4, 8, 8, "x", "x"),
	WMMA(WMMA_SHAPES) ".f32.f32" FRAGMENTS(8, 8, 8, "z", "x"),
	WMMA("m16n16k16") ".f32.f16 {=z*8}, {$x*8}, {$x*8}, {$x*4}",
	WMMA("m16n16k16") ".f16.f32 {=x*4}, {$x*8}, {$x*8}, {$z*8}",
	WMMA("m16n16k16") ".f32.bf16.bf16.f32" FRAGMENTS(8, 4, 4, "z", "y"),
	WMMA("m8n32k16") ".f32.bf16.bf16.f32" FRAGMENTS(8, 2, 8, "z", "y"),
	WMMA("m32n8k16") ".f32.bf16.bf16.f32" FRAGMENTS(8, 8, 2, "z", "y"),
	WMMA("m16n16k8") ".f32.tf32.tf32.f32" FRAGMENTS(8, 4, 4, "z", "z"),
	WMMA("m8n8k4") "</.rm>.f64.f64.f64.f64" FRAGMENTS(2, 1, 1, "w", "w"),
	WMMA("m16n16k16") ".s32.<s8.s8/u8.u8>.s32<~/.satfinite>" FRAGMENTS(8, 2, 2, "v", "u"),
	WMMA("m8n32k16") ".s32.<s8.s8/u8.u8>.s32<~/.satfinite>" FRAGMENTS(8, 1, 4, "v", "u"),
	WMMA("m32n8k16") ".s32.<s8.s8/u8.u8>.s32<~/.satfinite>" FRAGMENTS(8, 4, 1, "v", "u"),
	"wmma.mma.sync.aligned.row.col.m8n8k32.s32.<s4.s4/u4.u4>.s32</.satfinite>" FRAGMENTS(
		2, 1, 1, "v", "u"),
	"wmma.mma.<and/xor>.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32" FRAGMENTS(2, 1, 1,
											"r", "u"),
	NULL,
};

#define LOAD(matrix, shape) "wmma.load." matrix ".sync.aligned.<row/col>." shape
#define STORE(shape) "wmma.store.d.sync.aligned.<row/col>." shape

/* run.c defines %tile, %generic and %row. */
static const char *const matrix_moves[] = {
	"ldmatrix.sync.aligned.m8n8.x1</.trans>.shared.b16 {=u}, [%row]",
	"ldmatrix.sync.aligned.m8n8.x2</.trans>.shared.b16 {=u*2}, [%row]",
	"ldmatrix.sync.aligned.m8n8.x4</.trans>.shared::cta.b16 {=u*4}, [%row]",
	"ldmatrix.sync.aligned.m8n8.x2.b16 {=u*2}, [%generic+32]",
	"stmatrix.sync.aligned.m8n8.x1</.trans>.shared.b16 [%row], {$u}",
	"stmatrix.sync.aligned.m8n8.x2</.trans>.shared.b16 [%row], {$u*2}",
	"stmatrix.sync.aligned.m8n8.x4</.trans>.shared.b16 [%row], {$u*4}",
	"movmatrix.sync.aligned.m8n8.trans.b16 =u, $u",
	LOAD("<a/b>", WMMA_SHAPES) ".shared.f16 {=u*8}, [%tile]<~/, 32>",
	LOAD("<a/b>", "m16n16k16") ".f16 {=u*8}, [%generic], 48",
	LOAD("<a/b>", "m16n16k16") ".shared.bf16 {=u*4}, [%tile], 32",
	LOAD("a", "<m8n32k16.bf16 {=u*2}/m32n8k16.bf16 {=u*8}>") ", [%generic]",
	LOAD("b", "<m8n32k16.bf16 {=u*8}/m32n8k16.bf16 {=u*2}>") ", [%generic]",
	LOAD("<a/b>", "m16n16k16") ".shared.<~s8/u8> {=u*2}, [%tile], 32",
	LOAD("a", "<m8n32k16.s8 {=u}/m32n8k16.u8 {=u*4}>") ", [%generic], 32",
	LOAD("b", "<m8n32k16.u8 {=u*4}/m32n8k16.s8 {=u}>") ", [%generic], 32",
	LOAD("<a/b>", "m16n16k8") ".shared.tf32 {=u*4}, [%tile]<~/, 24>",
	LOAD("<a/b>", "m8n8k4") ".shared.f64 {=l}, [%tile]<~/, 12>",
	"wmma.load.<a.sync.aligned.row/b.sync.aligned.col>.m8n8k32.s4 {=u}, [%generic]</, 64>",
	"wmma.load.<a.sync.aligned.row/b.sync.aligned.col>.m8n8k128.b1 {=u}, [%generic]</, 256>",
	LOAD("c", WMMA_SHAPES) ".shared.<f16 {=u*4}/f32 {=u*8}/s32 {=u*8}>, [%tile]",
	LOAD("c", "m16n16k8") ".f32 {=u*8}, [%generic], 24",
	LOAD("c", "<m8n8k4.f64 {=l*2}/m8n8k32.s32 {=u*2}/m8n8k128.s32 {=u*2}>") ", [%generic], 16",
	STORE(WMMA_SHAPES) ".shared.<f16 [%tile], {$u*4}/f32 [%tile], {$u*8}/s32 [%tile], {$u*8}>",
	STORE("m16n16k8") ".f32 [%generic], {$u*8}, 24",
	STORE("m8n8k4") ".f64 [%generic], {$l*2}, 16",
	STORE("<m8n8k32/m8n8k128>") ".s32 [%generic], {$u*2}",
	NULL,
};

/* NOLINTEND(bugprone-suspicious-missing-comma) */

#define FAMILY(list, count) .name = #list, .rows = list, .threads = count

const struct family families[] = {
	{ FAMILY(integers, MAX_THREADS) },
	{ FAMILY(bits, MAX_THREADS) },
	{ FAMILY(comparisons, MAX_THREADS) },
	{ FAMILY(floats, MAX_THREADS) },
	{ FAMILY(fast_math, MAX_THREADS) },
	{ FAMILY(halves, MAX_THREADS) },
	{ FAMILY(approximations, MAX_THREADS) },
	{ FAMILY(conversions, MAX_THREADS) },
	{ FAMILY(video, MAX_THREADS) },
	{ FAMILY(memory, MAX_THREADS) },
	{ FAMILY(warps, MAX_THREADS), .per_warp = true },
	{ FAMILY(mma, MAX_THREADS), .per_warp = true },
	{ FAMILY(wmma, MAX_THREADS / 4), .per_warp = true },
	{ FAMILY(matrix_moves, 128), .per_warp = true, .uses_tile = true },
	{ 0 },
};
