/* platform.h: whose conventions a program follows: how it calls, how wide `long` is, and which library it has. */
#pragma once

typedef enum { PLATFORM_SYSTEM_V, PLATFORM_WINDOWS, PLATFORM_GO } Platform;
