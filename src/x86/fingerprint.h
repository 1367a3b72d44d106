/* fingerprint.h: a hash of machine code that is the same wherever a linker puts it. Safe to call from many threads. */
#pragma once
#include <stddef.h>
#include <stdint.h>

uint32_t fingerprint(unsigned word, const uint8_t *code, size_t size);
