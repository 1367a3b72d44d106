/* kernel.h: what drivers import. These headers cannot be read together with those of win32.h. */
#define __X86INTRIN_H
#define __EMMINTRIN_H
#define __IMMINTRIN_H
#define __INTRIN_H_

#include <ntddk.h>

NTSTATUS NTAPI DriverEntry(PDRIVER_OBJECT driver, PUNICODE_STRING registry_path);
