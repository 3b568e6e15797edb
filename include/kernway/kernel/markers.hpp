#pragma once

#ifdef __KERNWAY__
#define KW_KERNEL __attribute__((annotate("kernway.kernel"))) inline
#define KW_SHARED __attribute__((annotate("kernway.shared"))) static
#define KW_DETAIL_INTRINSIC __attribute__((annotate("kernway.intrinsic"))) inline
#else
/// Marks a function that can be launched. It implies `inline`, so kernels can live in headers.
#define KW_KERNEL inline
/// Declares a variable that the items of one group share. On the host, one thread runs a whole group.
#define KW_SHARED static thread_local
#define KW_DETAIL_INTRINSIC inline
#endif
