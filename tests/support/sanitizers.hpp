// UNDER_TSAN and UNDER_SANITIZER, which g++ and Clang announce differently.
#pragma once

#ifdef __clang__
#define UNDER_TSAN __has_feature(thread_sanitizer)
#define UNDER_SANITIZER (UNDER_TSAN || __has_feature(address_sanitizer))
#else
#define UNDER_TSAN __SANITIZE_THREAD__
#define UNDER_SANITIZER (UNDER_TSAN || __SANITIZE_ADDRESS__)
#endif
